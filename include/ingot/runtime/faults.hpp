// Who hears of a fault that only a kernel can find: the thread that queued the kernel, and any that reads what that
// thread went on to write. Each hears once.
//
// Every thread and every graph has a *channel* for each label, a note that its kernels write. The work between two
// waits is a *span* of that channel. Memory that is written during a span doubts it, and a thread that reads such
// memory follows it.
#pragma once

#include <cstdio>
#include <span>
#include <string>

#include "../core/fault.hpp"
#include "context.hpp"

namespace ingot::inline INGOT_ABI::detail {

// All of this is guarded by the ordering mutex.

struct fault_span {
  fault_channel* channel;  // Null once it has ended.
  int authors = 0;         // The threads that queued work in it, and have yet to wait.
  std::string message;
  void (*raise)(const std::string& message) = nullptr;  // Null unless it has failed.
  std::vector<std::uint64_t> told;

  bool is_cleared() const { return channel == nullptr && raise == nullptr; }
  bool has_told(std::uint64_t thread) const {
    for (const std::uint64_t known : told) {
      if (known == thread) return true;
    }
    return false;
  }
};

struct fault_channel {
  index_fault* note;
  std::string label;
  std::shared_ptr<fault_span> open;
  history left;                   // The work of threads that ended without waiting.
  bool in_callers_graph = false;  // Which may be launched at any time, so the note is never reused.

  const std::shared_ptr<fault_span>& span() {
    if (!open) open = std::make_shared<fault_span>(fault_span{this, 0, {}, nullptr, {}});
    return open;
  }

  void end_span() {
    if (open) std::exchange(open, nullptr)->channel = nullptr;
  }

  /// Moves all that has been raised from the note to the span.
  INGOT_COMPACT void collect() {
    constexpr int most_kinds = 8;  // A kernel that is still running could raise one again and again.
    const label_scope named(label.c_str());
    for (int kinds = 0; kinds < most_kinds; ++kinds) {
      try {
        return note->report();
      } catch (const linalg_error& failure) {
        add<linalg_error>(failure.what());
      } catch (const value_error& failure) {
        add<value_error>(failure.what());
      } catch (const index_error& failure) {
        add<index_error>(failure.what());
      }
    }
  }

  bool has_untold_fault() const { return open && open->raise != nullptr && open->told.empty(); }

 private:
  template <class Error>
  [[gnu::cold]] void add(const char* what) {
    fault_span& failed = *span();
    if (failed.raise == nullptr) {
      failed.raise = [](const std::string& message) { throw Error(message); };
      failed.message = what;
    } else if (failed.message.find(what) == std::string::npos) {
      failed.message += text("; also, ", what);
    }
  }
};

/// Never destroyed. A channel that only this list holds belongs to no thread and no graph.
struct fault_registry {
  std::vector<std::shared_ptr<fault_channel>> channels;
  index_fault* spare_notes = nullptr;
  int spare_count = 0;
  std::uint64_t threads = 0;
};

INGOT_PROCESS_WIDE inline fault_registry& all_faults() {
  static auto* const registry = new fault_registry;
  return *registry;
}

[[gnu::cold]] inline void print_untold_faults() {
  const std::lock_guard lock(ordering().mutex);
  for (const std::shared_ptr<fault_channel>& channel : all_faults().channels) {
    channel->collect();
    if (channel->has_untold_fault())
      std::fprintf(stderr, "Ingot: the program ended before a wait could throw: %s\n", channel->open->message.c_str());
  }
}

[[gnu::cold]] inline std::shared_ptr<fault_channel> new_fault_channel(int device) {
  fault_registry& all = all_faults();
  for (const std::shared_ptr<fault_channel>& unused : all.channels) {
    if (unused.use_count() > 1 || unused->in_callers_graph || !unused->left.settle()) continue;
    unused->collect();
    if (unused->has_untold_fault()) continue;
    unused->end_span();
    return unused;
  }
  if (all.spare_count == 0) {
    constexpr int count = 32;
    const on_device here(device);
    const outside_capture allowed;
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, count * sizeof(index_fault), cudaHostAllocPortable | cudaHostAllocMapped),
          "cudaHostAlloc");
    // CUDA has started by now, so this runs while the notes are still mapped.
    if (all.channels.empty()) std::atexit(print_untold_faults);
    all.spare_notes = static_cast<index_fault*>(memory);
    all.spare_count = count;
  }
  all.channels.push_back(std::make_shared<fault_channel>());
  all.channels.back()->note = new (all.spare_notes + --all.spare_count) index_fault;
  return all.channels.back();
}

