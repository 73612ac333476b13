// The controls of the test double.
#include "machine.hpp"

namespace fake {
namespace {

/// Sets one of the machine's members while an action runs.
template <class T>
void with_member(T machine::* member, T value, T afterwards, const std::function<void()>& action) {
  *locked().*member = value;
  try {
    action();
  } catch (...) {
    *locked().*member = afterwards;
    throw;
  }
  *locked().*member = afterwards;
}

}  // namespace

scoped_setup::scoped_setup(const setup& wanted) { locked()->options = wanted; }
scoped_setup::~scoped_setup() { locked()->options = {}; }

bool has_context(int device) { return locked()->primary[device].exists; }
const void* current_context() { return caller.current; }

green_context::green_context(int share)
    : own_(&locked()->green.emplace_back(context{caller.device, share, true})), previous_(caller.current) {
  caller.bind(own_);
}

green_context::~green_context() {
  const locked m;
  own_->exists = false;
  caller.bind(previous_);
}

std::vector<call> calls_of(const std::function<void()>& action) {
  std::vector<call> made;
  with_member<std::vector<call>*>(&machine::log, &made, nullptr, action);
  return made;
}

std::vector<std::string> violations_of(const std::function<void()>& action) {
  std::vector<std::string> found;
  with_member<std::vector<std::string>*>(&machine::violations, &found, nullptr, action);
  return found;
}

std::string with_failing_call(int number, const std::function<void()>& action, const std::string& spared) {
  locked()->spared_call = spared;
  locked()->failed_call.clear();
  with_member(&machine::calls_until_failure, number, -1, action);
  return locked()->failed_call;
}

census alive() {
  const locked m;
  census found{0, 0, m->pools.size(), m->streams.size(), m->events.size(), m->graphs.size() + m->executables.size()};
  for (const auto& [start, memory] : m->blocks) {
    if (!memory.freed) ++(memory.device < 0 ? found.pinned_blocks : found.device_blocks);
  }
  return found;
}

}  // namespace fake
