// The plain host code that the headers only declare. ingot.hpp includes it, unless prebuilt.hpp compiles it once.
#pragma once

#include "array/format.ipp"
#include "backend/host/launch.ipp"
#include "backend/host/plan.ipp"
#include "core/overlap.ipp"
#include "expr/age.ipp"
#include "expr/draw_counter.ipp"
#include "expr/tape.ipp"
#include "run/compiled.ipp"
#include "run/explanation.ipp"
#include "run/statement.ipp"
#include "runtime/buffer.ipp"
#include "runtime/cuda_error.ipp"
#include "runtime/device.ipp"
#include "runtime/graph.ipp"
#include "runtime/history.ipp"
#include "runtime/loop.ipp"
#include "runtime/memory.ipp"
#include "runtime/report.ipp"
#include "runtime/seats.ipp"
#include "runtime/stream.ipp"
#include "runtime/thread.ipp"
#include "runtime/writes.ipp"
#include "storage/buffer.ipp"
#include "storage/transfer.ipp"

#if defined(__CUDACC__) || defined(INGOT_DETAIL_PREBUILDING)
#include "backend/cuda/queue.ipp"
#endif
