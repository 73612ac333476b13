# The end of a file's name says where it runs: _test.cpp on the host and on the device, _host.cpp on the host only,
# and _device.cu on the device only. A directory that needs a program of its own brings a CMakeLists.txt.

ingot_find_or_fetch(Catch2 VERSION 3.4 TARGET Catch2::Catch2 CONDA catch2=3.6.0
                    URL https://github.com/catchorg/Catch2/archive/refs/tags/v3.6.0.tar.gz)
if(NOT Catch2_FOUND)
  list(APPEND CMAKE_MODULE_PATH "${catch2_SOURCE_DIR}/extras")
endif()
include(Catch)
include("${PROJECT_SOURCE_DIR}/cmake/integration.cmake")

# As ingot::prebuilt, under AddressSanitizer and UndefinedBehaviorSanitizer.
add_library(ingot_sanitized STATIC "${PROJECT_SOURCE_DIR}/cmake/ingot-prebuilt.cpp")
target_link_libraries(ingot_sanitized PUBLIC ingot::ingot)
target_compile_definitions(ingot_sanitized PUBLIC INGOT_PREBUILT)
set(sanitize -fsanitize=address,undefined -fno-sanitize-recover=all)
# Checks as calls, and none for bad pointers, which AddressSanitizer catches too, halve the time to compile.
# Traps spare each check a message, which would hold the long names of types, and be relocated as each case starts.
target_compile_options(ingot_sanitized PUBLIC ${sanitize} -fno-sanitize=null,vptr,pointer-overflow
                       -fsanitize-undefined-trap-on-error
                       $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
target_link_options(ingot_sanitized PUBLIC ${sanitize})
ingot_warnings(ingot_sanitized)

# ingot_add_catch_tests(<target> host|device <source>...)
# Builds a Catch2 program, and registers each of its cases with CTest, with any `test_properties`.
function(ingot_add_catch_tests target place)
  add_executable(${target} "${PROJECT_SOURCE_DIR}/tests/support/main.cpp" ${ARGN})
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${target} PRIVATE Catch2::Catch2)
  ingot_warnings(${target})
  if(place STREQUAL "host")
    target_link_libraries(${target} PRIVATE ingot_sanitized)
  else()
    target_link_libraries(${target} PRIVATE ingot::prebuilt)
    target_compile_definitions(${target} PRIVATE INGOT_DEVICE_TESTS)
  endif()
  # Discovery at build time would drop the space that ends the prefix.
  catch_discover_tests(${target} TEST_PREFIX "${place}: " DISCOVERY_MODE PRE_TEST PROPERTIES SKIP_RETURN_CODE 77 ${test_properties})
endfunction()

foreach(directory core runtime expr compile eval schedule run backend array algorithm interop stencil)
  file(GLOB_RECURSE both CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${directory}/*_test.cpp)
  file(GLOB_RECURSE host_only CONFIGURE_DEPENDS ${directory}/*_host.cpp)
  file(GLOB_RECURSE device_only CONFIGURE_DEPENDS ${directory}/*_device.cu)
  list(APPEND host_sources ${both} ${host_only})
  list(APPEND device_sources ${device_only})
  # A source file has one language for all the targets of a directory, so nvcc gets a wrapper.
  foreach(source IN LISTS both)
    file(CONFIGURE OUTPUT "device/${source}.cu" CONTENT "#include \"${source}\"\n")
    list(APPEND device_sources "${CMAKE_CURRENT_BINARY_DIR}/device/${source}.cu")
  endforeach()
endforeach()

option(INGOT_SKIP_ENGINE_KERNELS "Only check the engine's device tests for errors, which takes a quarter of the time" OFF)
if(INGOT_BUILD_DEVICE_TESTS AND INGOT_SKIP_ENGINE_KERNELS)
  set(engine "/device/(expr|eval|schedule|run|backend|array)/[^/]*$")
  set(checked_sources ${device_sources})
  list(FILTER checked_sources INCLUDE REGEX "${engine}")
  list(FILTER device_sources EXCLUDE REGEX "${engine}")
  add_library(ingot_checked_tests OBJECT ${checked_sources})
  set_target_properties(ingot_checked_tests PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES 90-virtual)
  target_compile_options(ingot_checked_tests PRIVATE -fdevice-syntax-only)
  target_compile_definitions(ingot_checked_tests PRIVATE INGOT_DEVICE_TESTS)
  target_include_directories(ingot_checked_tests PRIVATE .)
  target_link_libraries(ingot_checked_tests PRIVATE Catch2::Catch2 ingot::prebuilt)
  ingot_warnings(ingot_checked_tests)
endif()
if(INGOT_BUILD_DEVICE_TESTS)
  ingot_add_catch_tests(ingot_device_tests device ${device_sources})
endif()
ingot_add_catch_tests(ingot_host_tests host ${host_sources})
target_precompile_headers(ingot_host_tests PRIVATE
  <catch2/catch_template_test_macros.hpp> <catch2/catch_test_macros.hpp> <ingot/ingot.hpp>)

file(GLOB projects CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(project IN LISTS projects)
  cmake_path(GET project PARENT_PATH directory)
  add_subdirectory("${directory}")
endforeach()
