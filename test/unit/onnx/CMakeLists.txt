if(INGOT_BUILD_COMPILER)
  ingot_unit_tests(ingot-onnx-tests DEPS ingot-onnx)
  ingot_use_mlir(ingot-onnx-tests)
endif()
