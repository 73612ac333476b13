// Memory that crosses by DLPack outlives the work that either side has queued on it.
#include <ingot/dlpack.hpp>
#include <optional>

#include "runtime/support.hpp"

namespace test {
namespace {

/// Another library's tensor of ones. Its deleter puts the memory to a new use at once, on a stream of its own.
class lender {
 public:
  explicit lender(DLDeviceType place) : on_host_(place != kDLCUDA) {
    void* memory = on_host_ ? near_.data() : far_.data();
    synchronize();
    managed_.version = {1, 0};
    managed_.manager_ctx = this;
    managed_.deleter = [](DLManagedTensorVersioned* self) { static_cast<lender*>(self->manager_ctx)->reuse(); };
    managed_.dl_tensor = {memory, {place, 0}, 1, {kDLUInt, 8, 1}, &extent_, nullptr, 0};
  }

  DLManagedTensorVersioned* tensor() { return &managed_; }
  int deletions = 0;

 private:
  void reuse() {
    ++deletions;
    if (on_host_) {
      std::memset(managed_.dl_tensor.data, 0, size);
    } else {
      must(cudaMemsetAsync(managed_.dl_tensor.data, 0, size, own_.native()));
      must(cudaStreamSynchronize(own_.native()));
    }
  }

  bool on_host_;
  host_array<std::uint8_t, 1> near_ = pinned_with(1);
  bytes far_ = filled(1);
  stream own_;
  std::int64_t extent_ = size;
  DLManagedTensorVersioned managed_{};
};

TEST_CASE("an imported tensor's deleter runs after the work on it") {
  for (const DLDeviceType place : {kDLCUDA, kDLCUDAHost, kDLCPU}) {
    lender other(place);
    bytes y = filled(0);
    const stream s;
    const stream_guard use(s);
    delay();
    if (place == kDLCUDA) {
      copy(y, from_dlpack<std::uint8_t, 1>(other.tensor()));
    } else {
      copy(y, from_dlpack_host<std::uint8_t, 1>(other.tensor()));
    }
    CHECK(holds(y, 1));
    CHECK(other.deletions == 1);
  }
}

TEST_CASE("a deleter runs at once if the work is over, and never while it is queued on another stream") {
  lender idle(kDLCUDA);
  CHECK(holds(from_dlpack<std::uint8_t, 1>(idle.tensor()), 1));
  CHECK(idle.deletions == 1);

  lender busy(kDLCUDA);
  const stream s;
  const stream unrelated;
  {
    const stream_guard use(s);
    const roadblock block;
    fill(from_dlpack<std::uint8_t, 1>(busy.tensor()), 2);
    unrelated.synchronize();
    CHECK(busy.deletions == 0);
    CHECK(block.stands());
  }
  CHECK(busy.deletions == 1);
}

TEST_CASE("exported memory is neither reused nor overwritten under the consumer's queued work") {
  enum class consumer_is { legacy, own, destroyed, untold };
  for (const consumer_is kind : {consumer_is::legacy, consumer_is::own, consumer_is::destroyed, consumer_is::untold}) {
    for (const bool array_lives : {false, true}) {
      CAPTURE(kind, array_lives);
      const stream s;
      const stream_guard use(s);
      bytes seen = filled(0);
      std::uint8_t* const into = seen.data();
      bytes a = filled(1);
      synchronize();
      std::optional<stream> own(std::in_place);
      cudaStream_t consumer = kind == consumer_is::legacy ? cudaStreamLegacy : own->native();
      auto* const no_ordering = reinterpret_cast<cudaStream_t>(-1);
      DLManagedTensorVersioned* tensor = to_dlpack(a, kind == consumer_is::untold ? no_ordering : consumer);
      if (!array_lives) drop(a);
      on(consumer, delay);
      must(cudaMemcpyAsync(into, tensor->dl_tensor.data, size, cudaMemcpyDefault, consumer));
      if (kind == consumer_is::destroyed) own.reset();
      tensor->deleter(tensor);
      if (!array_lives) {
        s.synchronize();
        a = bytes(size);
      }
      fill(a, 7);
      s.synchronize();
      synchronize();
      CHECK(holds(seen, 1));
    }
  }
}

TEST_CASE("a deleter that runs inside the caller's capture does not spoil it, and the memory comes back afterwards") {
  const raw_stream s;
  const std::size_t before = memory_info().in_use;
  DLManagedTensorVersioned* tensor = to_dlpack(filled(1), s);
  const raw_graph recorded(s, [&] { tensor->deleter(tensor); });
  CHECK(memory_info().in_use > before);
  synchronize();
  CHECK(memory_info().in_use == before);
}

}  // namespace
}  // namespace test
