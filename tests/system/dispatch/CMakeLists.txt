# A user's project that picks its instruction set at run time. `run` builds it with the installed package.
cmake_minimum_required(VERSION 3.25)
project(dispatch LANGUAGES CXX)
find_package(weft REQUIRED)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wconversion -Werror)

add_library(kernels STATIC)
weft_dispatch(kernels SOURCES kernels.cpp)
target_link_libraries(kernels PUBLIC weft::weft)

add_library(program STATIC program.cpp)
target_link_libraries(program PRIVATE weft::weft)

add_executable(session EXCLUDE_FROM_ALL)
weft_dispatch(session SOURCES session.cpp)
target_link_libraries(session PRIVATE weft::session weft::prebuilt)

foreach(fault ADDRESS SIZE)
  add_library(refused_${fault} MODULE EXCLUDE_FROM_ALL)
  target_compile_definitions(refused_${fault} PRIVATE ${fault})
  weft_dispatch(refused_${fault} SOURCES refused.cpp INSTRUCTION_SETS avx512vnni)
endforeach()
