# Each NAME.cpp here is the program example_NAME, which `./dev example NAME` runs. The target `examples` builds all.
if(CMAKE_CROSSCOMPILING)
  return()
endif()
weft_find_zlib()
add_custom_target(examples)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "sharded_mlp|spectrogram")
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  weft_add_program(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE ZLIB::ZLIB)
  add_dependencies(examples example_${name})
endforeach()

# GCC 12 warns falsely within its own AVX-512 intrinsics, where Eigen calls them.
target_compile_options(example_nearest_mean PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

weft_add_shared_parts(example_ops "ops;interpreter;io" -O2)
target_link_libraries(example_model_cli PRIVATE example_ops)

find_library(WEFT_SNDFILE_LIBRARY sndfile)
find_library(WEFT_STB_LIBRARY stb)
if(WEFT_SNDFILE_LIBRARY AND WEFT_STB_LIBRARY)
  weft_add_program(example_spectrogram spectrogram.cpp)
  target_link_libraries(example_spectrogram PRIVATE ${WEFT_SNDFILE_LIBRARY} ${WEFT_STB_LIBRARY} ZLIB::ZLIB)
  add_dependencies(examples example_spectrogram)
endif()

if(MPI_FOUND)
  weft_add_program(example_sharded_mlp sharded_mlp.cpp)
  target_link_libraries(example_sharded_mlp PRIVATE example_ops MPI::MPI_CXX)
endif()
