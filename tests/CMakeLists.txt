# Each folder here tests the folder of include/weft that has its name, and is one Catch2 program, test_<folder>. Apart
# from them, system/ checks the project as a whole, tools/ measures it, and support/ has what all of these share.

# Folders joined by + are one program, which spares the compiler what they have in common. These take longest to build,
# so they start first, and a folder that is not listed follows them.
set(programs ops nn types flow function+runtime session+interpreter mesh io unrolled+plan+print simd+products+weights
             transform+graph tensor+base+tree)
# `./dev test` leaves out these optional components, to stay short.
set(long_programs eigen fft mesh nn)
add_custom_target(short_tests)
set(folders_with_sessions fft interpreter io mesh ops session)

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

# The tests compile the matrix kernels themselves, and the programs in system/ most of the rest, as headers alone would.
weft_add_shared_parts(weft_test_ops ops ${WEFT_TEST_FLAGS})
set(parts interpreter)
if(WEFT_TEST_FILES STREQUAL ".")
  list(APPEND parts io session)
endif()
weft_add_shared_parts(weft_test_engine "${parts}" ${WEFT_TEST_FLAGS})
target_link_libraries(weft_test_engine PUBLIC weft_test_ops)

# Takes the arguments of add_executable.
function(weft_add_test_program target)
  add_executable(${ARGV})
  target_link_libraries(${target} PRIVATE weft_test_support)
  target_precompile_headers(${target} REUSE_FROM weft_test_support)
endfunction()

file(GLOB unlisted CONFIGURE_DEPENDS LIST_DIRECTORIES true RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *)
string(REPLACE + ";" listed "${programs}")
list(REMOVE_ITEM unlisted CMakeLists.txt support system tools ${listed})

# A program's files are compiled as one, which instantiates what they share only once.
set_source_files_properties(flow/elsewhere.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
foreach(program IN LISTS programs unlisted)
  string(REPLACE + ";" folders ${program})
  set(target "")
  foreach(folder IN LISTS folders)
    file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/*.cpp)
    list(FILTER sources INCLUDE REGEX "${WEFT_TEST_FILES}")
    if(NOT sources)
      continue()
    endif()
    if(NOT target)
      set(target test_${folder})
      weft_add_test_program(${target})
      set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
      target_link_libraries(${target} PRIVATE weft_test_main)
      add_test(NAME ${program} COMMAND ${target})
      if(program IN_LIST long_programs)
        set_tests_properties(${program} PROPERTIES LABELS long)
      else()
        add_dependencies(short_tests ${target})
      endif()
    endif()
    target_sources(${target} PRIVATE ${sources})
    if(folder IN_LIST folders_with_sessions)
      target_link_libraries(${target} PRIVATE weft_test_engine)
    endif()
  endforeach()
endforeach()
if(TARGET test_tensor)
  target_link_libraries(test_tensor PRIVATE weft::dlpack)
endif()
if(TARGET test_ops)
  # In one piece it would take too much memory.
  set_target_properties(test_ops PROPERTIES UNITY_BUILD_BATCH_SIZE 3)
endif()

# The rest is built only on request, by the stage of .ci/run that has its folder's name.

weft_add_program(test_wide system/wide/positions.cpp)
target_link_libraries(test_wide PRIVATE weft_test_options weft_test_main)
set_source_files_properties(system/wide/positions.cpp PROPERTIES COMPILE_OPTIONS -O2)

add_executable(test_scaling EXCLUDE_FROM_ALL system/scaling/planning.cpp system/scaling/counter.cpp)
target_link_libraries(test_scaling PRIVATE weft_test_options weft_test_main weft_test_ops)
set_source_files_properties(system/scaling/planning.cpp PROPERTIES COMPILE_OPTIONS "-O1;-fsanitize-coverage=trace-pc")

if(MPI_FOUND)
  weft_add_test_program(mpi_ranks EXCLUDE_FROM_ALL system/mpi/ranks.cpp)
  target_link_libraries(mpi_ranks PRIVATE weft_test_main weft_test_engine MPI::MPI_CXX)
endif()

# Each file in these folders is a program of its own, such as hlo_primitives, which writes cases for a Python script.
foreach(folder hlo interop models)
  file(GLOB sources CONFIGURE_DEPENDS system/${folder}/*.cpp)
  add_custom_target(${folder}_programs)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    weft_add_test_program(${folder}_${name} EXCLUDE_FROM_ALL ${source})
    add_dependencies(${folder}_programs ${folder}_${name})
  endforeach()
endforeach()

add_subdirectory(system/gpu)
add_subdirectory(system/onnx)

weft_add_program(generate_bandwidth system/generate/bandwidth.cpp)
weft_add_program(generate_perplexity system/generate/perplexity.cpp)

# system/differential/run.py writes the functions. Only they need -O2.
file(GLOB generated CONFIGURE_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/generated/*.cpp)
weft_add_program(differential system/differential/check.cpp ${generated})
target_include_directories(differential PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
set_source_files_properties(system/differential/check.cpp PROPERTIES COMPILE_OPTIONS -O1)

# This only tells clang-tidy how the scripts in these folders compile their files.
file(GLOB sources CONFIGURE_DEPENDS system/portability/*.cpp system/platforms/*.cpp system/dispatch/*.cpp)
add_library(portability_files OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(portability_files PRIVATE weft_develop weft::dlpack weft::onnx)
target_compile_definitions(portability_files PRIVATE SIDE=baseline)

weft_add_program(accuracy_ulp tools/accuracy/ulp.cpp)
target_include_directories(accuracy_ulp PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})

# The libFuzzer targets need Clang. docs/files.md says how to run them.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  foreach(reader npy npz safetensors weights model onnx)
    weft_add_program(fuzz_${reader} system/fuzz/${reader}.cpp)
    target_compile_options(fuzz_${reader} PRIVATE -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
    target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer,address,undefined)
  endforeach()
  # Its own mutator has no use for compared values, and the paths through the ops' loops would teach it nothing.
  target_compile_options(fuzz_model PRIVATE -fno-sanitize-coverage=trace-cmp)
  weft_add_shared_parts(fuzz_ops ops -O1 -fsanitize=address)
  target_link_libraries(fuzz_model PRIVATE fuzz_ops)
  target_link_libraries(fuzz_onnx PRIVATE fuzz_ops)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/syntax_tests.cmake)
if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(tools/benchmarks)
endif()
