# Host statements on several threads, under ThreadSanitizer.

find_package(OpenMP REQUIRED COMPONENTS CXX)
add_executable(ingot_thread_tests threads.cpp)
target_include_directories(ingot_thread_tests PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_compile_options(ingot_thread_tests PRIVATE -fsanitize=thread)
target_link_options(ingot_thread_tests PRIVATE -fsanitize=thread)
target_link_libraries(ingot_thread_tests PRIVATE ingot::ingot OpenMP::OpenMP_CXX Catch2::Catch2WithMain)
ingot_warnings(ingot_thread_tests)
catch_discover_tests(ingot_thread_tests TEST_PREFIX "threads: " DISCOVERY_MODE PRE_TEST)
