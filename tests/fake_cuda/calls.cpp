// Which calls Ingot makes of the runtime, in what order, and on which device and stream.
#include <nvtx3/nvToolsExt.h>

#include "fake_cuda.hpp"
#include "runtime/support.hpp"
#include "statement.hpp"

namespace test {
namespace {

using calls = std::vector<fake::call>;
using names = std::vector<std::string>;

calls only(calls all, const std::string& name) {
  std::erase_if(all, [&](const fake::call& c) { return c.name != name; });
  return all;
}

/// The calls that queue something or wait, as opposed to those that only ask or prepare.
names commands(const calls& all) {
  names found;
  for (const fake::call& c : all) {
    const bool on_stream = c.stream != nullptr && c.name != "cudaStreamIsCapturing";
    if (on_stream || c.name.ends_with("Synchronize")) found.push_back(c.name);
  }
  return found;
}

constexpr index_t many_blocks = 1 << 20;

thread_local names* profile = nullptr;

int attach_profiler(NvtxGetExportTableFunc_t tables) {
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  static_cast<const NvtxExportTableCallbacks*>(tables(NVTX_ETID_CALLBACKS))
      ->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size);
  static constexpr auto push = [](const char* name) {
    if (profile != nullptr) profile->emplace_back(name);
    return 0;
  };
  *reinterpret_cast<nvtxRangePushA_impl_fntype*>(table[NVTX_CBID_CORE_RangePushA]) = push;
  *reinterpret_cast<nvtxRangePop_impl_fntype*>(table[NVTX_CBID_CORE_RangePop]) = [] { return push("end"); };
  return 1;
}

// NVTX would set itself up on first use, which ThreadSanitizer takes for a race if that is on two threads at once.
[[maybe_unused]] const bool profiler_attached = []() noexcept {
  InitializeInjectionNvtx2_fnptr = attach_profiler;
  nvtxInitialize(nullptr);
  return true;
}();

}  // namespace

TEST_CASE("the double notices a race, a use after a free and a wait inside a capture") {
  const stream a;
  const stream b;
  void* stale = nullptr;
  {
    bytes x(size);
    stale = x.data();
    synchronize();
    cudaMemsetAsync(stale, 1, size, a.native());
    CHECK(fake::violations_of([&] { cudaMemsetAsync(stale, 2, size, b.native()); }) == names{"two streams race"});
    synchronize();
  }
  synchronize();
  CHECK(fake::violations_of([&] { cudaMemsetAsync(stale, 3, size, a.native()); }) ==
        names{"memory is used after it was freed"});
  CHECK(fake::violations_of([] { static_cast<void>(capture(cudaDeviceSynchronize)); }) ==
        names{"a wait for the device spoils a capture"});
}

TEST_CASE("with one stream in use, ordering costs no call") {
  const device_array<float, 1> values(many_blocks);
  device_array<float, 0> total;
  assign_sum(total, values);
  CHECK(commands(fake::calls_of([&] { assign_sum(total, values); })) == names{"cudaLaunchKernelExC"});
  CHECK(commands(fake::calls_of([&] { static_cast<void>(device_array<float, 1>(values)); })) ==
        names{"cudaMallocFromPoolAsync", "cudaMemcpyAsync", "cudaFreeAsync"});
}

TEST_CASE("a default stream that has been left stops costing events, and is still ordered when it comes back") {
  bytes x = filled(1);
  const bytes two = filled(2);
  const stream s;
  on(s, [&] {
    for (int k = 0; k < 300; ++k) x = two;
    CHECK(commands(fake::calls_of([&] { x = two; })) == names{"cudaMemcpyAsync"});
  });
  CHECK(holds(x, 2));
  CHECK(only(fake::calls_of([&] { on(s, [&] { x = two; }); }), "cudaEventRecord").size() == 1);
}

TEST_CASE("a second stream waits once, before its work") {
  const stream a;
  const stream b;
  const stream_guard use_a(a);
  const device_array<float, 1> values(16);
  device_array<float, 0> total;
  assign_sum(total, values);
  const stream_guard use_b(b);
  const calls made = fake::calls_of([&] {
    assign_sum(total, values);
    assign_sum(total, values);
  });
  CHECK(commands(made).front() == "cudaStreamWaitEvent");
  CHECK(only(made, "cudaLaunchKernelExC").size() == 2);
  for (const fake::call& c : made) CHECK((c.stream == nullptr || c.stream == b.native()));
  CHECK(only(fake::calls_of([&] { assign_sum(total, values); }), "cudaStreamWaitEvent").empty());
}

TEST_CASE("a statement runs on its operands' device and that device's stream, whichever device is current") {
  const device_guard second(1);
  const stream s;
  const stream_guard use(s);
  const device_array<float, 1> values(many_blocks);
  device_array<float, 0> total;
  const device_guard first(0);
  const calls launches = only(fake::calls_of([&] { assign_sum(total, values); }), "cudaLaunchKernelExC");
  REQUIRE(launches.size() == 1);
  CHECK(launches[0].device == 1);
  CHECK(launches[0].stream == s.native());
  CHECK(current_device() == 0);

  device_array<float, 0> elsewhere;
  CHECK_THROWS_AS(assign_sum(elsewhere, values), device_error);
}

