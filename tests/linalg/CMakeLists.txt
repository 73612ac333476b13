# On the device, a program of its own, since only it links cuBLAS.

target_sources(ingot_host_tests PRIVATE matmul_test.cpp)
if(INGOT_BUILD_DEVICE_TESTS AND TARGET ingot::linalg)
  file(CONFIGURE OUTPUT matmul_test.cu CONTENT "#include \"linalg/matmul_test.cpp\"\n")
  ingot_add_catch_tests(ingot_linalg_device_tests device "${CMAKE_CURRENT_BINARY_DIR}/matmul_test.cu")
  target_link_libraries(ingot_linalg_device_tests PRIVATE ingot::linalg)
endif()
