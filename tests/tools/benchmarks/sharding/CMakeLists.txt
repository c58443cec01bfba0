# The two programs of `./dev bench sharding`.
weft_add_section(sharding speed.cpp)
if(MPI_FOUND)
  weft_add_program(bench_sharding_memory memory.cpp)
  target_link_libraries(bench_sharding_memory PRIVATE MPI::MPI_CXX)
endif()
