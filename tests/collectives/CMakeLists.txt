if(TARGET ingot::mpi)
  add_executable(ingot_mpi_tests mpi.cpp)
  target_include_directories(ingot_mpi_tests PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(ingot_mpi_tests PRIVATE ingot::prebuilt ingot::mpi Catch2::Catch2)
  ingot_warnings(ingot_mpi_tests)
  ingot_add_mpi_tests("mpi: collectives" ingot_mpi_tests RANKS 1 2 3)
  set_property(TEST "mpi: collectives, 3 ranks" APPEND PROPERTY ENVIRONMENT INGOT_TEST_ANY_THREAD=1)
  # Tells .ci/lint where the headers are.
  file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/MPI.includes" CONTENT "$<JOIN:${MPI_CXX_INCLUDE_DIRS},\n>\n")
endif()

if(INGOT_BUILD_DEVICE_TESTS AND TARGET ingot::nccl)
  ingot_add_catch_tests(ingot_nccl_tests device nccl.cpp)
  target_link_libraries(ingot_nccl_tests PRIVATE ingot::nccl)
  set_target_properties(ingot_nccl_tests PROPERTIES UNITY_BUILD ON)

  # It forks its ranks, so unlike a device test it must not start CUDA in main.
  add_executable(ingot_nccl_ranks_tests ../support/main.cpp nccl_ranks.cu)
  target_include_directories(ingot_nccl_ranks_tests PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(ingot_nccl_ranks_tests PRIVATE ingot::prebuilt ingot::nccl Catch2::Catch2)
  ingot_warnings(ingot_nccl_ranks_tests)
  catch_discover_tests(ingot_nccl_ranks_tests TEST_PREFIX "device: " DISCOVERY_MODE PRE_TEST
                       PROPERTIES SKIP_RETURN_CODE 77)
endif()

if(TARGET ingot::nccl)
  add_executable(ingot_nccl_double_tests nccl_double.cpp)
  target_include_directories(ingot_nccl_double_tests SYSTEM PRIVATE "${NCCL_INCLUDE_DIR}")
  target_link_libraries(ingot_nccl_double_tests PRIVATE ingot_fake_cuda Catch2::Catch2WithMain ${CMAKE_DL_LIBS})
  ingot_warnings(ingot_nccl_double_tests)
  # Access to a pool is granted once, so each case needs a process of its own, as CTest gives it.
  catch_discover_tests(ingot_nccl_double_tests TEST_PREFIX "fake NCCL: " DISCOVERY_MODE PRE_TEST)
endif()
