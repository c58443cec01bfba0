# Each folder here is one Catch2 program, test_<folder>, apart from these:
set(other_folders accuracy benchmarks compile_errors fuzz hlo interop models mpi packaging support)

weft_find_catch2()
add_library(weft_test_options INTERFACE)
target_link_libraries(weft_test_options INTERFACE weft_develop Catch2::Catch2)
target_include_directories(weft_test_options INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(weft_test_options INTERFACE ${WEFT_TEST_FLAGS})

if(Catch2_FOUND AND Catch2_VERSION VERSION_LESS 3)
  target_compile_definitions(weft_test_options INTERFACE WEFT_CATCH2_V2)
  file(CONFIGURE OUTPUT catch2_main.cpp CONTENT "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")
  add_library(weft_test_main STATIC ${CMAKE_CURRENT_BINARY_DIR}/catch2_main.cpp)
  target_link_libraries(weft_test_main PRIVATE Catch2::Catch2)
else()
  add_library(weft_test_main INTERFACE)
  target_link_libraries(weft_test_main INTERFACE Catch2::Catch2WithMain)
  set(allow_no_tests --allow-running-no-tests)
endif()

# The support library also owns the precompiled header. It needs a source file for that, even an empty one.
file(GLOB core_header CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/weft/weft.hpp)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(weft_test_support STATIC ${support_sources} ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(weft_test_support PUBLIC weft_test_options)
target_precompile_headers(weft_test_support PRIVATE ${core_header} support/test.hpp)
# A precompiled header serves only code with the same -fPIC or -fPIE, so neither side asks for one.
set_target_properties(weft_test_support PROPERTIES POSITION_INDEPENDENT_CODE OFF)

file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM folders CMakeLists.txt ${other_folders})
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(test_${folder} ${sources})
  target_link_libraries(test_${folder} PRIVATE weft_test_support weft_test_main)
  target_precompile_headers(test_${folder} REUSE_FROM weft_test_support)
  add_test(NAME ${folder} COMMAND test_${folder} "~[wide]")
  # Tests tagged [wide] are too slow or too large for `./dev test`.
  add_test(NAME ${folder}.wide COMMAND test_${folder} "[wide]" ${allow_no_tests})
  set_tests_properties(${folder}.wide PROPERTIES LABELS wide)
endforeach()

# The threaded part of test_session, so that the TSan stage need not build the rest.
add_executable(session_threads EXCLUDE_FROM_ALL session/threads.cpp session/ops.cpp)
target_link_libraries(session_threads PRIVATE weft_test_options weft_test_main)

# Likewise for meshes.
add_executable(mesh_threads EXCLUDE_FROM_ALL mesh/meshes.cpp mesh/ops.cpp)
target_link_libraries(mesh_threads PRIVATE weft_test_options weft_test_main)

# `.ci/run mpi` runs this under mpirun.
if(MPI_FOUND)
  add_executable(mpi_ranks EXCLUDE_FROM_ALL mpi/ranks.cpp mesh/ops.cpp)
  target_link_libraries(mpi_ranks PRIVATE weft_test_options weft_test_main MPI::MPI_CXX)
endif()

# Each file in these folders is a program of its own, such as accuracy_ulp.
foreach(folder accuracy hlo interop models)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    weft_add_program(${folder}_${name} ${source})
    target_include_directories(${folder}_${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    list(APPEND ${folder}_programs ${folder}_${name})
  endforeach()
endforeach()

# These write the cases for the hlo, interop and models checks. They run for a moment, so they are built for a short build.
add_custom_target(hlo_programs DEPENDS ${hlo_programs})
foreach(program IN LISTS hlo_programs interop_programs models_programs)
  target_compile_options(${program} PRIVATE -O0)
endforeach()

# The libFuzzer targets need Clang. docs/files.md says how to run them.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  foreach(reader npy safetensors model)
    weft_add_program(fuzz_${reader} fuzz/${reader}.cpp)
    target_compile_options(fuzz_${reader} PRIVATE -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
    target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer,address,undefined)
  endforeach()
  # Its own mutator has no use for compared values, and the paths through the ops' loops would teach it nothing.
  target_compile_options(fuzz_model PRIVATE -fno-sanitize-coverage=trace-cmp)
  add_library(fuzz_ops OBJECT EXCLUDE_FROM_ALL io/ops.cpp)
  target_link_libraries(fuzz_ops PRIVATE weft_develop)
  target_compile_options(fuzz_ops PRIVATE -O1 -fsanitize=address)
  target_link_libraries(fuzz_model PRIVATE fuzz_ops)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/syntax_tests.cmake)
add_subdirectory(benchmarks)
