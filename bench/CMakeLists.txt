# Every source file here goes into one Google Benchmark program.

set(BENCHMARK_ENABLE_TESTING OFF)
set(BENCHMARK_ENABLE_INSTALL OFF)
set(BENCHMARK_ENABLE_WERROR OFF)
ingot_find_or_fetch(benchmark VERSION 1.9.5 TARGET benchmark::benchmark CONDA benchmark=1.9.5
                    URL https://github.com/google/benchmark/archive/refs/tags/v1.9.5.tar.gz)

file(GLOB sources CONFIGURE_DEPENDS *.cu *.cpp)
add_executable(ingot_bench ${sources})
target_include_directories(ingot_bench PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(ingot_bench PRIVATE ingot::prebuilt benchmark::benchmark)
target_compile_options(ingot_bench PRIVATE "$<$<CONFIG:>:-O3>")
ingot_warnings(ingot_bench)

add_custom_target(ingot_run_bench COMMAND ingot_bench USES_TERMINAL)

add_subdirectory(distributed)

if(TARGET ingot::linalg)
  add_subdirectory(algorithms)
endif()
