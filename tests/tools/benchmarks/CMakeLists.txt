# Each section of `./dev bench` is a program, bench_<section>. They are built only on request.
weft_find_benchmark()

# weft_add_bench_objects(NAME OPTIMISATION SOURCES...)
function(weft_add_bench_objects name optimisation)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${name} PUBLIC weft_develop benchmark::benchmark)
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${name} PRIVATE ${optimisation})
endfunction()

weft_add_bench_objects(bench_timing -O2 support/timing.cpp)
function(weft_add_section name)
  weft_add_program(bench_${name} ${ARGN})
  target_link_libraries(bench_${name} PRIVATE bench_timing)
endfunction()

# weft is built at -O2, and the yardsticks and peers at their best. GCC 12 warns falsely within Eigen 5, and
# within its own AVX-512 intrinsics.
set(best -O3 -DNDEBUG $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized$<SEMICOLON>-Wno-uninitialized>)
weft_add_bench_objects(bench_contest -O2 support/contest.cpp)
target_compile_definitions(bench_contest PRIVATE WEFT_EXCHANGE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}/exchange")
weft_add_bench_objects(bench_peers "${best}" workloads/by_hand.cpp workloads/with_eigen.cpp)
weft_add_bench_objects(bench_problems -O2 workloads/problems.cpp workloads/report.cpp)
set(contest $<TARGET_OBJECTS:bench_contest> $<TARGET_OBJECTS:bench_problems> $<TARGET_OBJECTS:bench_peers>)

if(WEFT_XTENSOR_INCLUDE_DIR)
  weft_add_bench_objects(bench_xtensor "${best}" workloads/with_xtensor.cpp)
  # xtensor brings the xsimd that it supports. Another name keeps the linker from mixing it up with ours.
  target_include_directories(bench_xtensor SYSTEM BEFORE PRIVATE ${WEFT_XTENSOR_INCLUDE_DIR})
  target_compile_definitions(bench_xtensor PRIVATE XTENSOR_USE_XSIMD xsimd=xsimd_of_xtensor)
  list(APPEND contest $<TARGET_OBJECTS:bench_xtensor>)
endif()

# Each group of workloads is also a section of its own, which is quicker to rebuild.
foreach(group rows grids models)
  weft_add_bench_objects(bench_weft_${group} -O2 workloads/${group}.cpp)
  weft_add_section(${group} ${contest} $<TARGET_OBJECTS:bench_weft_${group}>)
  list(APPEND groups $<TARGET_OBJECTS:bench_weft_${group}>)
endforeach()
weft_add_section(workloads ${contest} ${groups})

file(GLOB sources CONFIGURE_DEPENDS suites/*_by_loops.cpp)
weft_add_bench_objects(bench_loops "${best}" ${sources})
file(GLOB sources CONFIGURE_DEPENDS suites/*_with_weft.cpp)
weft_add_section(suites ${sources} suites/problems.cpp suites/report.cpp $<TARGET_OBJECTS:bench_contest>
                 $<TARGET_OBJECTS:bench_loops>)

weft_add_section(numpy numpy/functions.cpp $<TARGET_OBJECTS:bench_contest>)

find_library(WEFT_FFTW_LIBRARY fftw3)
find_library(WEFT_FFTWF_LIBRARY fftw3f)
if(WEFT_FFTW_LIBRARY AND WEFT_FFTWF_LIBRARY)
  weft_add_section(signals signals/problems.cpp signals/with_fftw.cpp signals/with_weft.cpp
                   $<TARGET_OBJECTS:bench_contest>)
  target_include_directories(bench_signals PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(bench_signals PRIVATE ${WEFT_FFTW_LIBRARY} ${WEFT_FFTWF_LIBRARY})
endif()

weft_add_bench_objects(bench_control_peers "${best}" control/with_peers.cpp)
weft_add_section(control control/ilqr_with_weft.cpp control/transforms_with_weft.cpp control/problems.cpp
                 $<TARGET_OBJECTS:bench_contest> $<TARGET_OBJECTS:bench_control_peers>)
target_include_directories(bench_control PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_control PRIVATE ${CMAKE_DL_LIBS})

weft_add_bench_objects(bench_swept -O2 sweep/kernels.cpp)
weft_add_section(sweep sweep/cases.cpp $<TARGET_OBJECTS:bench_swept>)
weft_add_section(sessions sweep/sessions.cpp $<TARGET_OBJECTS:bench_swept>)

weft_add_bench_objects(bench_eigen_products "${best}" products/with_eigen.cpp)
weft_add_section(products products/shapes.cpp products/with_weft.cpp products/narrow.cpp products/weights.cpp
                 $<TARGET_OBJECTS:bench_eigen_products> $<TARGET_OBJECTS:bench_contest>)

weft_add_section(attention attention/with_weft.cpp $<TARGET_OBJECTS:bench_contest>)

add_subdirectory(dispatch)
add_subdirectory(sharding)

weft_add_section(build build_time/compile.cpp)
# `compile` is the command that syntax_tests.cmake makes.
set(measured ${CMAKE_CURRENT_SOURCE_DIR}/build_time)
list(JOIN compile "' '" command)
target_compile_definitions(
  bench_build PRIVATE
  "WEFT_COMPILE_COMMAND=\"'${command}' '-I${PROJECT_SOURCE_DIR}/tests' -O2\""
  "WEFT_MEASURED_FOLDER=\"${measured}\"" "WEFT_SCRATCH_FOLDER=\"${CMAKE_CURRENT_BINARY_DIR}\"")
# This target only tells clang-tidy how the measured files are compiled.
file(GLOB sources CONFIGURE_DEPENDS build_time/*.cpp)
list(REMOVE_ITEM sources ${measured}/compile.cpp)
weft_add_bench_objects(bench_measured -O2 ${sources})

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
weft_add_section(features ${sources})
