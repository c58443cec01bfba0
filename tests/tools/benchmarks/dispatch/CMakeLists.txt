# The dispatched library lacks weft_develop, whose -march=native would defeat it.
add_library(bench_dispatched STATIC EXCLUDE_FROM_ALL)
weft_dispatch(bench_dispatched SOURCES kernels.cpp)
target_link_libraries(bench_dispatched PRIVATE weft::weft)
target_include_directories(bench_dispatched PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(bench_dispatched PRIVATE WAY=dispatched)
target_compile_options(bench_dispatched PRIVATE -O2)

weft_add_section(dispatch compare.cpp kernels.cpp)
target_compile_definitions(bench_dispatch PRIVATE WAY=native)
target_link_libraries(bench_dispatch PRIVATE bench_dispatched)
# ./dev bench looks for each section in the folder above.
set_target_properties(bench_dispatch PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/..)
