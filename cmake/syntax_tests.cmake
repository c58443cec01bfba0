# Adds the tests that only run the compiler: mistakes that must not compile, and the samples in the manual.
set(work ${CMAKE_CURRENT_BINARY_DIR}/syntax)
set(prelude ${work}/prelude.hpp)
file(CONFIGURE OUTPUT ${prelude} CONTENT "#include <weft/weft.hpp>\n#include <iostream>\n")

set(compile ${CMAKE_CXX_COMPILER} -std=c++20 ${WEFT_ARCH_FLAGS} -fdiagnostics-color=never
            -I${PROJECT_SOURCE_DIR}/include)
foreach(library weft_xsimd weft_hana weft_eigen weft_json)
  get_target_property(folder ${library} INTERFACE_INCLUDE_DIRECTORIES)
  if(NOT folder IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
    list(APPEND compile -isystem${folder})
  endif()
endforeach()

# Both compilers pick up a .gch file that sits beside a header given to -include.
add_test(NAME syntax.prelude COMMAND ${compile} -x c++-header ${prelude} -o ${prelude}.gch)
set_tests_properties(syntax.prelude PROPERTIES FIXTURES_SETUP prelude LABELS syntax)

function(weft_add_syntax_test name script source)
  add_test(NAME ${name}
           COMMAND ${CMAKE_COMMAND} "-DCOMPILE=${compile};-fsyntax-only" -DPRELUDE=${prelude} -DSOURCE=${source}
                   -DSCRATCH=${work}/${name}.cpp ${ARGN} -P ${PROJECT_SOURCE_DIR}/cmake/${script})
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED prelude LABELS syntax)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS system/compile_errors/*.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  weft_add_syntax_test(compile_errors.${name}.twins check_compile_error.cmake ${source})
  file(STRINGS ${source} cases REGEX "^#if CASE == [0-9]+$")
  list(TRANSFORM cases REPLACE "[^0-9]" "")
  foreach(case IN LISTS cases)
    weft_add_syntax_test(compile_errors.${name}.${case} check_compile_error.cmake ${source} -DCASE=${case})
  endforeach()
endforeach()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(page IN LISTS pages)
  cmake_path(GET page STEM name)
  weft_add_syntax_test(samples.${name} check_samples.cmake ${page})
endforeach()

# The flags that the core refuses, and those that it must survive.
set(plain_use ${work}/plain_use.cpp)
file(CONFIGURE OUTPUT ${plain_use} CONTENT
     "#include <weft/weft.hpp>\nvoid f(weft::Tensor<float, weft::dyn>& x) { x = softmax(x + x); }\n")
add_test(NAME flags.accepted COMMAND ${compile} -fsyntax-only -fno-exceptions -ffast-math -DWEFT_ALLOW_FAST_MATH ${plain_use})
add_test(NAME flags.fast_math COMMAND ${compile} -E -o /dev/null -ffast-math ${plain_use})
set_tests_properties(flags.fast_math PROPERTIES PASS_REGULAR_EXPRESSION "WEFT_ALLOW_FAST_MATH")
add_test(NAME flags.old_standard COMMAND ${compile} -E -o /dev/null -std=c++17 ${plain_use})
set_tests_properties(flags.old_standard PROPERTIES PASS_REGULAR_EXPRESSION "weft needs C[+][+]20")
set_tests_properties(flags.accepted flags.fast_math flags.old_standard PROPERTIES LABELS syntax)