/// The channel for the current label among those of a thread or a graph. Past a limit, a thread's idle channel is
/// renamed, or else the work goes unnamed.
INGOT_COMPACT inline std::shared_ptr<fault_channel> labelled_channel(std::vector<std::shared_ptr<fault_channel>>& own,
                                                                     int device, bool may_rename) {
  constexpr std::size_t most_labels = 256;
  const auto find = [&](const auto& is_wanted) -> std::shared_ptr<fault_channel> {
    for (const std::shared_ptr<fault_channel>& channel : own) {
      if (is_wanted(*channel)) return channel;
    }
    return nullptr;
  };
  const char* name = current_label();
  const auto has_name = [&](const fault_channel& channel) { return channel.label == name; };
  std::shared_ptr<fault_channel> found = find(has_name);
  if (found) return found;
  if (own.size() >= most_labels) {
    found =
        find([&](const fault_channel& channel) { return may_rename && !channel.open && !channel.in_callers_graph; });
    if (!found) name = "";
    if (!found) found = find(has_name);
  }
  if (!found) found = own.emplace_back(new_fault_channel(device));
  found->label = name;
  return found;
}

struct thread_faults {
  struct followed {
    std::shared_ptr<fault_span> span;
    std::shared_ptr<fault_channel> authored;  // Null if the thread has only read the span's results.
  };

  std::uint64_t number = ++all_faults().threads;
  std::vector<std::shared_ptr<fault_channel>> own;
  std::vector<followed> spans;
  history queued;  // Since it last had no span of its own.

  INGOT_COMPACT void follow(const std::shared_ptr<fault_span>& span,
                            const std::shared_ptr<fault_channel>& authored = nullptr) {
    if (span->is_cleared() || span->has_told(number)) return;
    followed* known = spans.data();
    while (known != spans.data() + spans.size() && known->span != span) ++known;
    if (known == spans.data() + spans.size()) {
      std::erase_if(spans, [](const followed& old) { return old.span->is_cleared(); });
      known = &spans.emplace_back(followed{span, nullptr});
    }
    if (!authored || known->authored) return;
    known->authored = authored;
    ++span->authors;
  }

  bool owns(const std::shared_ptr<fault_channel>& channel) const {
    for (const std::shared_ptr<fault_channel>& mine : own) {
      if (mine == channel) return true;
    }
    return false;
  }

  void author(const std::shared_ptr<fault_channel>& channel) {
    if (channel->open && channel->open->has_told(number)) channel->end_span();
    follow(channel->span(), channel);
  }

  /// Leaves its unfinished work with the channels, which can be reused once that is over.
  [[gnu::cold]] void leave() {
    for (history::use& use : queued.uses()) {
      quietly([&] { use.line->event_after(use.at); });
      for (const followed& entry : spans) {
        if (entry.authored) entry.authored->left.append(use.line, use.at, use.bytes, false);
      }
    }
  }
};

[[gnu::cold]] inline thread_faults& faults_of_this_thread() {
  struct at_thread_end {
    at_thread_end() = default;
    at_thread_end(const at_thread_end&) = delete;
    at_thread_end& operator=(const at_thread_end&) = delete;
    ~at_thread_end() {
      const std::lock_guard lock(ordering().mutex);
      const std::unique_ptr<thread_faults> own(std::exchange(this_thread().faults, nullptr));
      if (own) own->leave();
    }
  };
  thread_faults*& own = this_thread().faults;
  if (own == nullptr) {
    thread_local const at_thread_end clean_up;
    own = new thread_faults;
  }
  return *own;
}

/// Where the kernels that this thread is about to queue on a device note a fault.
INGOT_COMPACT inline index_fault* fault_note(int device) {
  recording* const capture = this_thread().capture;
  graph_faults* const of_graph = capture != nullptr ? capture->faults : nullptr;
  const bool in_callers_graph = of_graph == nullptr && is_recording();
  const std::lock_guard lock(ordering().mutex);
  if (of_graph != nullptr) {
    const std::size_t before = of_graph->own.size();
    const std::shared_ptr<fault_channel> channel = labelled_channel(of_graph->own, device, false);
    if (of_graph->own.size() != before) of_graph->all.push_back(channel);
    return channel->note;
  }
  thread_faults& thread = this_thread().faults != nullptr ? *this_thread().faults : faults_of_this_thread();
  const std::shared_ptr<fault_channel> channel = labelled_channel(thread.own, device, true);
  channel->in_callers_graph |= in_callers_graph;
  thread.author(channel);
  return channel->note;
}

