# A user's project with every component but MPI. It is short enough to build for each platform.
cmake_minimum_required(VERSION 3.25)
project(platforms LANGUAGES CXX)
enable_testing()

set(WEFT_COMPONENTS cuda data dlpack eigen fft io mesh nn onnx session threads types)
add_subdirectory(../../.. weft)
set_target_properties(weft::weft PROPERTIES SYSTEM OFF)
add_compile_options(-Wall -Wextra -Wconversion -Werror)

add_executable(components main.cpp core.cpp numerics.cpp files.cpp learning.cpp)
list(TRANSFORM WEFT_COMPONENTS PREPEND weft:: OUTPUT_VARIABLE targets)
target_link_libraries(components PRIVATE ${targets})
set_source_files_properties(core.cpp PROPERTIES COMPILE_OPTIONS -O2)
add_test(NAME components COMMAND components)

add_executable(large_file large_file.cpp)
target_link_libraries(large_file PRIVATE weft::io)
add_test(NAME large_file COMMAND large_file)
