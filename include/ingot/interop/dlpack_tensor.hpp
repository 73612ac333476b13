// DLPack's description of a tensor: building one, and checking one that comes from elsewhere.
#pragma once

#include <dlpack/dlpack.h>

#if !defined(DLPACK_MAJOR_VERSION) || DLPACK_MAJOR_VERSION != 1
#error "Ingot needs the dlpack/dlpack.h of DLPack 1.x"
#endif

#include <memory>
#include <string>

#include "../array/transfer.hpp"
#include "dlpack_loans.hpp"

namespace ingot::inline INGOT_ABI::detail {

template <class T>
inline constexpr DLDataType dlpack_type_of{std::is_same_v<T, bool>       ? kDLBool
                                           : std::is_same_v<T, bfloat16> ? kDLBfloat
                                           : is_complex<T>               ? kDLComplex
                                           : is_floating<T>              ? kDLFloat
                                           : std::is_signed_v<T>         ? kDLInt
                                                                         : kDLUInt,
                                           8 * sizeof(T), 1};

/// DLPack 1.1's `kDLFloat8_e4m3fn` and `kDLFloat8_e5m2`, which earlier headers lack.
template <class T>
  requires is_float8<T>
inline constexpr DLDataType dlpack_type_of<T>{float_format<T>::digits == 4 ? 10 : 12, 8, 1};

template <is_custom T>
inline constexpr DLDataType dlpack_type_of<T> = [] {
  static_assert(never<T>, "Ingot: DLPack holds no elements of your own type; take each member(a, &type::name)");
  return DLDataType{};
}();

inline std::string dlpack_type_name(DLDataType type) {
  const std::string bits = text(type.bits, type.lanes == 1 ? "" : text("x", type.lanes));
  switch (type.code) {
    case kDLBool: return bits == "8" ? "bool" : "bool" + bits;
    case kDLInt: return "int" + bits;
    case kDLUInt: return "uint" + bits;
    case kDLFloat: return "float" + bits;
    case kDLBfloat: return "bfloat" + bits;
    case kDLComplex: return "complex" + bits;
    default: return text("DLPack's type ", type.code, " of ", bits, " bits");
  }
}

/// A tensor with all that it points to. Its deleter destroys the whole.
template <class Managed, int N>
struct exported_tensor {
  Managed managed;
  export_lease lease;
  shape<N> extents;
  shape<N> strides;
};

template <class Managed, class T, int N>
Managed* export_tensor(const strided<T, N>& elements, DLDevice device, bool writable, bool any_stream) {
  using whole = exported_tensor<Managed, N>;
  auto* made =
      new whole{{}, {elements.owner, elements.span(), writable, any_stream}, elements.extents, elements.strides};
  Managed& managed = made->managed;
  if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>) {
    managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    managed.flags = writable ? 0 : DLPACK_FLAG_BITMASK_READ_ONLY;
  }
  managed.manager_ctx = made;
  managed.deleter = [](Managed* self) { delete static_cast<whole*>(self->manager_ctx); };
  managed.dl_tensor.data = elements.extents.elements() == 0 ? nullptr : elements.data;
  managed.dl_tensor.device = device;
  managed.dl_tensor.ndim = N;
  managed.dl_tensor.dtype = dlpack_type_of<T>;
  if constexpr (N > 0) {
    managed.dl_tensor.shape = &made->extents[0];
    managed.dl_tensor.strides = &made->strides[0];
  }
  return &managed;
}

