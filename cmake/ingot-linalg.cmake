# Defines ingot::linalg, for ingot/linalg.hpp, if the toolkit has cuBLAS. The installed package runs this file too.

if(TARGET CUDA::cublas AND NOT TARGET ingot::linalg)
  # Global, so that a project that adds Ingot as a subdirectory sees it.
  add_library(ingot::linalg INTERFACE IMPORTED GLOBAL)
  target_link_libraries(ingot::linalg INTERFACE ingot::ingot CUDA::cublas)
  # Only the solvers need cuSOLVER, so matmul works in a toolkit that lacks it.
  if(TARGET CUDA::cusolver)
    target_link_libraries(ingot::linalg INTERFACE CUDA::cusolver)
  endif()
  # For products of host arrays. Set it to OFF to do without, or to another library with the CBLAS functions.
  find_library(INGOT_CBLAS_LIBRARY NAMES openblas cblas)
  if(INGOT_CBLAS_LIBRARY)
    target_link_libraries(ingot::linalg INTERFACE "${INGOT_CBLAS_LIBRARY}")
    target_compile_definitions(ingot::linalg INTERFACE INGOT_CBLAS)
  endif()
endif()
