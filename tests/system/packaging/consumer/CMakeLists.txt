# A user's project. WAY says how it gets weft, and FROM where. It builds PROGRAM.cpp with the components in LINK.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
enable_testing()
include(FetchContent)

if(WAY STREQUAL "find_package")
  find_package(weft ${VERSION} REQUIRED COMPONENTS ${COMPONENTS} OPTIONAL_COMPONENTS eigen)
  message(STATUS "weft ${weft_VERSION}, with Eigen: ${weft_eigen_FOUND}")
  find_package(weft REQUIRED)
elseif(WAY STREQUAL "add_subdirectory")
  set(WEFT_COMPONENTS ${COMPONENTS})
  add_subdirectory(${FROM} weft)
else()
  set(WEFT_COMPONENTS ${COMPONENTS})
  FetchContent_Declare(weft GIT_REPOSITORY ${FROM} GIT_TAG main)
  FetchContent_MakeAvailable(weft)
endif()

list(TRANSFORM LINK PREPEND weft::)
add_executable(app ${PROGRAM}.cpp)
target_link_libraries(app PRIVATE ${LINK})

# A library that is built on weft can be installed, however it got weft.
add_library(downstream INTERFACE)
target_link_libraries(downstream INTERFACE weft::weft)
install(TARGETS downstream EXPORT downstream)
install(EXPORT downstream DESTINATION share)
