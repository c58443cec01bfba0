cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 DESCRIPTION "A tensor compiler that runs inside the C++ compiler" LANGUAGES CXX)

option(WEFT_DEVELOP "Add weft's own tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})

include(cmake/dependencies.cmake)

add_library(weft INTERFACE)
add_library(weft::weft ALIAS weft)
target_compile_features(weft INTERFACE cxx_std_20)
target_include_directories(weft INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(weft INTERFACE weft_xsimd weft_hana weft_eigen)

if(WEFT_DEVELOP)
  include(cmake/develop.cmake)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
