// Compiles the plain host code that files built with INGOT_PREBUILT only declare. One C++ or CUDA file of each program
// or shared library includes this, before any other of Ingot's headers. The CMake target ingot::prebuilt does it all.
#pragma once

#ifdef INGOT_ABI
#error "Ingot: include ingot/prebuilt.hpp first, best in a file of its own"
#endif

#define INGOT_DETAIL_PREBUILDING
#include "core/config.hpp"  // First, for its message about C++20.

#ifndef __CUDA_ARCH__
#include "bodies.ipp"
#endif
