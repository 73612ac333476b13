# Defines ingot::toolkit, what Ingot needs from the CUDA toolkit. The installed package runs this file too, because
# the answers depend on the consumer's toolkit and CMake.

# The includer sets ingot_search to REQUIRED, QUIET or nothing. If something is missing, ingot_missing says what.
unset(ingot_missing)
find_package(CUDAToolkit 12.4 ${ingot_search})
if(NOT CUDAToolkit_FOUND)
  set(ingot_missing "Ingot needs a CUDA toolkit, 12.4 or later; put its nvcc on the path, or set CUDAToolkit_ROOT")
  return()
endif()
if(NOT TARGET CCCL::CCCL)
  # An unguided search can find the CCCL of another toolkit.
  find_package(CCCL CONFIG ${ingot_search} NO_DEFAULT_PATH
               PATHS "${CUDAToolkit_TARGET_DIR}/lib/cmake" "${CUDAToolkit_LIBRARY_DIR}/cmake")
  if(NOT CCCL_FOUND)
    set(ingot_missing "Ingot needs CCCL, which the CUDA toolkit at ${CUDAToolkit_BIN_DIR} lacks")
    return()
  endif()
endif()

if(NOT TARGET ingot::toolkit)
  add_library(ingot::toolkit INTERFACE IMPORTED)
  target_compile_options(ingot::toolkit INTERFACE "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--extended-lambda>")
  if(CMAKE_VERSION VERSION_LESS 3.25.2) # These reject cuda_std_20 for nvcc.
    target_compile_options(ingot::toolkit INTERFACE "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-std=c++20>")
  else()
    target_compile_features(ingot::toolkit INTERFACE cuda_std_20)
  endif()

  # The runtime is the one that the consuming target chose, so that it never links both.
  target_link_libraries(ingot::toolkit INTERFACE
    CCCL::CCCL
    "$<IF:$<STREQUAL:$<UPPER_CASE:$<TARGET_PROPERTY:CUDA_RUNTIME_LIBRARY>>,SHARED>,CUDA::cudart,CUDA::cudart_static>")
endif()
