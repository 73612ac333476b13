// A fault that a kernel finds reaches the thread that caused it and whoever reads its results, once, and nobody else.
#include <functional>

#include "support.hpp"

namespace test {
namespace {

using vector = device_array<float, 1>;

struct gathering {
  vector x = counting<float>(4), y = counting<float>(3);
  device_array<int, 1> good = device_array<int, 1>::from({3, 2, 1}), bad = device_array<int, 1>::from({3, 99, 1});

  void run(bool fails) { y = x(fails ? bad : good); }
};

bool throws(const std::function<void()>& action) { return !message_of<index_error>(action).empty(); }
bool throws_on_reading(const vector& values) {
  return throws([&] { static_cast<void>(to_vector(values)); });
}

}  // namespace

TEST_CASE("one thread's bad index is not another's") {
  constexpr int rounds = 300;
  int thrown[2] = {};
  const auto work = [&](bool fails) {
    const stream own;
    const stream_guard use(own);
    gathering job;
    for (int round = 0; round < rounds; ++round) job.run(fails), thrown[fails] += throws_on_reading(job.y);
  };
  std::thread a(work, true), b(work, false);
  a.join(), b.join();
  CHECK((thrown[true] == rounds && thrown[false] == 0));
}

TEST_CASE("whoever reads the result of a bad index hears of it, once") {
  gathering job;
  vector derived(3), copied(3);
  std::thread([&] { job.run(true), derived = job.y; }).join();
  CHECK(!throws_on_reading(job.x));
  std::thread([&] { copied = derived; }).join();
  bool heard = false;
  std::thread([&] { heard = throws_on_reading(job.y); }).join();
  CHECK(heard);
  CHECK(throws_on_reading(copied));
  CHECK((!throws_on_reading(copied) && !throws_on_reading(job.y) && !throws(synchronize)));
}

TEST_CASE("a wait for the device reports the fault of a thread that has ended") {
  gathering job;
  std::thread([&] { job.run(true); }).join();
  CHECK(throws(synchronize));
  CHECK(!throws(synchronize));
}

TEST_CASE("a graph's fault reaches the thread that launches it") {
  gathering job;
  const graph child = capture([&] { job.run(true); });
  const graph parent = capture([&] { child.launch(); });
  for (const graph& g : {child, parent, child}) {
    bool heard = false;
    std::thread([&] { g.launch(), heard = throws([] { current_stream().synchronize(); }); }).join();
    CHECK((heard && !throws(synchronize)));
  }
}

TEST_CASE("one wait reports two faults, and leaves none") {
  gathering job;
  job.run(true);
  const vector totals = sum(job.x, segments(job.bad));
  CHECK_THAT(message_of<index_error>(synchronize), ContainsSubstring("holds 99") && ContainsSubstring("segments"));
  CHECK(!throws(synchronize));
}

}  // namespace test
