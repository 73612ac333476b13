# The runtime's tests against a test double of the CUDA runtime with two GPUs, under ThreadSanitizer.
# A runtime call that Ingot starts to make shows up here as an undefined symbol: add it to one of the *_calls.cpp files.

add_library(ingot_fake_cuda STATIC controls.cpp device_calls.cpp driver_calls.cpp kernel_calls.cpp
            loop_calls.cpp memory_calls.cpp stream_calls.cpp)
target_include_directories(ingot_fake_cuda PUBLIC "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/tests")
target_include_directories(ingot_fake_cuda SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(ingot_fake_cuda PUBLIC CCCL::CCCL)
target_link_options(ingot_fake_cuda PUBLIC -fsanitize=thread)
set_target_properties(ingot_fake_cuda PROPERTIES UNITY_BUILD ON)
ingot_warnings(ingot_fake_cuda)

add_executable(ingot_fake_cuda_tests calls.cpp contexts.cpp failures.cpp loops.cpp refusals.cpp statement.cu
               ../runtime/capture.cpp ../runtime/devices.cpp ../runtime/forks.cpp ../runtime/memory.cpp
               ../runtime/ordering.cpp ../runtime/threads.cpp)
target_compile_definitions(ingot_fake_cuda_tests PRIVATE INGOT_FAKE_CUDA INGOT_NVTX)
target_compile_options(ingot_fake_cuda_tests PRIVATE
  "$<IF:$<COMPILE_LANGUAGE:CUDA>,-std=c++20;-Xcompiler=-fsanitize=thread,-fsanitize=thread;-g1>")
target_link_libraries(ingot_fake_cuda_tests PRIVATE ingot_fake_cuda Catch2::Catch2WithMain ${CMAKE_DL_LIBS})
set_target_properties(ingot_fake_cuda_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
                      CUDA_RUNTIME_LIBRARY None LINKER_LANGUAGE CXX)
ingot_warnings(ingot_fake_cuda_tests)
# Several cases look at the first use of a device, so each needs a process of its own, as CTest gives it.
catch_discover_tests(ingot_fake_cuda_tests TEST_PREFIX "fake CUDA: " DISCOVERY_MODE PRE_TEST)

add_executable(ingot_fake_cuda_exit $<TARGET_OBJECTS:ingot_exit_program>)
target_link_libraries(ingot_fake_cuda_exit PRIVATE ingot_fake_cuda)
add_test(NAME "fake CUDA: globals die quietly after the runtime" COMMAND ingot_fake_cuda_exit)
set_tests_properties("fake CUDA: globals die quietly after the runtime" PROPERTIES FAIL_REGULAR_EXPRESSION ".")