/// Says that this thread is about to launch a graph whose kernels have these channels.
inline void adopt_fault_channels(const std::vector<std::shared_ptr<fault_channel>>& channels) {
  if (channels.empty()) return;
  recording* const capture = this_thread().capture;
  graph_faults* const of_graph = capture != nullptr ? capture->faults : nullptr;
  const bool in_callers_graph = of_graph == nullptr && is_recording();
  const std::lock_guard lock(ordering().mutex);
  for (const std::shared_ptr<fault_channel>& channel : channels) {
    channel->in_callers_graph |= in_callers_graph;
    if (of_graph == nullptr) {
      faults_of_this_thread().author(channel);
    } else if (of_graph->all.empty() || of_graph->all.back() != channel) {
      of_graph->all.push_back(channel);
    }
  }
}

/// Has this thread follow what some memory doubts. Needs the ordering mutex.
INGOT_COMPACT inline void follow_doubts(buffer& memory) {
  std::erase_if(memory.doubts, [](const std::shared_ptr<fault_span>& span) { return span->is_cleared(); });
  for (const std::shared_ptr<fault_span>& span : memory.doubts) faults_of_this_thread().follow(span);
}

/// Passes doubts from what some queued work reads to what it writes. Needs the ordering mutex.
inline void pass_on_doubts(std::span<const access> accesses, const std::shared_ptr<timeline>& line, moment at) {
  for (const access& use : accesses) {
    if (!use.write && !use.memory->doubts.empty()) follow_doubts(*use.memory);
  }
  thread_faults* const thread = this_thread().faults;
  const bool doubtful = thread != nullptr && !thread->spans.empty();
  if (doubtful) thread->queued.add(line, at, {0, 1}, false);
  for (const access& use : accesses) {
    std::vector<std::shared_ptr<fault_span>>& doubts = use.memory->doubts;
    if (!use.write || (!doubtful && doubts.empty())) continue;
    const bool replaced = use.memory->data != nullptr && use.bytes.holds(use.memory->whole());
    std::erase_if(doubts, [&](const std::shared_ptr<fault_span>& span) { return replaced || span->is_cleared(); });
    for (std::size_t k = 0; doubtful && k < thread->spans.size(); ++k) {
      const std::shared_ptr<fault_span>& span = thread->spans[k].span;
      bool known = false;
      for (const std::shared_ptr<fault_span>& doubt : doubts) known = known || doubt == span;
      if (!known) doubts.push_back(span);
    }
  }
}

/// Throws the faults that have been raised and that this thread has yet to hear of, all in one message. It has just
/// waited for a stream, for all of a device, or with neither for something else.
[[gnu::noinline]] inline void report_faults(const timeline* stream = nullptr, int device = host_device) {
  if (this_thread().faults == nullptr && device == host_device) return;
  const std::lock_guard lock(ordering().mutex);
  if (device != host_device) {
    for (const std::shared_ptr<fault_channel>& orphan : all_faults().channels) {
      if (orphan.use_count() > 1) continue;
      orphan->left.forget_device(device);
      orphan->collect();
      if (orphan->has_untold_fault()) faults_of_this_thread().follow(orphan->open);
    }
    if (this_thread().faults == nullptr) return;
  }
  thread_faults& thread = *this_thread().faults;
  if (stream != nullptr) thread.queued.forget_through(*stream, open_moment);
  if (device != host_device) thread.queued.forget_device(device);
  // An iterator or a graph of the caller's can write the note after the span in which it was handed out.
  for (const std::shared_ptr<fault_channel>& channel : thread.own) {
    channel->collect();
    if (channel->open) thread.author(channel);
  }
  const bool finished = thread.queued.settle();

  std::string message;
  void (*raise)(const std::string&) = nullptr;
  std::erase_if(thread.spans, [&](const thread_faults::followed& entry) {
    fault_span& span = *entry.span;
    if (span.channel != nullptr) span.channel->collect();
    const bool failed = span.raise != nullptr;
    if (failed) {
      message += text(raise != nullptr ? "; also, " : "", span.message.c_str());
      if (raise == nullptr) raise = span.raise;
      span.told.push_back(thread.number);
    }
    if (!failed && !finished) return false;
    // A graph inside the caller's own can be launched again, unseen.
    if (!failed && entry.authored && entry.authored->in_callers_graph && !thread.owns(entry.authored)) return false;
    if (entry.authored && span.channel != nullptr && (--span.authors == 0 || failed)) span.channel->end_span();
    return true;
  });
  if (raise != nullptr) raise(message);
}

}  // namespace ingot::inline INGOT_ABI::detail
