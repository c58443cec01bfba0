# How weft's own programs are compiled. None of this reaches a project that uses weft.
set(WEFT_ARCH_FLAGS -march=native CACHE STRING "Instruction set of the tests, examples and benchmarks")
set(WEFT_TEST_FLAGS -O0 CACHE STRING "Optimisation of the tests")
set(WEFT_WARNINGS -Wall -Wextra -Wconversion -Werror)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Without MPI, the programs that need it are left out.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
add_library(weft_develop INTERFACE)
target_link_libraries(weft_develop INTERFACE weft::io weft::threads)
target_compile_options(weft_develop INTERFACE ${WEFT_WARNINGS} ${WEFT_ARCH_FLAGS})

find_program(WEFT_CCACHE ccache)
if(WEFT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache passes over files that use a precompiled header unless it is given these settings.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_SLOPPINESS=pch_defines,time_macros ${WEFT_CCACHE})
  target_compile_options(weft_develop INTERFACE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

# An optimised program that is built only on request.
function(weft_add_program target)
  add_executable(${target} EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${target} PRIVATE weft_develop)
  target_compile_options(${target} PRIVATE -O2)
endfunction()
