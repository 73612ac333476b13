# A program of its own, since CUB is slow to compile. Build it by name.

add_executable(ingot_bench_algorithms EXCLUDE_FROM_ALL main.cu)
target_include_directories(ingot_bench_algorithms PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(ingot_bench_algorithms PRIVATE ingot::prebuilt ingot::linalg benchmark::benchmark)
target_compile_options(ingot_bench_algorithms PRIVATE "$<$<CONFIG:>:-O3>")
ingot_warnings(ingot_bench_algorithms)

if(TARGET CUDA::cusolver AND TARGET ingot::fft)
  add_executable(ingot_bench_solvers EXCLUDE_FROM_ALL solvers.cu)
  target_link_libraries(ingot_bench_solvers PRIVATE ingot::prebuilt ingot::linalg ingot::fft benchmark::benchmark)
  target_compile_options(ingot_bench_solvers PRIVATE "$<$<CONFIG:>:-O3>")
  ingot_warnings(ingot_bench_solvers)
endif()

add_executable(ingot_bench_selection EXCLUDE_FROM_ALL selection.cu)
target_include_directories(ingot_bench_selection PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(ingot_bench_selection PRIVATE ingot::prebuilt ingot::linalg benchmark::benchmark_main)
target_compile_options(ingot_bench_selection PRIVATE "$<$<CONFIG:>:-O3>")
ingot_warnings(ingot_bench_selection)
