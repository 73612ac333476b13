# DLPack's own CMake package has a wrong version and a fixed prefix, so only its header is looked for.
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h)
if(NOT DLPACK_INCLUDE_DIR AND INGOT_MICROMAMBA)
  ingot_conda_install("${PROJECT_BINARY_DIR}/_deps/dlpack-conda" dlpack=1.3)
  find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED NO_DEFAULT_PATH
            PATHS "${PROJECT_BINARY_DIR}/_deps/dlpack-conda/include")
elseif(NOT DLPACK_INCLUDE_DIR)
  include(FetchContent)
  FetchContent_Declare(dlpack URL https://github.com/dmlc/dlpack/archive/refs/tags/v1.3.tar.gz SOURCE_SUBDIR include)
  FetchContent_MakeAvailable(dlpack)
  find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED NO_DEFAULT_PATH PATHS "${dlpack_SOURCE_DIR}/include")
endif()
file(WRITE "${PROJECT_BINARY_DIR}/dlpack.includes" "${DLPACK_INCLUDE_DIR}\n") # For .ci/lint.

foreach(target ingot_host_tests ingot_device_tests)
  if(TARGET ${target})
    target_include_directories(${target} SYSTEM PRIVATE "${DLPACK_INCLUDE_DIR}")
  endif()
endforeach()
target_compile_definitions(ingot_host_tests PRIVATE CCCL_ENABLE_ASSERTIONS) # For the preconditions of mdspan.

# These launch no kernel, so the host compiler builds them, for the test double and for real GPUs.
add_executable(ingot_dlpack_double_tests dlpack_lifetimes.cpp)
target_compile_definitions(ingot_dlpack_double_tests PRIVATE INGOT_FAKE_CUDA)
target_include_directories(ingot_dlpack_double_tests SYSTEM PRIVATE "${DLPACK_INCLUDE_DIR}")
target_link_libraries(ingot_dlpack_double_tests PRIVATE ingot_fake_cuda Catch2::Catch2WithMain ${CMAKE_DL_LIBS})
ingot_warnings(ingot_dlpack_double_tests)
catch_discover_tests(ingot_dlpack_double_tests TEST_PREFIX "fake CUDA: " DISCOVERY_MODE PRE_TEST)
if(TARGET ingot_device_tests)
  target_sources(ingot_device_tests PRIVATE dlpack_lifetimes.cpp)
endif()

add_executable(ingot_npy_copy EXCLUDE_FROM_ALL npy_copy.cpp)
add_executable(ingot_npy_memory EXCLUDE_FROM_ALL npy_memory.cpp)
add_library(ingot_bridge MODULE EXCLUDE_FROM_ALL bridge.cu)
target_include_directories(ingot_bridge SYSTEM PRIVATE "${DLPACK_INCLUDE_DIR}")
foreach(target ingot_npy_copy ingot_npy_memory ingot_bridge)
  target_link_libraries(${target} PRIVATE ingot::prebuilt)
  ingot_warnings(${target})
  add_dependencies(ingot_integration ${target})
endforeach()

set(python "${CMAKE_COMMAND}" -E env "INGOT_NPY_COPY=$<TARGET_FILE:ingot_npy_copy>"
           "INGOT_BRIDGE=$<TARGET_FILE:ingot_bridge>" python3 -B)
ingot_add_integration_test("interop: NumPy" ${python} "${CMAKE_CURRENT_SOURCE_DIR}/numpy_test.py")
if(TARGET ingot::npz)
  target_sources(ingot_host_tests PRIVATE npz.cpp)
  target_link_libraries(ingot_host_tests PRIVATE ingot::npz)
  add_executable(ingot_npz_copy EXCLUDE_FROM_ALL npz_copy.cpp)
  target_link_libraries(ingot_npz_copy PRIVATE ingot::npz)
  ingot_warnings(ingot_npz_copy)
  add_dependencies(ingot_integration ingot_npz_copy)
  ingot_add_integration_test("interop: NumPy's archives" "${CMAKE_COMMAND}" -E env
                             "INGOT_NPZ_COPY=$<TARGET_FILE:ingot_npz_copy>" python3 -B
                             "${CMAKE_CURRENT_SOURCE_DIR}/npz_test.py")
endif()
ingot_add_integration_test("interop: PyTorch and CuPy" ${python} "${CMAKE_CURRENT_SOURCE_DIR}/frameworks_test.py")
ingot_add_integration_test("interop: JAX" ${python} "${CMAKE_CURRENT_SOURCE_DIR}/jax_test.py")
ingot_add_integration_test("interop: .npy files pass through 8 MiB" ingot_npy_memory)
ingot_add_integration_test("interop: the .npy header parser survives fuzzing"
                           bash "${CMAKE_CURRENT_SOURCE_DIR}/fuzz/run.sh" 10)
