cmake_minimum_required(VERSION 3.25)
project(ingot VERSION 0.2.0 DESCRIPTION "Fused NumPy-style arrays for CUDA" LANGUAGES NONE)

# A language enabled here but not in a parent project would break the parent's targets, so the parent chooses.
if(PROJECT_IS_TOP_LEVEL)
  enable_language(CXX)
endif()

option(INGOT_INSTALL "Install Ingot's headers and CMake package" ${PROJECT_IS_TOP_LEVEL})
option(INGOT_BUILD_EXAMPLES "Build Ingot's examples" OFF)
option(INGOT_BUILD_TESTS "Build Ingot's tests" OFF)
option(INGOT_BUILD_BENCHMARKS "Build Ingot's benchmarks" OFF)
option(INGOT_WERROR "Treat warnings in Ingot's own programs as errors" OFF)

# First, so that the toolkit found below is the one that the CUDA compiler belongs to.
if(INGOT_BUILD_EXAMPLES OR INGOT_BUILD_TESTS OR INGOT_BUILD_BENCHMARKS)
  include(cmake/development.cmake)
endif()

set(ingot_search REQUIRED)
include(cmake/ingot-toolkit.cmake)

add_library(ingot INTERFACE)
add_library(ingot::ingot ALIAS ingot)
target_include_directories(ingot INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_compile_features(ingot INTERFACE cxx_std_20)
target_link_libraries(ingot INTERFACE ingot::toolkit)
include(cmake/ingot-linalg.cmake)
include(cmake/ingot-fft.cmake)
include(cmake/ingot-collectives.cmake)
include(cmake/ingot-npz.cmake)

if(INGOT_INSTALL)
  include(cmake/install.cmake)
endif()
if(INGOT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(INGOT_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(INGOT_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
