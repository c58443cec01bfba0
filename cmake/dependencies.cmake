# Fetches a pinned release of each dependency that is needed and is not on the system.
include(FetchContent)

# weft_declare_headers(LIBRARY URL SHA256). The folder headers-only does not exist, so none of the library's CMake runs.
function(weft_declare_headers library url hash)
  FetchContent_Declare(weft_${library} URL ${url} URL_HASH SHA256=${hash} SOURCE_SUBDIR headers-only)
endfunction()

weft_declare_headers(xsimd https://github.com/xtensor-stack/xsimd/archive/14.2.0.tar.gz
                     21e841ab684b05331e81e7f782431753a029ef7b7d9d6d3ddab837e7782a40ee)
weft_declare_headers(hana https://github.com/boostorg/hana/archive/refs/tags/boost-1.83.0.tar.gz
                     59228c744bb22e9011bd6d8173585d8749801a60281c92929a87bbbb8d721b49)
weft_declare_headers(eigen https://gitlab.com/libeigen/eigen/-/archive/3.4.0/eigen-3.4.0.tar.gz
                     8586084f71f9bde545ee7fa6d00288b264a2b7ac3607b974e54d13e7162c1c72)
weft_declare_headers(json https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz
                     d6c65aca6b1ed68e7a182f4757257b107ae403032760ed6ef121c9d55e81757d)
weft_declare_headers(dlpack https://github.com/dmlc/dlpack/archive/v1.3.tar.gz
                     f3d567f885f6c142183afc91a58873b31d0e0b36faa2e45c232b98c74596404f)
weft_declare_headers(protozero https://github.com/mapbox/protozero/archive/v1.7.1.tar.gz
                     27e0017d5b3ba06d646a3ec6391d5ccc8500db821be480aefd2e4ddc3de5ff99)

# weft_fetch_for(COMPONENTS...): sets WEFT_<LIBRARY>_INCLUDE_DIR for each library that it fetches.
function(weft_fetch_for)
  weft_read_tables()
  set(needed "")
  foreach(component IN LISTS ARGN)
    list(APPEND needed ${${component}_needs})
  endforeach()
  foreach(library IN LISTS header_libraries)
    weft_locate(found ${library})
    if(found OR NOT library IN_LIST needed)
      continue()
    endif()
    list(GET ${library}_facts 0 name)
    list(GET ${library}_facts 3 package)
    message(STATUS "weft: fetching ${name}, which is not on the system (on Debian, ${package})")
    FetchContent_MakeAvailable(weft_${library})
    set(folder "${weft_${library}_SOURCE_DIR}")
    if(NOT library STREQUAL "eigen")
      string(APPEND folder /include)
    endif()
    string(TOUPPER WEFT_${library}_INCLUDE_DIR variable)
    set(${variable} "${folder}" PARENT_SCOPE)
  endforeach()
endfunction()

# The rest serve only weft's own programs, which ask for them by these macros.

macro(weft_find_catch2)
  FetchContent_Declare(Catch2 URL https://github.com/catchorg/Catch2/archive/refs/tags/v3.8.1.tar.gz
                       URL_HASH SHA256=18b3f70ac80fccc340d8c6ff0f339b2ae64944782f8d2fca2bd705cf47cadb79
                       SYSTEM FIND_PACKAGE_ARGS)
  FetchContent_MakeAvailable(Catch2)
endmacro()

macro(weft_find_benchmark)
  set(BENCHMARK_ENABLE_TESTING OFF)
  set(BENCHMARK_ENABLE_INSTALL OFF)
  FetchContent_Declare(benchmark URL https://github.com/google/benchmark/archive/refs/tags/v1.9.1.tar.gz
                       URL_HASH SHA256=32131c08ee31eeff2c8968d7e874f3cb648034377dfc32a4c377fa8796d84981
                       SYSTEM FIND_PACKAGE_ARGS)
  FetchContent_MakeAvailable(benchmark)
endmacro()

macro(weft_find_zlib)
  find_package(ZLIB QUIET)
  if(NOT ZLIB_FOUND)
    set(ZLIB_BUILD_EXAMPLES OFF CACHE BOOL "")
    set(SKIP_INSTALL_ALL ON)
    FetchContent_Declare(zlib URL https://github.com/madler/zlib/releases/download/v1.3.1/zlib-1.3.1.tar.gz
                         URL_HASH SHA256=9a93b2b7dfdac77ceba5a558a580e74667dd6fede4585b91eefb60f03b72df23 SYSTEM)
    FetchContent_MakeAvailable(zlib)
    add_library(ZLIB::ZLIB ALIAS zlibstatic)
  endif()
endmacro()
