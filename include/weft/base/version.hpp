// The version of weft. The CMake package and the single headers read theirs from here.
#pragma once

// NOLINTBEGIN(*-macro-to-enum,*-macro-usage): programs test them with #if.
#define WEFT_VERSION_MAJOR 1
#define WEFT_VERSION_MINOR 1
#define WEFT_VERSION_PATCH 0

/// One number that grows with each release: 1.2.3 is 10203.
#define WEFT_VERSION ((WEFT_VERSION_MAJOR * 10000) + (WEFT_VERSION_MINOR * 100) + WEFT_VERSION_PATCH)
// NOLINTEND(*-macro-to-enum,*-macro-usage)
