# A project of its own, as yours would be. docs/python.md says how to build it.
cmake_minimum_required(VERSION 3.25)
project(weft_example CXX)

set(WEFT_COMPONENTS dlpack)
add_subdirectory(../.. weft)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

Python_add_library(weft_example MODULE WITH_SOABI extension.cpp)
target_link_libraries(weft_example PRIVATE weft::dlpack)
target_compile_options(weft_example PRIVATE -O2 -march=native)
