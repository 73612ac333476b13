// DLPack's fields, ownership and refusals, on tensors in host memory.
#include <catch2/matchers/catch_matchers_string.hpp>
#include <ingot/dlpack.hpp>
#include <numeric>

#include "support/arrays.hpp"

namespace test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// Another library's tensor: the last 8 of the floats 0 to 15, with null strides.
struct producer {
  producer() {
    std::iota(memory, memory + 16, 0.0F);
    managed.version = {1, 0};
    managed.manager_ctx = this;
    managed.deleter = [](DLManagedTensorVersioned* self) { ++static_cast<producer*>(self->manager_ctx)->deletions; };
    managed.dl_tensor = {memory, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, extents, nullptr, 32};
  }

  float memory[16]{};
  std::int64_t extents[2] = {8, 0};
  int deletions = 0;
  DLManagedTensorVersioned managed{};
};

template <class Error, class Damage>
std::string refusal(const Damage& damage) {
  producer other;
  damage(other.managed);
  std::string message = message_of<Error>([&] { return from_dlpack_host<float, 1>(&other.managed); });
  CHECK(other.deletions == 0);
  return message;
}

template <class T>
bool exports_as(DLDataTypeCode code, int bits) {
  DLManagedTensorVersioned* tensor = to_dlpack(host_array<T, 1>(1));
  const DLDataType type = tensor->dl_tensor.dtype;
  return from_dlpack_host<T, 1>(tensor).size() == 1 && type.code == code && type.bits == bits && type.lanes == 1;
}

TEST_CASE("a DLPack import honours byte_offset and null strides") {
  producer other;
  const auto v = from_dlpack_host<float, 1>(&other.managed);
  CHECK(v.data() == other.memory + 8);
  CHECK(values(v) == floats{8, 9, 10, 11, 12, 13, 14, 15});

  other.extents[0] = 2;
  other.extents[1] = 4;
  other.managed.dl_tensor.ndim = 2;
  other.managed.deleter = nullptr;
  CHECK(from_dlpack_host<float, 2>(&other.managed).strides() == shape{4, 1});
}

TEST_CASE("an unversioned tensor is imported with the same checks and ownership") {
  producer other;
  DLManagedTensor old{other.managed.dl_tensor, &other,
                      [](DLManagedTensor* self) { ++static_cast<producer*>(self->manager_ctx)->deletions; }};
  CHECK_THROWS_AS((from_dlpack_host<double, 1>(&old)), value_error);
  CHECK_THROWS_AS((from_dlpack<float, 1>(&old)), device_error);
  CHECK_THROWS_AS((from_dlpack_host<float, 1>(static_cast<DLManagedTensor*>(nullptr))), value_error);
  CHECK_THROWS_AS((from_dlpack_host<float, 1>(nullptr)), value_error);
  {
    const auto v = from_dlpack_host<const float, 1>(&old);
    CHECK(v.data() == other.memory + 8);
    CHECK(other.deletions == 0);
  }
  CHECK(other.deletions == 1);
}

TEST_CASE("an unversioned export keeps its array alive") {
  DLManagedTensor* tensor = to_dlpack_unversioned(transpose(counting<float>(2, 3)));
  CHECK(tensor->dl_tensor.strides[1] == 3);
  CHECK(values(from_dlpack_host<float, 2>(tensor)) == floats{0, 3, 1, 4, 2, 5});
}

TEST_CASE("a negative DLPack stride is understood, also as CuPy writes it") {
  for (std::int64_t stride : {std::int64_t{-1}, (std::int64_t{1} << 62) - 1}) {
    producer other;
    other.managed.dl_tensor.strides = &stride;
    const auto v = from_dlpack_host<float, 1>(&other.managed);
    CHECK(v.strides() == shape{-1});
    CHECK(values(v) == floats{8, 7, 6, 5, 4, 3, 2, 1});
  }
}

TEST_CASE("a DLPack deleter runs once, when the last view or expression is gone") {
  producer other;
  {
    const auto doubled = 2 * from_dlpack_host<float, 1>(&other.managed)(slice(1, 3));
    CHECK(doubled.size() == 2);
    CHECK(other.deletions == 0);
  }
  CHECK(other.deletions == 1);
}

