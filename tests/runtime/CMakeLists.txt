# These tests launch no kernel, so the host compiler builds them: here for real GPUs, and in ../fake_cuda for the double.

if(INGOT_BUILD_DEVICE_TESTS)
  ingot_add_catch_tests(ingot_runtime_tests device capture.cpp devices.cpp forks.cpp memory.cpp ordering.cpp
                        threads.cpp)
  set_target_properties(ingot_runtime_tests PROPERTIES UNITY_BUILD ON)
endif()

add_library(ingot_exit_program OBJECT exit.cpp)
target_link_libraries(ingot_exit_program PUBLIC ingot::ingot)
ingot_warnings(ingot_exit_program)
if(INGOT_BUILD_DEVICE_TESTS)
  add_executable(ingot_exit)
  target_link_libraries(ingot_exit PRIVATE ingot_exit_program)
  add_test(NAME "device: globals die quietly after the runtime" COMMAND ingot_exit)
  set_tests_properties("device: globals die quietly after the runtime"
                       PROPERTIES FAIL_REGULAR_EXPRESSION "." SKIP_RETURN_CODE 77)
endif()

if(INGOT_BUILD_DEVICE_TESTS)
  add_executable(ingot_unseen_fault unseen_fault.cpp)
  target_link_libraries(ingot_unseen_fault PRIVATE ingot::prebuilt)
  ingot_warnings(ingot_unseen_fault)
  add_test(NAME "device: a fault that no wait saw is printed at the end" COMMAND ingot_unseen_fault)
  set_tests_properties("device: a fault that no wait saw is printed at the end"
                       PROPERTIES PASS_REGULAR_EXPRESSION "ended before a wait.*holds 99" SKIP_RETURN_CODE 77)
endif()

if(INGOT_BUILD_EXAMPLES)
  add_test(NAME "the real runtime explains hidden devices, or else a missing driver" COMMAND ingot_example_doctor)
  set_tests_properties("the real runtime explains hidden devices, or else a missing driver" PROPERTIES
                       ENVIRONMENT CUDA_VISIBLE_DEVICES= PASS_REGULAR_EXPRESSION "hides every GPU|No NVIDIA driver")
endif()

if(INGOT_BUILD_DEVICE_TESTS)
  add_executable(ingot_soak soak.cu)
  target_link_libraries(ingot_soak PRIVATE ingot::prebuilt)
  ingot_warnings(ingot_soak)
  add_test(NAME "device: a short soak" COMMAND ingot_soak)
  set_tests_properties("device: a short soak" PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON)
endif()
