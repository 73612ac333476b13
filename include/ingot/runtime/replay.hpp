// Whether launching what was recorded is the same as running its function again, in which variables would be read anew.
#pragma once

#include <map>

#include "seats.hpp"
#include "watch.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// Elements that the graph reads through an expression which is older than the graph.
struct outside_read {
  watcher memory;
  element_set elements;
  tick made;
};

/// What must still hold at each launch of a graph, and what each launch writes.
struct replay_conditions {
  struct held_array {
    seat_pointer seat;
    const buffer* memory;
  };
  struct written_array {
    buffer* memory;
    std::shared_ptr<const write_log> writes;
  };

  std::vector<held_array> arrays;
  std::vector<outside_read> reads;
  std::vector<written_array> written;

  /// Throws `value_error` unless a launch would do what the function would.
  void check() const {
    for (const held_array& array : arrays) {
      if (array.seat->memory != array.memory) {
        fail<value_error>(
            "graph::launch: an array of the graph has been swapped, or given another shape, since the capture; swap it "
            "back, or capture again. The same goes for a random_generator that has been assigned to");
      }
    }
    recording* const capture = this_thread().capture;
    for (const outside_read& read : reads) {
      if (was_written(*read.memory, read.elements, read.made) ||
          (capture != nullptr && !capture->note_read(*read.memory, read.elements, read.made))) {
        refuse_outdated_expression(
            "graph::launch: the graph uses an expression from before the capture, whose operands have been written");
      }
    }
  }

  void note_launch() const {
    for (const written_array& array : written) note_writes(*array.memory, array.writes);
  }
};

/// Follows the writes and variables of a capture or a loop's body, and tells the recording around it, if there is one.
/// A template, so that only a file that records compiles its containers.
template <class Buffer = buffer>
class checked_recording : public recording {
 public:
  checked_recording(std::shared_ptr<timeline> captured, std::shared_ptr<timeline> current, recording* around)
      : recording(std::move(captured), std::move(current)), around_(around) {}

  void note_write(Buffer& memory, const element_set& written, tick at) override {
    log_of(memory).add(written, at);
    if (around_ != nullptr) around_->note_write(memory, written, at);
  }

  void note_writes(Buffer& memory, const std::shared_ptr<const write_log>& all, tick at) override {
    log_of(memory).add(all, at);
    if (around_ != nullptr) around_->note_writes(memory, all, at);
  }

  bool note_read(Buffer& memory, const element_set& read, tick made) override {
    if (has_written(memory, read, made)) return false;
    const bool known = !reads_.empty() && reads_.back().made == made && reads_.back().elements == read;
    if (made < start && !known) reads_.push_back({watcher(memory), read, made});
    return around_ == nullptr || around_->note_read(memory, read, made);
  }

  void note_departure(const seat_pointer& seat, Buffer& memory) override {
    if (!is_own(&memory)) departures_.try_emplace(memory.shared_from_this(), seat);
    if (around_ != nullptr) around_->note_departure(seat, memory);
  }

  void note_rebinding(const void* view, Buffer* memory, std::uint64_t from, std::uint64_t to) override {
    const bool on_device = memory != nullptr && memory->device != host_device;
    views_.try_emplace(view, rebinding{memory, from, to, on_device}).first->second.last = to;
    if (around_ != nullptr) around_->note_rebinding(view, memory, from, to);
  }

  void forget_view(const void* view) override {
    views_.erase(view);
    if (around_ != nullptr) around_->forget_view(view);
  }

  /// Throws `value_error` unless a second run would find its variables as the first did.
  void check_repeatable(const char* operation) const {
    for (const auto& [memory, seat] : departures_) {
      if (seat->memory != memory.get() && (touches(memory.get()) || is_swapped_in(seat->memory))) {
        fail<value_error>(operation,
                          ": the body leaves an array that it uses with other memory, so a second run would not follow "
                          "on from the first; swap an even number of times, keep each array's shape, and write "
                          "u = next to hand values over");
      }
    }
    for (const auto& [view, change] : views_) {
      if (change.last != change.first && (touches(change.memory) || is_swapped_in(change))) {
        fail<value_error>(operation,
                          ": the body leaves a view on other elements, so a second run would not follow on from the "
                          "first; swap an even number of times, or declare the view inside the body");
      }
    }
    for (const outside_read& read : reads_) {
      if (has_written(*read.memory, read.elements, 0))
        refuse_outdated_expression(
            text(operation, ": the body uses an expression from outside it, and writes its operands").c_str());
    }
  }

 protected:
  /// Whether some memory was allocated in this recording, and whether it is read or written there.
  virtual bool is_own(const Buffer* memory) const = 0;
  virtual bool touches(const Buffer* memory) const = 0;

  struct rebinding {
    const Buffer* memory;
    std::uint64_t first, last;
    bool on_device;
  };

  recording* around_;
  std::map<Buffer*, std::shared_ptr<write_log>> logs_;
  std::vector<outside_read> reads_;

 private:
  /// Whether a variable has ended up with what another held on a device, as opposed to something new.
  bool is_swapped_in(const Buffer* arrived) const {
    for (const auto& [memory, seat] : departures_) {
      if (memory.get() == arrived) return memory->device != host_device;
    }
    return false;
  }
  bool is_swapped_in(const rebinding& change) const {
    for (const auto& [view, other] : views_) {
      if (other.first == change.last) return other.on_device;
    }
    return false;
  }

  write_log& log_of(Buffer& memory) {
    std::shared_ptr<write_log>& log = logs_[&memory];
    if (!log) log = std::make_shared<write_log>();
    return *log;
  }

  bool has_written(Buffer& memory, const element_set& read, tick since) const {
    const auto found = logs_.find(&memory);
    return found != logs_.end() && found->second->meets(read, since);
  }

  // The seat that each memory left first. Later ones, such as that of `std::swap`'s temporary, were made in the body.
  std::map<std::shared_ptr<Buffer>, seat_pointer> departures_;
  std::map<const void*, rebinding> views_;
};

}  // namespace ingot::inline INGOT_ABI::detail
