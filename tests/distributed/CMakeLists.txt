if(NOT TARGET ingot::mpi)
  return()
endif()

function(add_distributed_tests target)
  add_executable(${target} ${ARGN})
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/tests" .)
  target_link_libraries(${target} PRIVATE ingot::prebuilt ingot::mpi Catch2::Catch2)
  ingot_warnings(${target})
endfunction()

add_distributed_tests(ingot_distributed_tests main.cpp)
ingot_add_mpi_tests("distributed: host arrays" ingot_distributed_tests RANKS 1 2 3 4 7)

ingot_add_mpi_tests("distributed: all throw" ingot_distributed_tests RANKS 2 ARGUMENTS --throw-on -1)
ingot_add_mpi_tests("distributed: one throws" ingot_distributed_tests RANKS 2 ARGUMENTS --throw-on 1)
set_tests_properties("distributed: one throws, 2 ranks" PROPERTIES PASS_REGULAR_EXPRESSION "took rank 1" TIMEOUT 60)

# The same cases on device arrays over NCCL. docs/distributed.md says how to build and run them.
if(INGOT_BUILD_DEVICE_TESTS AND TARGET ingot::nccl AND TARGET ingot::fft)
  file(CONFIGURE OUTPUT on_devices.cu CONTENT "#include \"main.cpp\"\n")
  add_distributed_tests(ingot_distributed_device_tests EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/on_devices.cu")
  target_link_libraries(ingot_distributed_device_tests PRIVATE ingot::nccl ingot::fft)
endif()
