// Addresses for a whole array, with memory behind only those that are asked for.
#pragma once

#include <cuda.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../runtime/pinned.hpp"
#include "../runtime/pool.hpp"
#include "rows.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// The driver's calls for virtual memory. They are looked up, so nobody links libcuda.
struct mapping_calls {
  decltype(&cuMemGetAllocationGranularity) granularity = nullptr;
  decltype(&cuMemAddressReserve) reserve = nullptr;
  decltype(&cuMemAddressFree) free = nullptr;
  decltype(&cuMemCreate) create = nullptr;
  decltype(&cuMemRelease) release = nullptr;
  decltype(&cuMemMap) map = nullptr;
  decltype(&cuMemUnmap) unmap = nullptr;
  decltype(&cuMemSetAccess) set_access = nullptr;

  static const mapping_calls& get() {
    static const mapping_calls all = [] {
      mapping_calls found;
      const auto find = [](auto*& function, const char* name) {
        look_up(function, name, 12000);
        if (function == nullptr) fail<device_error>("distributed_array: the CUDA driver has no ", name);
      };
      find(found.granularity, "cuMemGetAllocationGranularity");
      find(found.reserve, "cuMemAddressReserve");
      find(found.free, "cuMemAddressFree");
      find(found.create, "cuMemCreate");
      find(found.release, "cuMemRelease");
      find(found.map, "cuMemMap");
      find(found.unmap, "cuMemUnmap");
      find(found.set_access, "cuMemSetAccess");
      return found;
    }();
    return all;
  }
};

class reserved_buffer : public buffer {
 public:
  reserved_buffer(std::size_t size, int place) {
    device = place;
    ordered = place != host_device;
    if (size == 0) return;
    bytes = size;
    data = ordered ? reserve_on_device() : reserve_on_host();
    if (data == nullptr) fail<out_of_memory>("distributed array: there are no addresses left for ", size, " bytes");
  }
  reserved_buffer(const reserved_buffer&) = delete;
  reserved_buffer& operator=(const reserved_buffer&) = delete;

  ~reserved_buffer() {
    if (data == nullptr) return;
    if (!ordered) {
      munmap(data, reserved());
    } else if (!runtime_is_gone()) {
      release_on(device, [&] { quietly([&] { release_on_device(); }); });
    }
  }

  /// Puts memory behind the bytes at some offsets, where there is none yet. Throws `out_of_memory`.
  void back(row_range offsets) {
    row_set(backed_).for_each_gap(pages_at(offsets), [&](row_range pages) {
      char* start = static_cast<char*>(data) + pages.begin * page_;
      const auto size = static_cast<std::size_t>(pages.count() * page_);
      if (!(ordered ? back_on_device(start, size) : back_on_host(start, size)))
        fail<out_of_memory>("out of memory for the rows of a distributed array: asked for ", size, " bytes");
      backed_.add(pages);
    });
  }

  /// Whether the bytes at some offsets would take at least half of its memory, once they have some.
  bool would_be_used_by(const row_set& offsets) const {
    row_set used;
    for (const row_range own : offsets) used.add(pages_at(own));
    row_set all = used;
    all.add(backed_);
    return 2 * used.count() >= all.count();
  }

  index_t backed_bytes() const { return backed_.count() * page_; }

 private:
  row_range pages_at(row_range offsets) const {
    return offsets.empty() ? row_range{} : row_range{offsets.begin / page_, divide_up(offsets.end, page_)};
  }

  std::size_t reserved() const {
    return static_cast<std::size_t>(divide_up(static_cast<index_t>(bytes), page_) * page_);
  }

  void* reserve_on_host() {
    page_ = sysconf(_SC_PAGESIZE);
    void* start = mmap(nullptr, reserved(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr)
    madvise(start, reserved(), MADV_HUGEPAGE);
    return start;
  }

  static bool back_on_host(char* start, std::size_t size) { return mprotect(start, size, PROT_READ | PROT_WRITE) == 0; }

  /// False if there was no room.
  static bool fits(CUresult status, const char* call) {
    if (status != CUDA_SUCCESS && status != CUDA_ERROR_OUT_OF_MEMORY)
      fail<device_error>("distributed_array: ", call, " failed with the driver's error ", static_cast<int>(status));
    return status == CUDA_SUCCESS;
  }

  CUmemAllocationProp properties() const {
    CUmemAllocationProp made{};
    made.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    made.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    made.location.id = device;
    return made;
  }

  void* reserve_on_device() {
    const on_device here(device);
    const outside_capture allowed;
    check(cudaSetDevice(device), "distributed_array");  // The driver's calls make no context.
    const mapping_calls& call = mapping_calls::get();
    const CUmemAllocationProp wanted = properties();
    std::size_t page = 0;
    if (!fits(call.granularity(&page, &wanted, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED), "cuMemGetAllocationGranularity"))
      return nullptr;
    page_ = static_cast<index_t>(page);
    CUdeviceptr start = 0;
    if (!fits(call.reserve(&start, reserved(), page, 0, 0), "cuMemAddressReserve")) return nullptr;
    return reinterpret_cast<void*>(start);  // NOLINT(performance-no-int-to-ptr)
  }

  bool back_on_device(const char* first, std::size_t size) {
    const on_device here(device);
    const outside_capture allowed;
    const mapping_calls& call = mapping_calls::get();
    const CUmemAllocationProp wanted = properties();
    CUmemGenericAllocationHandle memory{};
    if (!fits(call.create(&memory, size, &wanted, 0), "cuMemCreate")) {
      reclaim_memory(state_of(device));
      if (!fits(call.create(&memory, size, &wanted, 0), "cuMemCreate")) return false;
    }
    const auto start = reinterpret_cast<CUdeviceptr>(first);
    const CUresult mapped = call.map(start, size, 0, memory, 0);
    call.release(memory);  // The mapping keeps it.
    if (!fits(mapped, "cuMemMap")) return false;
    const CUmemAccessDesc rights{wanted.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    const CUresult opened = call.set_access(start, size, &rights, 1);
    if (opened != CUDA_SUCCESS) call.unmap(start, size);
    if (!fits(opened, "cuMemSetAccess")) return false;
    mappings_.emplace_back(start, size);
    return true;
  }

  /// Unmapping is not ordered by a stream, so it waits. If that fails, a kernel may still run, and the memory stays.
  void release_on_device() {
    const outside_capture allowed;
    wait_for_uses();
    const mapping_calls& call = mapping_calls::get();
    for (const auto& [start, size] : mappings_) call.unmap(start, size);
    call.free(reinterpret_cast<CUdeviceptr>(data), reserved());
  }

  /// Unlike `wait_for_host_access`, it leaves faults to a wait that can throw them.
  void wait_for_uses() {
    std::vector<std::pair<std::shared_ptr<timeline>, cudaEvent_t>> uses;
    {
      const std::lock_guard lock(ordering().mutex);
      for (history::use& use : past.uses()) uses.emplace_back(use.line, use.line->event_after(use.at));
    }
    for (const auto& [line, event] : uses) {
      if (event == nullptr) continue;
      const watched_wait watched("freeing a distributed array", {.device = line->device(), .event = event});
      check(cudaEventSynchronize(event), "freeing a distributed array");
    }
  }

  index_t page_ = 1;
  row_set backed_;  // Pages.
  std::vector<std::pair<CUdeviceptr, std::size_t>> mappings_;
};

}  // namespace ingot::inline INGOT_ABI::detail
