// Floats as integers in the same order, since NCCL's own minimum and maximum drop a NaN.
#pragma once

#include "../core/dtype.hpp"
#include "../runtime/submission.hpp"
#include "../storage/transfer.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A NaN becomes the least key for a minimum, and the greatest for a maximum.
enum class recoding { to_min_keys, to_max_keys, from_keys };

template <class T>
struct float_keys {
  using bits = signed_of_size<sizeof(T)>;
  using key = std::conditional_t<sizeof(T) == 2, std::int32_t, bits>;  // NCCL has no 16-bit integers.

  static constexpr key most = std::numeric_limits<bits>::max();
  static constexpr key least = -most - 1;
  static constexpr key infinity = most - ((key{1} << (float_format<T>::digits - 1)) - 1);

  /// `value` and `code` may be one integer.
  static INGOT_FN void recode(bits& value, key& code, recoding how) {
    const key given = how == recoding::from_keys ? code : value;
    const key mirrored = given < 0 ? given ^ most : given;
    if (how == recoding::from_keys) {
      value = static_cast<bits>(given == least ? most : mirrored);  // The bits of `most` are a NaN.
    } else if ((given & most) <= infinity) {
      code = mirrored;
    } else {
      code = how == recoding::to_min_keys ? least : most;
    }
  }
};

#ifdef __CUDACC__
#pragma GCC visibility push(hidden)
template <class Keys>
__global__ void recode_kernel(typename Keys::bits* values, typename Keys::key* keys, index_t count, recoding how) {
  const index_t i = index_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) Keys::recode(values[i], keys[i], how);
}
#pragma GCC visibility pop
#endif

inline namespace INGOT_DETAIL_COMPILER {

#ifdef __CUDACC__
inline constexpr bool recodes_on_host = false;
#else
inline constexpr bool recodes_on_host = true;
#endif

/// Fills `keys` from `values` or the reverse, both contiguous on a device. Without nvcc they cross to the host and
/// back, which waits.
template <class Keys>
void recode(const strided<typename Keys::bits, 1>& values, const strided<typename Keys::key, 1>& keys, recoding how) {
  index_t count = values.extents[0];
  const bool back = how == recoding::from_keys;
#ifdef __CUDACC__
  constexpr unsigned threads = 256;
  const access uses[] = {{values.owner.get(), values.span(), back}, {keys.owner.get(), keys.span(), !back}};
  submission(values.device()).run(uses, [&](cudaStream_t stream) {
    void* pointers[] = {values.data, keys.data};
    void* arguments[] = {static_cast<void*>(&pointers[0]), static_cast<void*>(&pointers[1]), &count, &how};
    const auto blocks = static_cast<unsigned>((count + threads - 1) / threads);
    check(cudaLaunchKernel(reinterpret_cast<const void*>(&recode_kernel<Keys>), blocks, threads, arguments, 0, stream),
          "all_reduce");
  });
#else
  const auto near_values = values.allocate(values.extents, host_device);
  const auto near_keys = keys.allocate(keys.extents, host_device);
  back ? detail::copy_contiguous(near_keys, keys) : detail::copy_contiguous(near_values, values);
  for (index_t i = 0; i < count; ++i) Keys::recode(near_values.data[i], near_keys.data[i], how);
  back ? detail::copy_contiguous(values, near_values) : detail::copy_contiguous(keys, near_keys);
#endif
}

}  // namespace INGOT_DETAIL_COMPILER
}  // namespace ingot::inline INGOT_ABI::detail