/// Throws `value_error` for another major version, or for a write to a read-only tensor.
inline void check_version_and_flags(const char* operation, const DLManagedTensorVersioned& managed, bool write) {
  if (managed.version.major != DLPACK_MAJOR_VERSION) {
    fail<value_error>(operation, ": the tensor is of DLPack ", managed.version.major, ".", managed.version.minor,
                      "; ask its producer for version 1");
  }
  if (write && (managed.flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0)
    fail<value_error>(operation, ": the tensor is read-only; ask for const elements");
}

/// Throws `value_error` or `shape_error` unless the tensor can be seen as a view of this type and rank.
inline void check_tensor(const char* operation, const DLTensor& tensor, DLDataType type, int rank) {
  if (tensor.dtype.code != type.code || tensor.dtype.bits != type.bits || tensor.dtype.lanes != type.lanes)
    fail<value_error>(operation, ": the tensor holds ", dlpack_type_name(tensor.dtype), ", not ",
                      dlpack_type_name(type));
  if (tensor.ndim != rank) fail<shape_error>(operation, ": the tensor has rank ", tensor.ndim, ", not ", rank);
  if (rank > 0 && tensor.shape == nullptr) fail<value_error>(operation, ": the tensor's shape is null");
}

/// The device of a view of a tensor's memory, or `device_error` if the memory is on the other side or not CUDA's.
inline int tensor_device(const char* operation, DLDevice device, bool for_host) {
  switch (device.device_type) {
    case kDLCPU:
    case kDLCUDAHost:
      if (!for_host) fail<device_error>(operation, ": the tensor is in host memory; use from_dlpack_host");
      return host_device;
    case kDLCUDA:
      if (for_host) fail<device_error>(operation, ": the tensor is on GPU ", device.device_id, "; use from_dlpack");
      return checked_device(operation, device.device_id);
    case kDLCUDAManaged: return for_host ? host_device : current_device();
    default:
      fail<device_error>(operation, ": the tensor is on DLPack's device type ", static_cast<int>(device.device_type),
                         ", which is neither the CPU nor CUDA");
  }
}

/// CuPy divides a negative stride in bytes as an unsigned number, so that -2 floats arrive as 2^62 - 2. Both are the
/// same step between addresses.
inline index_t signed_stride(std::int64_t stride, std::size_t element_bytes) {
  return static_cast<index_t>(static_cast<std::uint64_t>(stride) * element_bytes) / static_cast<index_t>(element_bytes);
}

/// Calls a tensor's deleter, if it was given a tensor.
template <class Managed>
struct tensor_lease {
  tensor_lease() = default;
  tensor_lease(const tensor_lease&) = delete;
  tensor_lease& operator=(const tensor_lease&) = delete;
  ~tensor_lease() {
    if (managed != nullptr && managed->deleter != nullptr) managed->deleter(managed);
  }

  Managed* managed = nullptr;
};

template <class T, int N, class Space, class Managed>
basic_view<T, N, Space> import_tensor(const char* operation, Managed* managed) {
  if (managed == nullptr) fail<value_error>(operation, ": the tensor is null");
  if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>)
    check_version_and_flags(operation, *managed, !std::is_const_v<T>);
  const DLTensor& tensor = managed->dl_tensor;
  check_tensor(operation, tensor, dlpack_type_of<std::remove_const_t<T>>, N);
  const int device = tensor_device(operation, tensor.device, std::is_same_v<Space, host_space>);
  shape<N> extents;
  for (int a = 0; a < N; ++a) extents[a] = tensor.shape[a];
  shape<N> strides = detail::row_major_strides(detail::checked(operation, extents));
  for (int a = 0; a < N && tensor.strides != nullptr; ++a) strides[a] = signed_stride(tensor.strides[a], sizeof(T));
  const auto base = reinterpret_cast<std::uintptr_t>(tensor.data);
  T* const data = base == 0 ? nullptr : reinterpret_cast<T*>(base + tensor.byte_offset);

  const auto checked_view = detail::wrap<Space>(operation, data, extents, strides, device);
  auto elements = internals::ref(checked_view);
  const auto memory =
      std::make_shared<imported_buffer>(elements.data, device, tensor.device.device_type == kDLCUDAHost);
  const auto lease = std::make_shared<tensor_lease<Managed>>();
  memory->lease = lease;
  elements.owner = memory;
  lease->managed = managed;  // Last, so that a tensor that is refused stays the caller's.
  open_loans<used_import>::settle();
  return detail::as_view_in<Space>(elements);
}

}  // namespace ingot::inline INGOT_ABI::detail
