# Defines weft_dispatch, which builds files for several instruction sets and has the program pick one when it starts.
#
# Each set gets a static library of those files. dispatch/seal.cmake makes each library into an object whose code no
# other file can reach, and writes the one way in: for each function, a jump to the chosen set's version.
cmake_policy(VERSION 3.25)

# weft_dispatch(TARGET SOURCES FILES... [INSTRUCTION_SETS NAMES...])
function(weft_dispatch target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;INSTRUCTION_SETS")
  include(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/dispatch/sets.cmake)
  if(NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS OR NOT TARGET ${target})
    message(FATAL_ERROR "usage: weft_dispatch(TARGET SOURCES FILES... [INSTRUCTION_SETS NAMES...])")
  endif()
  get_target_property(type ${target} TYPE)
  get_target_property(folder ${target} BINARY_DIR)
  if(NOT type MATCHES "EXECUTABLE|(STATIC|SHARED|MODULE)_LIBRARY" OR NOT folder STREQUAL CMAKE_CURRENT_BINARY_DIR
     OR TARGET ${target}_sse2)
    message(FATAL_ERROR "weft_dispatch: call it once for ${target}, in the folder that adds that target. It must be a "
                        "program, or a static, shared or module library.")
  endif()
  if(NOT arg_INSTRUCTION_SETS)
    set(arg_INSTRUCTION_SETS ${usual_sets})
  endif()
  foreach(set IN LISTS arg_INSTRUCTION_SETS)
    if(NOT set IN_LIST known_sets)
      list(JOIN known_sets ", " all)
      message(FATAL_ERROR "weft_dispatch: there is no instruction set '${set}'. There are: ${all}.")
    endif()
  endforeach()

  if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    target_sources(${target} PRIVATE ${arg_SOURCES})
    return()
  elseif(NOT CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    message(WARNING "weft_dispatch needs ELF objects, as on Linux. Here, ${target} is built once, with its own flags.")
    target_sources(${target} PRIVATE ${arg_SOURCES})
    return()
  endif()

  get_target_property(own_sources ${target} SOURCES)
  if(NOT own_sources)  # Then only the sets need weft::prebuilt, so the target counts as served.
    set_property(TARGET ${target} PROPERTY WEFT_PREBUILT_LIBRARIES ${target}_sse2)
  endif()

  set(sets "")
  foreach(set IN LISTS known_sets)
    if(set STREQUAL "sse2" OR set IN_LIST arg_INSTRUCTION_SETS)
      add_library(${target}_${set} STATIC EXCLUDE_FROM_ALL ${arg_SOURCES})
      list(APPEND sets ${set})
    endif()
  endforeach()
  weft_add_sealing(${target} "${sets}")
  # By the end of the folder, the target has its libraries and properties.
  cmake_language(EVAL CODE "cmake_language(DEFER CALL weft_compile_sets_like [[${target}]] [[${sets}]])")
endfunction()

function(weft_add_sealing target sets)
  # LLVM's tools lack some of the options, so these are GNU's, whichever linker the project uses.
  foreach(tool ld.bfd objcopy objdump)
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-prog-name=${tool} OUTPUT_VARIABLE name
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
    string(MAKE_C_IDENTIFIER WEFT_${tool} variable)
    string(TOUPPER ${variable} variable)
    find_program(${variable} NAMES ${name} ${tool} DOC "${tool} of GNU binutils, for weft_dispatch" REQUIRED)
    mark_as_advanced(${variable})
    list(APPEND tools "-D${variable}=${${variable}}")
  endforeach()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.dispatch/$<CONFIG>)
  foreach(set IN LISTS sets)
    list(APPEND objects ${folder}/${set}.o)
    list(APPEND libraries ${target}_${set})
    list(APPEND archives -D${set}_archive=$<TARGET_FILE:${target}_${set}>)
  endforeach()
  file(GLOB scripts ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/dispatch/*)
  add_custom_command(
    OUTPUT ${folder}/entries.cpp ${objects}
    COMMAND ${CMAKE_COMMAND} -Dtarget=${target} -Dfolder=${folder} ${tools} ${archives}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/dispatch/seal.cmake
    DEPENDS ${libraries} ${scripts}
    COMMENT "Sealing the instruction sets of ${target}"
    VERBATIM)
  target_sources(${target} PRIVATE ${folder}/entries.cpp ${objects})
  foreach(configuration IN LISTS CMAKE_CONFIGURATION_TYPES ITEMS "${CMAKE_BUILD_TYPE}")
    string(REPLACE $<CONFIG> "${configuration}" entries ${folder}/entries.cpp)
    set_source_files_properties(${entries} PROPERTIES COMPILE_OPTIONS "-fno-lto;-w" SKIP_PRECOMPILE_HEADERS ON
                                                      SKIP_UNITY_BUILD_INCLUSION ON SKIP_AUTOGEN ON)
  endforeach()
endfunction()

function(weft_compile_sets_like target sets)
  include(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/dispatch/sets.cmake)
  weft_read_prebuilt_tables()
  foreach(set IN LISTS sets)
    set(library ${target}_${set})
    foreach(property IN LISTS copied_properties ITEMS LINK_LIBRARIES PRECOMPILE_HEADERS DISABLE_PRECOMPILE_HEADERS)
      get_property(value TARGET ${target} PROPERTY ${property})
      set_property(TARGET ${library} PROPERTY ${property} ${value})
      unset(value)
    endforeach()
    foreach(property COMPILE_DEFINITIONS COMPILE_FEATURES COMPILE_OPTIONS INCLUDE_DIRECTORIES)
      set_property(TARGET ${library} PROPERTY ${property} $<TARGET_PROPERTY:${target},${property}>)
    endforeach()
    # The objects must hold machine code, and symbols that can be made local.
    target_compile_options(${library} PRIVATE ${${set}_flags} -fno-lto $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "SHARED|MODULE")  # CMake gives such a target's files a macro, by which they know to export.
      string(MAKE_C_IDENTIFIER ${target}_EXPORTS usual)
      set(chosen $<TARGET_PROPERTY:${target},DEFINE_SYMBOL>)
      target_compile_definitions(${library} PRIVATE $<IF:$<BOOL:${chosen}>,${chosen},${usual}>)
    endif()
    weft_serve_prebuilt(${library})
  endforeach()
endfunction()
