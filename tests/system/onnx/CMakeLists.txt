# The programs of the stage `onnx`, which share one unoptimised importer, and that of `./dev onnx`.
weft_add_shared_parts(weft_test_onnx onnx ${WEFT_TEST_FLAGS})
target_link_libraries(weft_test_onnx PUBLIC weft_test_engine)
foreach(name api run_cases)
  weft_add_test_program(onnx_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(onnx_${name} PRIVATE weft_test_onnx)
endforeach()
target_link_libraries(onnx_api PRIVATE weft_test_main)

if(NOT CMAKE_CROSSCOMPILING)
  weft_add_program(onnx_run_model run_model.cpp)
  target_link_libraries(onnx_run_model PRIVATE example_onnx)
endif()
