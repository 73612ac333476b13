// The start of each generated source: what its statements call, and the C functions through which trials.py runs them.
#pragma once

#include <cstring>
#include <ingot/ingot.hpp>
#include <ingot/schedule/launch_plan.hpp>
#include <thread>

using namespace ingot;

#ifdef __CUDACC__
device_array<std::uint8_t, 1> owned[64];
#else
host_array<std::uint8_t, 1> owned[64];
#endif

struct latest {
  template <class T>
  INGOT_FN T operator()(T a, T b) const {
    return b != 0 ? b : a;
  }
};

struct floored {
  double floor;
  template <class T>
  INGOT_FN double operator()(double s, T x) const {
    return s + x < floor ? floor : s + x;
  }
};

slice part(index_t first, index_t sign, index_t count, index_t step) {
  const index_t end = first + count * step;
  if (sign > 0 || count == 0) return slice(first, end, step);
  return first == 0 ? slice(end - 1, _, -step) : slice(end - 1, first - 1, -step);
}

// Hands a statement its views and parameters out of `numbers`, and counts its repeats.
struct call {
  const index_t* numbers;
  int repeats, done = 0;
  bool timed = true;
  std::string plan;
  template <class T, int N>
  auto view() {
    const index_t owner = *numbers++;
    T* data = reinterpret_cast<T*>(*numbers++);
    shape<N> extents, strides;
    for (int a = 0; a < N; ++a) extents[a] = *numbers++;
    for (int a = 0; a < N; ++a) strides[a] = *numbers++;
#ifdef __CUDACC__
    auto made = wrap_device(data, extents, strides);
#else
    auto made = wrap_host(data, extents, strides);
#endif
    // No public call makes a view of an array with any strides and another type.
    if (owner >= 0) detail::internals::ref(made).owner = detail::internals::ref(owned[owner]).owner;
    return made;
  }
  // What `explain` says, and the styles that it has no words for.
  template <class To, class... E>
  void explain(To to, E&&... e) {
    detail::dry_run dry;
    to.take(&dry, std::forward<E>(e)...);
    plan = dry.told.str();
#ifdef __CUDACC__
    for (const detail::launch_plan& p : dry.plans) {
      const std::pair<bool, const char*> styles[] = {{p.aligning_operand >= 0, "peeled"},
                                                     {p.transposing, "turned"},
                                                     {p.abreast, "abreast"},
                                                     {p.tiles.deep, "bricks"},
                                                     {p.interleaved > 1, "interleaved"},
                                                     {p.components, "components"},
                                                     {p.team.helper_bits > 0, "helpers"},
                                                     {p.kernel == detail::inner_vectorised_persistent, "persistent"}};
      for (auto [has, name] : styles)
        if (has) plan += std::string("[") + name + "]";
    }
#endif
  }
  template <class T, class E>
  void expect() {
    if (!std::is_same_v<T, typename E::value_type>) throw std::logic_error("the element type is not NumPy's");
  }
#ifdef __CUDACC__
  static inline cudaEvent_t marks[8];
  bool next() {
    if (!marks[done] && timed) cudaEventCreate(&marks[done]);
    if (timed) cudaEventRecord(marks[done], current_stream());
    return done++ < repeats;
  }
  float finish() {
    synchronize();
    float least = 1e9, ms;
    for (int k = 0; k < repeats && timed; ++k)
      cudaEventElapsedTime(&ms, marks[k], marks[k + 1]), least = ms < least ? ms : least;
    return least;
  }
#else
  bool next() { return done++ < repeats; }
  float finish() { return 0; }
#endif
};

enum way { plain, on_stream, on_thread, in_graph, in_loop, in_graph_twice, in_loop_twice };
#ifdef __CUDACC__
__global__ void count_down(int* left, bool* flag) { *flag = --*left > 0; }
#endif

void take_way(void (*body)(call&), call& c, int how) {
#ifdef __CUDACC__
  c.timed = how == plain;
  if (how == on_stream) {
    stream own;
    stream_guard use(own);
    return body(c);
  }
  const int rounds = how >= in_graph_twice ? 2 : 1;
  if (how == in_graph || how == in_graph_twice) {
    const graph recorded = capture([&] { body(c); });
    for (int k = 0; k < rounds; ++k) recorded.launch();
    return;
  }
  if (how == in_loop || how == in_loop_twice) {
    auto flag = device_array<bool, 0>::from(true);
    auto left = device_array<int, 0>::from(rounds);
    const auto round = [&] {
      body(c);
      count_down<<<1, 1, 0, current_stream()>>>(left.data(), flag.data());
    };
    return capture([&] { while_loop(flag, round); }).launch();
  }
#endif
  if (how != on_thread) return body(c);
  std::exception_ptr thrown;
  std::thread([&] {
    try {
      body(c);
    } catch (...) {
      thrown = std::current_exception();
    }
  }).join();
  if (thrown) std::rethrow_exception(thrown);
}

// Returns milliseconds, -1 for a value_error, or -2 for any other error.
float guarded(void (*body)(call&), const index_t* numbers, int repeats, int how, char* text) {
  try {
    call c{numbers, repeats};
#ifdef __CUDACC__
    synchronize();
    const std::size_t held = memory_info().in_use;
#endif
    take_way(body, c, how);
    std::strncpy(text, c.plan.c_str(), 4000);
    const float ms = c.finish();
#ifdef __CUDACC__
    if (memory_info().in_use != held) throw std::logic_error("memory is still in use");
#endif
    return ms;
  } catch (const std::exception& e) {
    std::strncpy(text, e.what(), 4000);
    return dynamic_cast<const value_error*>(&e) ? -1 : -2;
  }
}

#define STATEMENT(K)                                                                                        \
  void body##K(call& c);                                                                                    \
  extern "C" float run##K(const index_t* n, int r, int w, char* t) { return guarded(body##K, n, r, w, t); } \
  void body##K(call& c)

extern "C" void* own(int k, size_t bytes) { return (owned[k] = std::decay_t<decltype(*owned)>(index_t(bytes))).data(); }
#ifdef __CUDACC__
extern "C" void* obtain(size_t bytes) {
  void* p = nullptr;
  cudaMalloc(&p, bytes);
  return p;
}
extern "C" void release(void* p) {
  cudaFree(p);
  trim_memory();
}
extern "C" void transfer(void* to, void* from, size_t bytes) { cudaMemcpy(to, from, bytes, cudaMemcpyDefault); }
#else
extern "C" void* obtain(size_t bytes) { return aligned_alloc(256, bytes); }
extern "C" void release(void* p) { free(p); }
extern "C" void transfer(void* to, void* from, size_t bytes) { std::memcpy(to, from, bytes); }
#endif
