# How weft's own programs are compiled. None of this reaches a project that uses weft.
set(WEFT_ARCH_FLAGS -march=native CACHE STRING "Instruction set of the tests, examples and benchmarks")
set(WEFT_TEST_FLAGS -O0 CACHE STRING "Optimisation of the tests")
set(WEFT_TEST_FILES . CACHE STRING "A regular expression that picks the test files to build, such as simd/|plan/fusion")
set(WEFT_WARNINGS -Wall -Wextra -Wconversion -Werror)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Without MPI, the programs that need it are left out.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
add_library(weft_develop INTERFACE)
target_link_libraries(weft_develop INTERFACE weft::io weft::onnx weft::threads)
target_compile_options(weft_develop INTERFACE ${WEFT_WARNINGS} ${WEFT_ARCH_FLAGS})

find_program(WEFT_CCACHE ccache)
if(WEFT_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache needs the sloppiness to serve a precompiled header. Its depend mode spares a miss the second preprocessing.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros CCACHE_DEPEND=1 ${WEFT_CCACHE})
  target_compile_options(weft_develop INTERFACE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

# GCC spends less time collecting its garbage, and emits no calls to std::move and std::forward, nor at -O0 the stages
# of each plan. On Arm it would note each tensor that GCC 9 passed in another way.
target_compile_options(weft_develop INTERFACE
                       "$<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1048576;-ffold-simple-inlines;-ftoplevel-reorder;-Wno-psabi>")

# An optimised program that is built only on request.
function(weft_add_program target)
  add_executable(${target} EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${target} PRIVATE weft_develop)
  target_compile_options(${target} PRIVATE -O2)
endfunction()

# weft_add_shared_parts(NAME PARTS OPTIONS...): those parts of weft::prebuilt in one library, which serves only the
# programs that link it.
function(weft_add_shared_parts target parts)
  weft_add_parts(${target} ${parts})
  target_link_libraries(${target} PRIVATE weft_develop)
  target_compile_options(${target} PRIVATE ${ARGN})
endfunction()
