// A vector of plain entries that allocates only once it outgrows its own room, so that most launches allocate nothing.
#pragma once

#include <cstring>
#include <new>

#include "assert.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Moves some entries to new memory for at least `wanted`, and frees the old unless it is `room`.
[[gnu::noinline, gnu::cold]] inline void* enlarge(void* old, int& capacity, int wanted, std::size_t entry_bytes,
                                                  const void* room) {
  const int count = wanted > 2 * capacity ? wanted : 2 * capacity;
  void* larger = ::operator new(entry_bytes* static_cast<unsigned>(count));
  std::memcpy(larger, old, entry_bytes * static_cast<unsigned>(capacity));
  if (old != room) ::operator delete(old);
  capacity = count;
  return larger;
}

/// Entries are trivially copyable and start uninitialised. Adding one may move the others.
template <class Entry, int Room>
class table {
 public:
  table() {}  // NOLINT(modernize-use-equals-default): that would let `table{}` clear the room.
  table(const table& other) { *this = other; }
  [[gnu::noinline]] table& operator=(const table& other) {
    if (this != &other) assign(other.begin(), other.size());
    return *this;
  }
  ~table() {
    if (capacity_ != Room) ::operator delete(static_cast<void*>(entries_));
  }

  int size() const { return size_; }
  Entry* begin() const { return entries_; }
  Entry* end() const { return entries_ + size_; }
  Entry& operator[](int i) const {
    INGOT_ASSERT(i >= 0 && i < size_);  // No sanitizer can tell the spare room from the entries.
    return entries_[i];
  }

  /// Adds some entries, and returns the number of the first.
  int extend(int count) {
    if (size_ + count > capacity_)
      entries_ =
          static_cast<Entry*>(enlarge(static_cast<void*>(entries_), capacity_, size_ + count, sizeof(Entry), room_));
    size_ += count;
    return size_ - count;
  }
  Entry& add() { return (*this)[extend(1)]; }
  void truncate(int size) { size_ = size; }

  void assign(const Entry* from, int count) {
    truncate(0);
    extend(count);
    std::memcpy(static_cast<void*>(entries_), static_cast<const void*>(from),
                sizeof(Entry) * static_cast<unsigned>(count));
  }
  void assign(int count, Entry value) {
    truncate(0);
    extend(count);
    for (Entry& entry : *this) entry = value;
  }

 private:
  alignas(Entry) unsigned char room_[sizeof(Entry) * Room];
  Entry* entries_ = reinterpret_cast<Entry*>(room_);
  int size_ = 0;
  int capacity_ = Room;
};

}  // namespace ingot::inline INGOT_ABI::detail
