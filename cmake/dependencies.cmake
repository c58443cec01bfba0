# Finds each dependency on the system, and otherwise fetches a pinned version.
include(FetchContent)

# Makes the target weft_<name> for a header-only library. Looking for the header, not for a package, works with every
# version and runs none of the library's own CMake.
function(weft_header_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;SUFFIX;URL;FOLDER" "")
  string(TOUPPER "WEFT_${name}_INCLUDE_DIR" variable)
  find_path(${variable} ${arg_HEADER} PATH_SUFFIXES ${arg_SUFFIX})
  if(NOT ${variable})
    message(STATUS "weft: fetching ${name}")
    FetchContent_Declare(weft_${name} URL ${arg_URL} SOURCE_SUBDIR headers-only)
    FetchContent_MakeAvailable(weft_${name})
    set(${variable} ${weft_${name}_SOURCE_DIR}/${arg_FOLDER})
  endif()
  add_library(weft_${name} INTERFACE)
  target_include_directories(weft_${name} SYSTEM INTERFACE ${${variable}})
endfunction()

weft_header_library(xsimd HEADER xsimd/xsimd.hpp FOLDER include
                    URL https://github.com/xtensor-stack/xsimd/archive/refs/tags/14.2.0.tar.gz)
weft_header_library(hana HEADER boost/hana.hpp FOLDER include
                    URL https://github.com/boostorg/hana/archive/boost-1.74.0.tar.gz)
weft_header_library(eigen HEADER Eigen/Core SUFFIX eigen3 FOLDER .
                    URL https://gitlab.com/libeigen/eigen/-/archive/3.4.0/eigen-3.4.0.tar.gz)

# The rest serve only weft's own programs, which ask for them by these macros.

# Of weft's headers, only <weft/io.hpp> needs it.
macro(weft_find_json)
  weft_header_library(json HEADER nlohmann/json.hpp FOLDER include
                      URL https://github.com/nlohmann/json/archive/refs/tags/v3.11.3.tar.gz)
endmacro()

macro(weft_find_catch2)
  FetchContent_Declare(Catch2 URL https://github.com/catchorg/Catch2/archive/refs/tags/v3.8.1.tar.gz
                       SYSTEM FIND_PACKAGE_ARGS)
  FetchContent_MakeAvailable(Catch2)
endmacro()

macro(weft_find_benchmark)
  set(BENCHMARK_ENABLE_TESTING OFF)
  set(BENCHMARK_ENABLE_INSTALL OFF)
  FetchContent_Declare(benchmark URL https://github.com/google/benchmark/archive/refs/tags/v1.9.1.tar.gz
                       SYSTEM FIND_PACKAGE_ARGS)
  FetchContent_MakeAvailable(benchmark)
endmacro()

macro(weft_find_zlib)
  find_package(ZLIB QUIET)
  if(NOT ZLIB_FOUND)
    set(ZLIB_BUILD_EXAMPLES OFF)
    FetchContent_Declare(zlib URL https://github.com/madler/zlib/archive/refs/tags/v1.3.1.tar.gz SYSTEM)
    FetchContent_MakeAvailable(zlib)
    add_library(ZLIB::ZLIB ALIAS zlibstatic)
  endif()
endmacro()
