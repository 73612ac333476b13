# On the device, programs of their own, since only they link cuBLAS, cuSOLVER and cuFFT.

target_sources(ingot_host_tests PRIVATE covariance_test.cpp frequencies_host.cpp matmul_test.cpp small_matrices_host.cpp)
if(INGOT_CBLAS_LIBRARY)
  target_link_libraries(ingot_host_tests PRIVATE "${INGOT_CBLAS_LIBRARY}")
  target_compile_definitions(ingot_host_tests PRIVATE INGOT_CBLAS)
endif()
if(INGOT_BUILD_DEVICE_TESTS AND TARGET ingot::linalg)
  # Not ingot::linalg, to show that products need no cuSOLVER.
  file(CONFIGURE OUTPUT products.cu
       CONTENT "#include \"linalg/covariance_test.cpp\"\n#include \"linalg/matmul_test.cpp\"\n")
  ingot_add_catch_tests(ingot_linalg_device_tests device "${CMAKE_CURRENT_BINARY_DIR}/products.cu")
  target_link_libraries(ingot_linalg_device_tests PRIVATE CUDA::cublas)
  if(TARGET CUDA::cusolver)
    # As one file, since they share most of their kernels.
    file(CONFIGURE OUTPUT solvers.cu
         CONTENT "#include \"linalg/decompose_device.cu\"\n#include \"linalg/solve_device.cu\"\n")
    ingot_add_catch_tests(ingot_solver_device_tests device "${CMAKE_CURRENT_BINARY_DIR}/solvers.cu")
    target_link_libraries(ingot_solver_device_tests PRIVATE ingot::linalg)
  endif()
endif()
if(INGOT_BUILD_DEVICE_TESTS AND TARGET ingot::fft)
  set(test_properties RUN_SERIAL TRUE) # One case measures the free memory of the whole GPU.
  ingot_add_catch_tests(ingot_fft_device_tests device fft_device.cu)
  target_link_libraries(ingot_fft_device_tests PRIVATE ingot::fft)
endif()

foreach(mistake SOLVE_ON_HOST FFT_ON_HOST SOLVER_ON_VECTOR RFFT_OF_COMPLEX)
  ingot_add_integration_test("diagnostics: ${mistake}" "${CMAKE_COMMAND}"
    "-Dsource=${CMAKE_CURRENT_SOURCE_DIR}/mistakes.cpp" -Dmistake=${mistake}
    -P "${PROJECT_SOURCE_DIR}/tests/diagnostics/check.cmake" -- ${ingot_cxx} -fsyntax-only)
endforeach()
