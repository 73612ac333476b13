// Threads that take turns on one core, and can wait for each other.
#pragma once

#include <sys/mman.h>
#include <ucontext.h>

#include <deque>
#include <functional>
#include <new>
#include <stdexcept>
#include <vector>

#include "sanitizer.hpp"

namespace test {

/// Each fiber runs until it ends or must wait, which is as far from lockstep as a GPU may go.
class fibers {
 public:
  struct fiber {
    ucontext_t context;
    const void* stack;
    std::size_t stack_bytes;
    int number;
  };

  static fibers& all() {
    static fibers only;
    return only;
  }

  /// Calls `work(k)` for each `k` below `count`. Throws if some would wait for ever.
  void run(int count, bool backwards, const std::function<void(int)>& work) {
    if (count == 1) return work(0);
    work_ = &work;
    unfinished_ = count;
    while (std::ssize(pool_) < count) add();
    for (int k = 0; k < count; ++k) ready_.push_back(&pool_[static_cast<std::size_t>(backwards ? count - 1 - k : k)]);
    current_ = &caller_;
    pause();
    if (unfinished_ == 0) return;
    pool_.clear();
    throw std::logic_error("threads wait for others that never come");
  }

  /// Joins the `waiting`, and returns once they have been woken.
  void wait(std::vector<fiber*>& waiting) {
    waiting.push_back(current_);
    pause();
  }

  void wake(std::vector<fiber*>& waiting) {
    ready_.insert(ready_.end(), waiting.begin(), waiting.end());
    waiting.clear();
  }

 private:
  static constexpr std::size_t stack_bytes = 256 << 10;

  /// Stacks last as long as the program, and take memory only where they are touched.
  void add() {
    void* stack =
        mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED) throw std::bad_alloc();
    pool_.push_back({{}, stack, stack_bytes, static_cast<int>(pool_.size())});
    ucontext_t& context = pool_.back().context;
    getcontext(&context);
    context.uc_stack.ss_sp = stack;
    context.uc_stack.ss_size = stack_bytes;
    makecontext(&context, serve, 0);
  }

  static void serve() noexcept {
    fibers& own = all();
    own.arrive(nullptr);
    for (;; own.pause()) {
      (*own.work_)(own.current_->number);
      --own.unfinished_;
    }
  }

  /// Lets the next fiber run, or the caller of `run` if none can.
  void pause() {
    previous_ = current_;
    current_ = ready_.empty() ? &caller_ : ready_.front();
    if (!ready_.empty()) ready_.pop_front();
    void* frames = nullptr;
    if (&__sanitizer_start_switch_fiber != nullptr)
      __sanitizer_start_switch_fiber(&frames, current_->stack, current_->stack_bytes);
    jump(previous_->context, current_->context);
    arrive(frames);
  }

  /// This is also how the bounds of the caller's stack become known.
  void arrive(void* frames) {
    if (&__sanitizer_finish_switch_fiber != nullptr)
      __sanitizer_finish_switch_fiber(frames, &previous_->stack, &previous_->stack_bytes);
  }

  /// At `swapcontext`, AddressSanitizer would forget the bounds of the variables on a stack.
  [[gnu::noinline, gnu::no_sanitize_address]] static void jump(ucontext_t& from, const ucontext_t& to) {
    volatile bool left = false;
    getcontext(&from);
    if (left) return;
    left = true;
    setcontext(&to);
  }

  std::deque<fiber> pool_;
  std::deque<fiber*> ready_;
  fiber caller_{};
  fiber* current_ = nullptr;
  fiber* previous_ = nullptr;
  const std::function<void(int)>* work_ = nullptr;
  int unfinished_ = 0;
};

/// Where some fibers wait for each other, any number of times.
class meeting {
 public:
  explicit meeting(int members) : brought_(static_cast<std::size_t>(members)) {}

  /// True for the last to arrive, who alone may look at what all have brought, until it next waits.
  bool attend(int cell, void* own = nullptr) {
    brought_.at(static_cast<std::size_t>(cell)) = own;
    const bool last = waiting_.size() + 1 == brought_.size();
    if (last) {
      fibers::all().wake(waiting_);
    } else {
      fibers::all().wait(waiting_);
    }
    return last;
  }

  const std::vector<void*>& brought() const { return brought_; }

 private:
  std::vector<void*> brought_;
  std::vector<fibers::fiber*> waiting_;
};

}  // namespace test
