// Ingot: arrays, views, expressions, reductions, random numbers, streams, guards, graphs and printing.
#pragma once

#include "core/config.hpp"  // First, for its message about C++20.

// The rest of the library.
#include "array/interpolate.hpp"
#include "array/join.hpp"
#include "array/member.hpp"
#include "array/print.hpp"
#include "array/subscript.hpp"
#include "array/transfer.hpp"
#include "array/while_loop.hpp"
#include "array/whole.hpp"
#include "expr/contraction.hpp"
#include "expr/correlate.hpp"
#include "expr/einsum.hpp"
#include "expr/elementwise.hpp"
#include "expr/gather.hpp"
#include "expr/generators.hpp"
#include "expr/gradient.hpp"
#include "expr/grids.hpp"
#include "expr/join.hpp"
#include "expr/math.hpp"
#include "expr/matrix.hpp"
#include "expr/mistakes.hpp"
#include "expr/overlay.hpp"
#include "expr/pad.hpp"
#include "expr/pick.hpp"
#include "expr/random.hpp"
#include "expr/rearrange.hpp"
#include "expr/reductions.hpp"
#include "expr/scans.hpp"
#include "expr/special.hpp"
#include "expr/statistics.hpp"
#include "linalg/tridiagonal.hpp"
#include "runtime/graph.hpp"
#include "runtime/label.hpp"
#include "runtime/memory.hpp"
#include "runtime/report.hpp"
#include "runtime/stream.hpp"

// nvcc reads a file once more for each architecture, and needs no host code then.
#if !defined(INGOT_PREBUILT) && !defined(__CUDA_ARCH__)
#include "bodies.ipp"
#endif
