# Checks one file of tests/system/compile_errors/, which is a series of numbered sections:
#
#   #if CASE == 1
#   // expect: weft: assign
#   // expect: Shape<2, 3>
#   #ifdef BAD
#   Tensor<float, 4> wrong_shape = a + 1;
#   #else
#   Tensor<float, 2, 3> wrong_shape = a + 1;
#   #endif
#   #endif
#
# With CASE set, that section's mistake must give exactly one error in under 30 lines, and the output must hold every
# expected text, spaces apart. Without CASE, all the twins must compile together, so their names have to differ.
cmake_minimum_required(VERSION 3.25)
file(READ ${SOURCE} text)

if(NOT DEFINED CASE)
  string(REGEX REPLACE "\n#if CASE == [0-9]+\n" "\n#if 1\n" twins "#line 1 \"${SOURCE}\"\n${text}")
  if(twins MATCHES "#(el)?if CASE")
    message(FATAL_ERROR "${SOURCE}: a section must open with `#if CASE == n` alone on its line")
  endif()
  file(WRITE ${SCRATCH} "${twins}")
  execute_process(COMMAND ${COMPILE} -include ${PRELUDE} ${SCRATCH} COMMAND_ERROR_IS_FATAL ANY)
  return()
endif()

execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C ${COMPILE} -include ${PRELUDE} -DCASE=${CASE} -DBAD ${SOURCE}
                ERROR_VARIABLE output)
message("${output}")
string(REGEX MATCHALL "error:" errors "${output}")
list(LENGTH errors count)
if(NOT count EQUAL 1)
  message(FATAL_ERROR "case ${CASE} gave ${count} errors, not 1")
endif()
string(REGEX MATCHALL "\n" lines "${output}")
list(LENGTH lines count)
if(count GREATER_EQUAL 30)
  message(FATAL_ERROR "case ${CASE} gave ${count} lines, which is too many to read")
endif()

string(REGEX REPLACE ".*#if CASE == ${CASE}\n" "" section "${text}")
string(REGEX REPLACE "#if CASE == .*" "" section "${section}")
if(NOT section MATCHES "// expect:")
  message(FATAL_ERROR "case ${CASE} expects no text")
endif()
string(REPLACE " " "" output "${output}")
while(section MATCHES "// expect: *([^\n]+)(.*)")
  set(expected "${CMAKE_MATCH_1}")
  set(section "${CMAKE_MATCH_2}")
  string(REPLACE " " "" squeezed "${expected}")
  string(FIND "${output}" "${squeezed}" position)
  if(position EQUAL -1)
    message(FATAL_ERROR "case ${CASE} did not say: ${expected}")
  endif()
endwhile()
