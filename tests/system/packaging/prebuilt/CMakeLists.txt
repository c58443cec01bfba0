# A user's project with one program built from the headers alone, and several with weft::prebuilt.
cmake_minimum_required(VERSION 3.25)
project(prebuilt)
find_package(weft REQUIRED COMPONENTS io prebuilt)

add_executable(alone product.cpp)
target_link_libraries(alone weft::weft)

add_executable(first product.cpp)
target_link_libraries(first PRIVATE weft::prebuilt)

# This one gets it through a library, and has a macro that weft does not heed.
add_library(common INTERFACE)
target_link_libraries(common INTERFACE weft::prebuilt)
add_executable(second product.cpp)
target_link_libraries(second common)
target_compile_definitions(second PRIVATE SECOND)

add_executable(loader product.cpp)
target_link_libraries(loader PRIVATE weft::io weft::prebuilt)
target_compile_definitions(loader PRIVATE NDEBUG)

set_property(TARGET alone first second loader PROPERTY COMPILE_OPTIONS -O1 -march=native)
