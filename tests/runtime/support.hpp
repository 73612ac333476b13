// Work and delays for the tests of streams, made of copies and fills so that they need no kernel.
#pragma once

#include <algorithm>
#include <atomic>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <chrono>
#include <thread>

#include "support/arrays.hpp"

namespace test {

using Catch::Matchers::ContainsSubstring;
using bytes = device_array<std::uint8_t, 1>;

#ifdef INGOT_FAKE_CUDA
inline constexpr index_t size = 256;
#else
inline constexpr index_t size = 1 << 24;
#endif

inline void must(cudaError_t status) { detail::check(status, "test"); }

/// These two stand for the caller's own kernels.
inline void fill(const device_view<std::uint8_t, 1>& x, int value) {
  const device_guard on(x.device());
  must(cudaMemsetAsync(x.data(), value, static_cast<std::size_t>(x.size()), current_stream()));
}
inline void copy_by_hand(bytes& to, const bytes& from) {
  must(cudaMemcpyAsync(to.data(), from.data(), size, cudaMemcpyDefault, current_stream()));
}

inline bytes filled(int value, index_t count = size) {
  bytes x(count);
  fill(x, value);
  return x;
}

inline host_array<std::uint8_t, 1> pinned_with(int value, index_t count = size) {
  auto x = pinned<std::uint8_t>(count);
  std::fill_n(x.data(), count, value);
  return x;
}

template <class X>
bool holds(const X& x, int value) {
  const std::vector<std::uint8_t> all = to_vector(x);
  return all == std::vector<std::uint8_t>(all.size(), static_cast<std::uint8_t>(value));
}

template <class X>
void drop(X& x) {
  x = X();
}

/// Keeps the current stream busy for long enough that work which fails to wait for it gets ahead.
inline void delay() {
  const auto pause = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(20)); };
  must(cudaLaunchHostFunc(current_stream(), pause, nullptr));
}

/// Stops the current stream until the scope ends. It gives way after a while, so that a wrong wait is no deadlock.
class roadblock {
 public:
  roadblock() : stream_(current_stream()) { must(cudaLaunchHostFunc(stream_, hold, this)); }
  ~roadblock() {
    lifted_ = true;
    stream_.synchronize();
  }
  roadblock(const roadblock&) = delete;
  roadblock& operator=(const roadblock&) = delete;

  bool stands() const { return !lifted_; }

 private:
  static void hold(void* self) {
    std::atomic<bool>& lifted = static_cast<roadblock*>(self)->lifted_;
    for (int ms = 0; ms < 2000 && !lifted; ++ms) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    lifted = true;
  }

  stream_view stream_;
  std::atomic<bool> lifted_ = false;
};

/// The caller's own stream. Like any from `cudaStreamCreate`, it is a blocking one.
class raw_stream {
 public:
  raw_stream() { must(cudaStreamCreateWithFlags(&stream_, cudaStreamDefault)); }
  ~raw_stream() { cudaStreamDestroy(stream_); }
  raw_stream(const raw_stream&) = delete;
  raw_stream& operator=(const raw_stream&) = delete;

  operator cudaStream_t() const { return stream_; }

 private:
  cudaStream_t stream_ = nullptr;
};

/// The caller's own capture, in CUDA's strictest mode.
class raw_graph {
 public:
  template <class Statements>
  raw_graph(cudaStream_t s, const Statements& statements) : stream_(s) {
    must(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
    statements();
    must(cudaStreamEndCapture(s, &nodes_));
    must(cudaGraphInstantiateWithFlags(&executable_, nodes_, 0));
  }
  ~raw_graph() {
    cudaGraphExecDestroy(executable_);
    cudaGraphDestroy(nodes_);
  }
  raw_graph(const raw_graph&) = delete;
  raw_graph& operator=(const raw_graph&) = delete;

  void launch() const { must(cudaGraphLaunch(executable_, stream_)); }

 private:
  cudaStream_t stream_;
  cudaGraph_t nodes_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
};

/// Makes `later` follow what `earlier` has so far. In a capture, that is a fork or a join.
inline void follow(cudaStream_t later, cudaStream_t earlier) {
  event mark;
  mark.record(earlier);
  mark.wait(later);
}

/// Runs an action with a stream current.
template <class Stream, class Action>
auto on(const Stream& s, const Action& action) {
  const stream_guard use(s);
  return action();
}

}  // namespace test