TEST_CASE("a DLPack export has the view's strides and outlives its array") {
  DLManagedTensorVersioned* managed = nullptr;
  {
    auto a = counting<float>(3, 4);
    managed = to_dlpack(transpose(a(_, slice(_, _, -1))));
    CHECK(managed->dl_tensor.data == a.data() + 3);
  }
  const DLTensor& tensor = managed->dl_tensor;
  CHECK(managed->version.major == 1);
  CHECK(managed->flags == 0);
  CHECK(tensor.device.device_type == kDLCPU);
  CHECK(tensor.byte_offset == 0);
  REQUIRE(tensor.ndim == 2);
  CHECK(longs(tensor.shape, tensor.shape + 2) == longs{4, 3});
  CHECK(longs(tensor.strides, tensor.strides + 2) == longs{-1, 4});
  CHECK(from_dlpack_host<float, 2>(managed).at(3, 2) == 8);
}

TEST_CASE("const elements and DLPack's read-only flag map to each other") {
  const auto a = counting<float>(3);
  DLManagedTensorVersioned* tensor = to_dlpack(a);
  CHECK(tensor->flags == DLPACK_FLAG_BITMASK_READ_ONLY);
  CHECK_THAT(message_of<value_error>([&] { return from_dlpack_host<float, 1>(tensor); }),
             ContainsSubstring("read-only; ask for const elements"));
  CHECK(from_dlpack_host<const float, 1>(tensor).data() == a.data());
}

TEST_CASE("each element type has DLPack's code") {
  CHECK(exports_as<bool>(kDLBool, 8));
  CHECK(exports_as<std::int8_t>(kDLInt, 8));
  CHECK(exports_as<std::uint64_t>(kDLUInt, 64));
  CHECK(exports_as<half>(kDLFloat, 16));
  CHECK(exports_as<bfloat16>(kDLBfloat, 16));
  CHECK(exports_as<double>(kDLFloat, 64));
}

TEST_CASE("rank 0 and empty arrays pass through DLPack") {
  CHECK(from_dlpack_host<float, 0>(to_dlpack(host_array<float, 0>::from(7))).item() == 7);
  DLManagedTensorVersioned* empty = to_dlpack(counting<float>(2, 3)(slice(0, 0)));
  CHECK(empty->dl_tensor.data == nullptr);
  CHECK(from_dlpack_host<float, 2>(empty).shape() == shape{0, 3});
}

TEST_CASE("a DLPack tensor that is refused is described, and stays the caller's") {
  using managed = DLManagedTensorVersioned;
  CHECK_THAT(refusal<value_error>([](managed& m) { m.version = {2, 1}; }), ContainsSubstring("DLPack 2.1"));
  CHECK_THAT(refusal<value_error>([](managed& m) { m.dl_tensor.dtype = {kDLInt, 32, 1}; }),
             ContainsSubstring("holds int32, not float32"));
  CHECK_THAT(refusal<value_error>([](managed& m) { m.dl_tensor.dtype.lanes = 4; }), ContainsSubstring("float32x4"));
  CHECK_THAT(refusal<shape_error>([](managed& m) { m.dl_tensor.ndim = 2; }), ContainsSubstring("rank 2, not 1"));
  CHECK_THAT(refusal<shape_error>([](managed& m) { m.dl_tensor.shape[0] = -8; }), ContainsSubstring("negative"));
  CHECK_THAT(refusal<value_error>([](managed& m) { m.dl_tensor.shape = nullptr; }), ContainsSubstring("shape is null"));
  CHECK_THAT(refusal<value_error>([](managed& m) { m.dl_tensor.data = nullptr; }),
             ContainsSubstring("pointer is null"));
  CHECK_THAT(refusal<value_error>([](managed& m) { m.dl_tensor.byte_offset = 2; }), ContainsSubstring("not aligned"));
  CHECK_THAT(refusal<device_error>([](managed& m) { m.dl_tensor.device = {kDLCUDA, 1}; }),
             ContainsSubstring("on GPU 1; use from_dlpack"));
  CHECK_THAT(refusal<device_error>([](managed& m) { m.dl_tensor.device = {kDLROCM, 0}; }),
             ContainsSubstring("device type 10"));
  CHECK_THAT(message_of<value_error>([] { return from_dlpack_host<float, 1>(nullptr); }), ContainsSubstring("is null"));

  producer other;
  CHECK_THAT(message_of<device_error>([&] { return from_dlpack<float, 1>(&other.managed); }),
             ContainsSubstring("in host memory; use from_dlpack_host"));
}

}  // namespace
}  // namespace test
