// Ingot: arrays, views, expressions, reductions, random numbers, streams, guards, graphs and printing.
#pragma once

#include "core/config.hpp"  // First, for its message about C++20.

// Programs written against 0.1.0 may count on getting these three from here.
#include <algorithm>
#include <optional>
#include <unordered_map>

#include "array/join.hpp"
#include "array/print.hpp"
#include "array/transfer.hpp"
#include "array/while_loop.hpp"
#include "expr/correlate.hpp"
#include "expr/elementwise.hpp"
#include "expr/gather.hpp"
#include "expr/generators.hpp"
#include "expr/join.hpp"
#include "expr/math.hpp"
#include "expr/matrix.hpp"
#include "expr/overlay.hpp"
#include "expr/pad.hpp"
#include "expr/random.hpp"
#include "expr/rearrange.hpp"
#include "expr/reductions.hpp"
#include "runtime/graph.hpp"
#include "runtime/memory.hpp"
#include "runtime/report.hpp"
#include "runtime/stream.hpp"
