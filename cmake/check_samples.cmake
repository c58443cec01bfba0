# Compiles the ```cpp blocks of one Markdown page.
#
# A block that defines main is compiled alone, as it stands. The other blocks become one function, after
# <weft/weft.hpp> and <iostream>. Each of them sees the variables of those before it, and may declare them anew.
# Whatever starts a line with #include, template, inline, namespace, struct or using is moved in front of the function.
cmake_minimum_required(VERSION 3.25)

function(compile code)
  file(WRITE ${SCRATCH} "${code}")
  execute_process(COMMAND ${COMPILE} ${ARGN} ${SCRATCH} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Moves the first line of the variable `text` to `line`. CMake's lists would split C++ at its semicolons.
macro(take_line text)
  string(FIND "${${text}}" "\n" end)
  string(SUBSTRING "${${text}}" 0 ${end} line)
  math(EXPR end "${end} + 1")
  string(SUBSTRING "${${text}}" ${end} -1 ${text})
  math(EXPR number "${number} + 1")
endmacro()

file(READ ${SOURCE} page)
string(APPEND page "\n")
set(number 0)
set(closing "")
while(NOT page STREQUAL "")
  take_line(page)
  if(NOT line STREQUAL "```cpp")
    continue()
  endif()
  string(FIND "${page}" "```" end)
  string(SUBSTRING "${page}" 0 ${end} block)
  if(block MATCHES "int main\\(")
    math(EXPR first "${number} + 1")
    compile("#line ${first} \"${SOURCE}\"\n${block}")
    continue()
  endif()

  string(APPEND statements "{\n")
  string(APPEND closing "}")
  set(part statements)
  set(after_template FALSE)
  while(NOT block STREQUAL "")
    take_line(block)
    if(line MATCHES "^(#include|template|inline|namespace|struct|using) ")
      set(part declarations)
    elseif(line MATCHES "^[A-Za-z]" AND NOT after_template)
      set(part statements)
    endif()
    string(REGEX MATCH "^template" after_template "${line}")
    string(APPEND ${part} "#line ${number} \"${SOURCE}\"\n${line}\n")
  endwhile()
  string(FIND "${page}" "```" end)
  string(SUBSTRING "${page}" ${end} -1 page)
endwhile()

if(closing)
  compile("${declarations}\nvoid samples() {\n${statements}${closing}}\n" -include ${PRELUDE})
endif()
