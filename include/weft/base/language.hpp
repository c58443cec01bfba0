// Refuses a compiler that is not in C++20 mode.
#pragma once

// After an #error the compiler would go on to thousands more, but a missing file stops it at once.
#if __cplusplus < 202002L
#include <weft needs C++20: compile with -std=c++20>
#endif
