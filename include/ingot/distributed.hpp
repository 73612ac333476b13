// Arrays whose rows are shared among ranks, for the same formulas as plain arrays. Link to ingot::mpi, ingot::nccl or
// both.
#pragma once

#include "ingot.hpp"  // First, for its message about C++20.

// The rest.
#include "distributed/array.hpp"
#include "distributed/fourier.hpp"
#include "distributed/iterate.hpp"
#include "distributed/npy.hpp"
#include "distributed/replicated.hpp"
#include "distributed/transposed.hpp"
#if __has_include(<mpi.h>)
#include "mpi.hpp"
#endif
#if __has_include(<nccl.h>)
#include "distributed/gpus.hpp"
#endif
