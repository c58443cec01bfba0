# Each folder here is one Catch2 program, test_<folder>, apart from these:
set(other_folders accuracy benchmarks compile_errors fuzz hlo interop models mpi packaging portability sources support
                  wide)
# These take longest to build, so they start first.
set(long_folders numpy nn types session mesh io core)
set(folders_with_sessions io mesh session)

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
endif()

# The support library also owns the precompiled header.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(weft_test_support STATIC ${support_sources})
target_link_libraries(weft_test_support PUBLIC weft_test_options)
target_precompile_headers(weft_test_support PRIVATE ${PROJECT_SOURCE_DIR}/include/weft/weft.hpp support/test.hpp)
# A precompiled header serves only code with the same -fPIC or -fPIE, so neither side asks for one.
set_target_properties(weft_test_support PROPERTIES POSITION_INDEPENDENT_CODE OFF)

weft_add_ops(weft_test_ops ${WEFT_TEST_FLAGS})

# Takes the arguments of add_executable.
function(weft_add_test_program target)
  add_executable(${ARGV})
  target_link_libraries(${target} PRIVATE weft_test_support)
  target_precompile_headers(${target} REUSE_FROM weft_test_support)
endfunction()

# A folder's files are compiled as one, which instantiates what they share only once.
set_source_files_properties(flow/elsewhere.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
list(REMOVE_ITEM folders CMakeLists.txt ${other_folders} ${long_folders})
foreach(folder IN LISTS long_folders folders)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cpp)
  list(FILTER sources INCLUDE REGEX "${WEFT_TEST_FILES}")
  if(NOT sources)
    continue()
  endif()
  weft_add_test_program(test_${folder} ${sources})
  set_target_properties(test_${folder} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(test_${folder} PRIVATE weft_test_main)
  if(folder IN_LIST folders_with_sessions)
    target_link_libraries(test_${folder} PRIVATE weft_test_ops)
  endif()
  if(folder STREQUAL numpy)
    # In one piece it would take too much memory.
    set_target_properties(test_${folder} PROPERTIES UNITY_BUILD_BATCH_SIZE 3)
  endif()
  add_test(NAME ${folder} COMMAND test_${folder})
endforeach()

# The rest is built only on request, by the stage of .ci/run that has its folder's name.

weft_add_program(test_wide wide/positions.cpp)
target_link_libraries(test_wide PRIVATE weft_test_options weft_test_main)
set_source_files_properties(wide/positions.cpp PROPERTIES COMPILE_OPTIONS -O2)

if(MPI_FOUND)
  weft_add_test_program(mpi_ranks EXCLUDE_FROM_ALL mpi/ranks.cpp)
  target_link_libraries(mpi_ranks PRIVATE weft_test_main weft_test_ops MPI::MPI_CXX)
endif()

# Each file in these folders is a program of its own, such as hlo_primitives, which writes cases for a Python script.
foreach(folder hlo interop models)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_custom_target(${folder}_programs)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    weft_add_test_program(${folder}_${name} EXCLUDE_FROM_ALL ${source})
    add_dependencies(${folder}_programs ${folder}_${name})
  endforeach()
endforeach()

# This only tells clang-tidy how tests/portability/run compiles these.
file(GLOB sources CONFIGURE_DEPENDS portability/*.cpp)
add_library(portability_files OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(portability_files PRIVATE weft_develop)
target_compile_definitions(portability_files PRIVATE SIDE=baseline)

weft_add_program(accuracy_ulp accuracy/ulp.cpp)
target_include_directories(accuracy_ulp PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})

# The libFuzzer targets need Clang. docs/files.md says how to run them.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  foreach(reader npy npz safetensors weights model)
    weft_add_program(fuzz_${reader} fuzz/${reader}.cpp)
    target_compile_options(fuzz_${reader} PRIVATE -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
    target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer,address,undefined)
  endforeach()
  # Its own mutator has no use for compared values, and the paths through the ops' loops would teach it nothing.
  target_compile_options(fuzz_model PRIVATE -fno-sanitize-coverage=trace-cmp)
  weft_add_ops(fuzz_ops -O1 -fsanitize=address)
  target_link_libraries(fuzz_model PRIVATE fuzz_ops)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/syntax_tests.cmake)
if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(benchmarks)
endif()
