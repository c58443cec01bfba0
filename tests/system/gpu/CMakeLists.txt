# The programs that tests/system/gpu/run drives. They link nothing of CUDA's, so they can be built anywhere.
add_library(gpu_support STATIC EXCLUDE_FROM_ALL support.cpp)
target_link_libraries(gpu_support PUBLIC weft_test_support weft::cuda)
target_precompile_headers(gpu_support REUSE_FROM weft_test_support)

weft_add_test_program(gpu_tests EXCLUDE_FROM_ALL random_graphs.cpp large_shapes.cpp every_op.cpp functions.cpp
                      transforms.cpp models.cpp libraries.cpp)
target_link_libraries(gpu_tests PRIVATE gpu_support weft_test_main weft_test_engine weft::dlpack)

if(TARGET test_ops)
  weft_add_test_program(gpu_fixtures EXCLUDE_FROM_ALL fixtures.cpp $<FILTER:$<TARGET_OBJECTS:test_ops>,EXCLUDE,pch>)
  target_link_libraries(gpu_fixtures PRIVATE gpu_support weft_test_main weft_test_engine)
  add_dependencies(gpu_fixtures test_ops)
endif()

weft_add_test_program(gpu_onnx EXCLUDE_FROM_ALL ../onnx/run_cases.cpp)
target_link_libraries(gpu_onnx PRIVATE weft_test_onnx weft::cuda)
target_compile_definitions(gpu_onnx PRIVATE WEFT_TEST_ON_DEVICE)

# Only the stand-in needs the toolkit, and only its headers.
find_path(WEFT_CUDA_INCLUDE_DIR cublasLt.h PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include
          DOC "The folder that holds cuda.h, nvrtc.h, cublasLt.h and cufft.h")
if(WEFT_CUDA_INCLUDE_DIR)
  file(GLOB sources CONFIGURE_DEPENDS stand_in/*.cpp)
  add_library(gpu_stand_in MODULE EXCLUDE_FROM_ALL ${sources} declarations.cpp)
  target_link_libraries(gpu_stand_in PRIVATE weft_develop weft::cuda)
  target_include_directories(gpu_stand_in SYSTEM PRIVATE ${WEFT_CUDA_INCLUDE_DIR})
  # The fibres jump between stacks, which no hardening allows.
  target_compile_options(gpu_stand_in PRIVATE -O1 -fcf-protection=none)
  set(compile g++ -std=c++17 -w -pipe -shared -fPIC -nostdlib -ffp-contract=off -fno-gnu-unique -fno-exceptions
              -fsanitize=address,undefined,float-cast-overflow -fsanitize-undefined-trap-on-error
              -include ${CMAKE_CURRENT_SOURCE_DIR}/stand_in/cuda_on_host.hpp)
  list(JOIN compile " " compile)
  target_compile_definitions(gpu_stand_in PRIVATE WEFT_HOST_COMPILE="${compile}")
endif()

add_executable(gpu_source EXCLUDE_FROM_ALL ahead_of_time/source.cpp)
target_link_libraries(gpu_source PRIVATE weft_develop weft::cuda)

add_executable(gpu_compile EXCLUDE_FROM_ALL compile.cpp)
target_link_libraries(gpu_compile PRIVATE weft_develop weft::cuda)

# Its kernels are all that a machine without a GPU wants of it, so it is optimised only on request.
set(WEFT_GPU_BENCH_FLAGS -O0 CACHE STRING "Optimisation of the GPU benchmark")
add_library(gpu_workloads MODULE EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/tools/benchmarks/gpu/workloads.cpp)
target_link_libraries(gpu_workloads PRIVATE weft_develop weft::cuda weft::dlpack)
target_include_directories(gpu_workloads PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(gpu_workloads PRIVATE ${WEFT_GPU_BENCH_FLAGS} -fvisibility=hidden)
