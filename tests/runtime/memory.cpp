// The pool, running out of memory, and the caller's own allocator.
#include <cuda/stream_ref>

#include "support.hpp"

namespace test {
namespace {

constexpr std::size_t far_too_much = std::size_t{1} << 44;

/// Takes from a pool of its own, up to a limit.
class limited_resource : public memory_resource {
 public:
  explicit limited_resource(std::size_t limit) : limit_(limit) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, 0};
    must(cudaMemPoolCreate(&pool_, &properties));
  }
  ~limited_resource() override { cudaMemPoolDestroy(pool_); }

  void* allocate(std::size_t count, cudaStream_t s) override {
    if (held + count > limit_) throw std::bad_alloc();
    void* memory = nullptr;
    must(cudaMallocFromPoolAsync(&memory, count, pool_, s));
    held += count;
    return memory;
  }

  void deallocate(void* memory, std::size_t count, cudaStream_t s) override {
    must(cudaFreeAsync(memory, s));
    held -= count;
  }

  std::size_t held = 0;

 private:
  std::size_t limit_;
  cudaMemPool_t pool_ = nullptr;
};

/// A `cuda::mr` resource as CCCL 3.0 and earlier spell it.
struct async_named {
  std::shared_ptr<limited_resource> source;

  void* allocate_async(std::size_t count, std::size_t, cuda::stream_ref s) const {
    return source->allocate(count, s.get());
  }
  void deallocate_async(void* memory, std::size_t count, std::size_t, cuda::stream_ref s) const {
    source->deallocate(memory, count, s.get());
  }
};

/// And as later versions do.
struct stream_first {
  std::shared_ptr<limited_resource> source;

  void* allocate(cuda::stream_ref s, std::size_t count, std::size_t) const { return source->allocate(count, s.get()); }
  void deallocate(cuda::stream_ref s, void* memory, std::size_t count, std::size_t) const {
    source->deallocate(memory, count, s.get());
  }
};

}  // namespace

TEST_CASE("freed memory stays in the pool until it is trimmed") {
  trim_memory();
  const memory_usage before = memory_info();
  CHECK(before.free <= before.total);
  {
    const bytes x(size);
    CHECK(memory_info().in_use == before.in_use + size);
  }
  synchronize();
  CHECK(memory_info().in_use == before.in_use);
  CHECK(memory_info().pooled >= size);
  trim_memory();
  CHECK(memory_info().pooled == before.pooled);
}

TEST_CASE("running out of memory names the amounts, and the program can go on") {
  const bytes x = filled(1);
  CHECK_THAT(
      message_of<out_of_memory>([] { const bytes huge(far_too_much); }),
      ContainsSubstring(std::to_string(far_too_much)) && ContainsSubstring("free") && ContainsSubstring("pooled"));
  CHECK(cudaGetLastError() == cudaSuccess);
  CHECK(holds(bytes(x), 1));

  bytes y = filled(0);
  capture([&] {
    CHECK_THROWS_AS(bytes(far_too_much), out_of_memory);
    y = x;
  }).launch();
  CHECK(holds(y, 1));
}

TEST_CASE("pinned memory is used again once no copy needs it") {
  const void* first = nullptr;
  {
    const auto h = pinned_with(1, 3 * size);
    first = h.data();
    CHECK(holds(to_device(h), 1));
  }
  CHECK(pinned<std::uint8_t>(3 * size).data() == first);
}

TEST_CASE("a memory resource serves later arrays, and gets back only its own") {
  bytes earlier = filled(1);
  const auto resource = std::make_shared<limited_resource>(size);
  CHECK(set_memory_resource(0, resource) == nullptr);
  bytes x = earlier;
  CHECK_THROWS_AS(bytes(size), out_of_memory);
  drop(earlier);
  CHECK(resource->held == size);

  CHECK(set_memory_resource(0, nullptr) == resource);
  bytes seen(size);
  on(stream(), [&] { delay(), seen = x; });
  drop(x);
  CHECK(resource->held == 0);
  CHECK(holds(seen, 1));
  synchronize();
}

TEST_CASE("a cuda::mr resource serves arrays, and is kept while one of them lives") {
  const auto source = std::make_shared<limited_resource>(size);
  SECTION("with async in its names") { set_memory_resource(0, async_named{source}); }
  SECTION("with the stream first") { set_memory_resource(0, stream_first{source}); }
  bytes x = filled(3);
  CHECK(source->held == size);
  CHECK_THROWS_AS(bytes(size), out_of_memory);
  set_memory_resource(0, nullptr);
  CHECK(holds(x, 3));
  CHECK(source.use_count() == 2);
  drop(x);
  synchronize();
  CHECK(source->held == 0);
  CHECK(source.use_count() == 1);
}

}  // namespace test
