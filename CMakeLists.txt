cmake_minimum_required(VERSION 3.25)

set(version_header ${CMAKE_CURRENT_SOURCE_DIR}/include/weft/base/version.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_header})
file(STRINGS ${version_header} version REGEX "^#define WEFT_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM version REPLACE "[^0-9]" "")
list(JOIN version . version)
project(weft VERSION ${version} DESCRIPTION "A tensor compiler that runs inside the C++ compiler" LANGUAGES CXX)

# Package managers turn BUILD_TESTING off for every project.
set(develop ${PROJECT_IS_TOP_LEVEL})
if(DEFINED BUILD_TESTING AND NOT BUILD_TESTING)
  set(develop OFF)
endif()
option(WEFT_DEVELOP "Add weft's own tests, examples and benchmarks" ${develop})
option(WEFT_INSTALL "Add the rules that install weft" ${PROJECT_IS_TOP_LEVEL})
# WEFT_COMPONENTS is to add_subdirectory what COMPONENTS is to find_package.
if(WEFT_DEVELOP)
  list(APPEND WEFT_COMPONENTS dlpack eigen io onnx)
endif()

include(cmake/targets.cmake)
include(cmake/dependencies.cmake)
weft_fetch_for(weft ${WEFT_COMPONENTS})
weft_add_targets(${PROJECT_SOURCE_DIR}/include GLOBAL COMPONENTS ${WEFT_COMPONENTS})
weft_find_problems(problems weft ${WEFT_COMPONENTS})
if(problems)
  message(FATAL_ERROR "${problems}")
endif()

if(WEFT_INSTALL)
  include(cmake/install.cmake)
endif()

if(WEFT_DEVELOP)
  # Here, unlike in a user's project, the compiler must warn about weft's headers.
  set_target_properties(weft::weft PROPERTIES SYSTEM OFF)
  include(cmake/develop.cmake)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
else()
  weft_mention_instruction_sets()
endif()
