// The functions that tape.hpp declares.
#pragma once

#include "tape.hpp"

namespace ingot::inline INGOT_ABI::detail {

[[gnu::noinline]] INGOT_BODY void copy_keepers(keeper* to, const keeper* from, int count) {
  for (int k = 0; k < count; ++k) new (to + k) keeper(from[k]);
}

[[gnu::noinline]] INGOT_BODY void move_keepers(keeper* to, keeper* from, int count) {
  for (int k = 0; k < count; ++k) new (to + k) keeper(std::move(from[k]));
}

[[gnu::noinline]] INGOT_BODY void drop_keepers(keeper* all, int count) {
  for (int k = 0; k < count; ++k) all[k].~keeper();
}

[[gnu::noinline]] INGOT_BODY tape_writer::tape_writer(boxed_tape& out, int words, int keepers) : tape_writer(out) {
  const auto keeper_bytes = sizeof(keeper) * static_cast<unsigned>(keepers);
  void* memory = ::operator new(sizeof(box) + keeper_bytes + sizeof(index_t) * static_cast<unsigned>(words));
  box* own = new (memory) box{};
  keep(keeper(own, &box::destroy));
  keepers_ = own->keepers();
  kept_ = &own->kept;
  at_ = reinterpret_cast<index_t*>(keepers_ + keepers);
  out.words[0] = 0;
  out.words[1] = reinterpret_cast<index_t>(at_);
}

[[gnu::noinline]] INGOT_BODY void tape_writer::put_leaf(const step_facts& step, const std::shared_ptr<buffer>& owner,
                                                        const void* data, const index_t* extents,
                                                        const index_t* strides) {
  INGOT_ASSERT(step.kind == step_kind::leaf && step.words == 3 + 2 * step.rank);
  begin(step);
  *at_++ = reinterpret_cast<index_t>(owner.get());
  *at_++ = reinterpret_cast<index_t>(data);
  for (int a = 0; a < step.rank; ++a) {
    at_[a] = extents[a];
    at_[step.rank + a] = strides[a];
  }
  at_ += 2 * index_t{step.rank};
  keep(keeper(owner));
  *at_++ = write_clock.load(std::memory_order_relaxed);
  if (owner && owner->device != host_device) head_.meet(owner->device);
}

[[gnu::noinline]] INGOT_BODY keeper* tape_writer::put_words(const tape_head& from, const index_t* words, int count) {
  std::memcpy(at_, words, sizeof(index_t) * static_cast<unsigned>(count));
  at_ += count;
  if (from.device != host_device) head_.meet(from.device);
  if (from.other_device != host_device) head_.meet(from.other_device);
  return keepers_ + std::exchange(*kept_, *kept_ + from.kept);
}

}  // namespace ingot::inline INGOT_ABI::detail
