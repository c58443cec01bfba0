// Tells a terminal from any other file.
#pragma once

#include <cstdio>

#if defined(_WIN32)
#include <io.h>
#else
#include <unistd.h>
#endif

namespace weft::detail::os {

inline bool is_terminal(std::FILE* file) { return ::isatty(::fileno(file)) != 0; }

}  // namespace weft::detail::os
