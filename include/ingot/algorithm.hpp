// Scans, sorting, selection, compaction, scatter, statistics and sampling. They take expressions, and run at once on
// the current stream.
#pragma once

#include "core/config.hpp"  // First, for its message about C++20.

#include "algorithm/covariance.hpp"
#include "algorithm/histogram.hpp"
#include "algorithm/quantile.hpp"
#include "algorithm/sampling.hpp"
#include "algorithm/scan.hpp"
#include "algorithm/scatter.hpp"
#include "algorithm/select.hpp"
#include "algorithm/sets.hpp"
#include "algorithm/sort.hpp"
#include "algorithm/topk.hpp"
#include "ingot.hpp"
