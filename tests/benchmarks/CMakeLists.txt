# The files here make one Google Benchmark program, which `./dev bench` runs.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(sources)
  weft_find_benchmark()
  weft_add_program(benchmarks ${sources})
  target_include_directories(benchmarks PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(benchmarks PRIVATE benchmark::benchmark)
endif()