TEST_CASE("each device has its own kernel facts and scratch memory") {
  for (const int device : {0, 1}) {
    const device_guard on(device);
    const device_array<float, 1> values(many_blocks);
    device_array<float, 0> total;
    const calls first = fake::calls_of([&] { assign_sum(total, values); });
    const calls again = fake::calls_of([&] { assign_sum(total, values); });
    for (const char* name : {"cudaFuncGetAttributes", "cudaMemsetAsync"}) {
      REQUIRE(only(first, name).size() == 1);
      CHECK(only(first, name)[0].device == device);
      CHECK(only(again, name).empty());
    }
  }
}

TEST_CASE("a reduction is captured with no warm-up, by capture and by the caller") {
  const device_array<float, 1> values(many_blocks);
  device_array<float, 0> total;
  graph recorded;
  const calls made = fake::calls_of([&] { recorded = capture([&] { assign_sum(total, values); }); });
  CHECK(only(made, "cudaLaunchKernelExC").at(0).stream == only(made, "cudaStreamBeginCapture").at(0).stream);
  CHECK(commands(fake::calls_of([&] { recorded.launch(); })) == names{"cudaGraphLaunch"});

  const raw_stream s;
  const stream_guard use(s);
  const int blocks = fake::alive().device_blocks;
  const raw_graph own(s, [&] { assign_sum(total, values); });
  CHECK(fake::alive().device_blocks == blocks);
}

TEST_CASE("peers that reach each other are granted access once") {
  const bytes x = filled(3);
  const calls made = fake::calls_of([&] { CHECK((holds(x.to(1), 3) && holds(x.to(1), 3))); });
  CHECK(only(made, "cudaMemPoolSetAccess").size() == 1);
  CHECK(only(made, "cudaMemcpyPeerAsync").at(0).device == 1);
}

TEST_CASE("a copy between peers that cannot reach each other asks for no access") {
  const fake::scoped_setup apart({.peers_reach_each_other = false});
  const bytes x = filled(3);
  CHECK(only(fake::calls_of([&] { CHECK(holds(x.to(1), 3)); }), "cudaMemPoolSetAccess").empty());
}

TEST_CASE("a borrowed stream brings its device, unless the driver is too old to tell") {
  const device_guard second(1);
  const raw_stream s;
  {
    const fake::scoped_setup older({.driver_version = 12040});
    CHECK(on(s, current_device) == 1);
  }
#if CUDART_VERSION >= 12080
  const device_guard first(0);
  CHECK(on(s, current_device) == 1);
#endif
}

TEST_CASE("streams that have come and gone are forgotten") {
  const bytes x = filled(1);
  bytes y(size);
  for (int round = 0; round < 1000; ++round) {
    const raw_stream borrowed;
    const stream owned;
    for (const bool own : {false, true}) {
      const auto use = own ? std::make_unique<stream_guard>(owned) : std::make_unique<stream_guard>(borrowed);
      copy_by_hand(y, x);
    }
    synchronize();
  }
  CHECK(fake::alive().streams < 100);
  CHECK(fake::alive().events < 200);
}

TEST_CASE("an application's pending error is left for it") {
  cudaEvent_t unused = nullptr;
  fake::with_failing_call(0, [&] { cudaEventCreate(&unused); });
  CHECK(holds(to_device(pinned_with(4)), 4));
  CHECK(cudaGetLastError() == cudaErrorUnknown);
}

TEST_CASE("an application's pending error outlasts the questions that Ingot asks") {
  const raw_stream s;
  bytes of_legacy_stream = filled(1);
  static_cast<void>(to_device(pinned_with(1)));
  void* unused = nullptr;
  REQUIRE(cudaHostAlloc(&unused, std::size_t{1} << 50, 0) == cudaErrorMemoryAllocation);
  static_cast<void>(pinned_with(2));  // Asks whether the copy from the spare block has finished.
  const raw_graph own(s, [&] { drop(of_legacy_stream); });
  CHECK(cudaGetLastError() == cudaErrorMemoryAllocation);
}

TEST_CASE("NVTX ranges name statements, copies and graphs") {
  const device_array<float, 1> values(16);
  device_array<float, 0> total;
  const graph nothing = capture([] {});
  names seen;
  profile = &seen;
  assign_sum(total, values);
  static_cast<void>(total.item());
  nothing.launch();
  profile = nullptr;
  REQUIRE(seen.size() == 6);
  CHECK(seen[0].starts_with("ingot statement"));
  CHECK(names(seen.begin() + 1, seen.end()) == names{"end", "ingot copy of 4 bytes", "end", "ingot graph", "end"});

  seen.clear();
  profile = &seen;
  {
    const label scope("advection");
  }
  profile = nullptr;
  CHECK(seen == names{"advection", "end"});
}

}  // namespace test
