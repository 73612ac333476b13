# Defines ingot::fft, for ingot/fft.hpp, if the toolkit has cuFFT. The installed package runs this file too.

if(TARGET CUDA::cufft AND NOT TARGET ingot::fft)
  # Global, so that a project that adds Ingot as a subdirectory sees it.
  add_library(ingot::fft INTERFACE IMPORTED GLOBAL)
  target_link_libraries(ingot::fft INTERFACE ingot::ingot CUDA::cufft)
endif()
