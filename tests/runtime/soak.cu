// A seeded soak: 8 host threads on 32 streams mix statements, reductions with barriers, graphs, transfers, frees and
// failed allocations. It fails on a wrong value, a stall, or memory that grows.
//
// Usage: ingot_soak [seconds = 2] [seed = 1]
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <ingot/ingot.hpp>
#include <random>
#include <thread>

using namespace ingot;

namespace {

using vector = device_array<float, 1>;
using steady = std::chrono::steady_clock;

constexpr int thread_count = 8;
constexpr int stream_count = 32;
constexpr int epochs = 8;
constexpr index_t longest = 1 << 20;
constexpr auto stall = std::chrono::seconds(20);

[[noreturn]] void fail(const std::string& why) {
  std::fprintf(stderr, "soak: %s\n", why.c_str());
  std::_Exit(1);
}

struct shared_state {
  stream streams[stream_count];
  const vector one = vector::from(std::vector<float>(longest, 1));
  device_array<float, 1> wrong = vector::from(std::vector<float>(thread_count, 0));  // An element for each thread.
};

/// An array whose elements all have one known value. Lengths are powers of two and values small, so sums are exact.
struct slot {
  vector x;
  float value = 0;
  graph increment;  // Checks x / sum(x), then adds 1 to x. Empty until it is needed.
};

class worker {
 public:
  worker(shared_state& shared, int number, unsigned seed) : shared_(shared), number_(number), random_(seed) {}

  void run_until(steady::time_point end, std::atomic<long>& steps) {
    for (slot& s : slots_) renew(s);
    for (; steady::now() < end; ++steps) {
      const stream& lane = shared_.streams[below(stream_count)];
      if (const unsigned how = below(16); how > 1) {
        const stream_guard use(lane);
        step();
      } else {
        const stream_guard borrow(how == 0 ? lane.native() : cudaStreamPerThread);
        step();
      }
    }
    for (slot& s : slots_) {
      check_on_host(s);
      s = {};
    }
  }

 private:
  unsigned below(std::size_t limit) { return static_cast<unsigned>(random_() % limit); }

  void add(vector& to, const vector& from, float factor, float times_one) const {
    to = factor * from + times_one * shared_.one(slice(0, from.size()));
  }

  static void normalise(vector& to, const vector& from) { to = from / sum(from); }

  void renew(slot& s) {
    s = {};
    s.value = static_cast<float>(1 + below(4));
    const index_t length = longest >> below(16);
    auto staged = pinned<float>(length);
    std::fill_n(staged.data(), length, s.value);
    s.x = to_device(staged);
  }

  void check_on_host(const slot& s) const {
    const std::vector<float> all = to_vector(s.x);
    if (std::count(all.begin(), all.end(), s.value) != s.x.size())
      fail(detail::text("thread ", number_, ": an array of ", s.x.size(), " is not all ", s.value));
  }

  // Does not wait, so that the streams stay full.
  void check_on_device(const vector& x, float value) {
    assign(shared_.wrong(number_), shared_.wrong(number_) + sum(abs(x - value)));
  }

  void launch_graph(slot& s) {
    if (s.increment.native() == nullptr) {
      s.increment = capture([&] {
        vector share;
        normalise(share, s.x);
        check_on_device(share, 1 / static_cast<float>(share.size()));
        add(s.x, s.x, 1, 1);
      });
    }
    s.increment.launch();
    ++s.value;
  }

  void ask_too_much() const {
    try {
      const vector huge(index_t{1} << 42);
      fail("an allocation of 16 TiB succeeded");
    } catch (const out_of_memory&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  void step() {
    slot& s = slots_[below(std::size(slots_))];
    const unsigned choice = below(1000);
    if (choice < 50) {
      renew(s);
    } else if (s.value > 12 || choice < 200) {
      vector share;
      normalise(share, s.x);
      add(s.x, share, static_cast<float>(share.size()), 0);
      s.value = 1;
    } else if (choice < 400) {
      add(s.x, s.x, 1, 2);
      s.value += 2;
    } else if (choice < 450) {
      s = {vector(s.x), s.value, {}};
    } else if (choice < 650) {
      launch_graph(s);
    } else if (choice < 975) {
      check_on_device(s.x, s.value);
    } else if (choice < 998) {
      check_on_host(s);
    } else {
      choice == 998 ? ask_too_much() : trim_memory();
    }
  }

  shared_state& shared_;
  int number_;
  std::mt19937 random_;
  slot slots_[6];
};

/// Runs the workers for a while, and returns how many steps they took.
long run_epoch(shared_state& shared, double seconds, unsigned seed) {
  const auto end = steady::now() + std::chrono::duration_cast<steady::duration>(std::chrono::duration<double>(seconds));
  std::atomic<long> steps[thread_count] = {};
  std::atomic<bool> done[thread_count] = {};
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (int t = 0; t < thread_count; ++t) {
    threads.emplace_back([&, t] {
      try {
        worker(shared, t, seed * thread_count + static_cast<unsigned>(t)).run_until(end, steps[t]);
      } catch (const std::exception& failure) {
        fail(failure.what());
      }
      done[t] = true;
    });
  }
  long total = 0;
  for (int t = 0; t < thread_count; ++t) {
    while (!done[t]) {
      if (steady::now() > end + stall) fail(detail::text("thread ", t, " is stuck in step ", steps[t].load()));
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    total += steps[t];
  }
  return total;
}

/// In MiB, with nothing alive but the shared state.
struct footprint {
  long device, host;
};

footprint measure() {
  trim_memory();
  const memory_usage usage = memory_info();
  long pages = 0;
  long resident = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident;
  return {static_cast<long>((usage.total - usage.free) >> 20), resident * sysconf(_SC_PAGESIZE) >> 20};
}

}  // namespace

int main(int argc, char** argv) {
  if (device_count() == 0) return 77;
  const double seconds = argc > 1 ? std::stod(argv[1]) : 2;
  const auto seed = static_cast<unsigned>(argc > 2 ? std::stoi(argv[2]) : 1);

  shared_state shared;
  const std::size_t in_use = memory_info().in_use;
  footprint settled{};
  for (int epoch = 0; epoch < epochs; ++epoch) {
    const long steps = run_epoch(shared, seconds / epochs, seed * epochs + static_cast<unsigned>(epoch));
    const footprint now = measure();
    std::printf("epoch %d: %ld steps; %ld MiB on the device, %ld MiB on the host\n", epoch, steps, now.device,
                now.host);
    std::fflush(stdout);
    if (to_vector(shared.wrong) != std::vector<float>(thread_count, 0)) fail("a check on the device met a wrong value");
    if (memory_info().in_use != in_use) fail("arrays are still alive");
    // The first half lets the driver and the C library reach their working size.
    if (epoch < epochs / 2) settled = {std::max(settled.device, now.device), std::max(settled.host, now.host)};
    if (now.device > settled.device + 128 || now.host > settled.host + 128) fail("memory grows");
  }
  std::puts("No wrong value, no stall and no growth in memory.");
}
