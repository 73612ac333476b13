// Several real NCCL ranks on one GPU. Each is a process that claims a host of its own, and they meet on loopback.
#include <sys/mman.h>
#include <sys/wait.h>

#include <ingot/nccl.hpp>
#include <optional>

#include "runtime/support.hpp"

namespace test {
namespace {

constexpr int most_ranks = 4;
constexpr int no_gpu = 77;

/// What the ranks share with each other and with the test's own process.
struct noticeboard {
  ncclUniqueId id;
  std::atomic<int> started;
  std::atomic<int> midway;
  std::atomic<int> ended;
  char complaints[most_ranks][1024];
};

/// One rank, in a process whose checks Catch2 cannot see.
struct member {
  const nccl_communicator& world;
  ncclComm_t comm;
  noticeboard& board;
};

void expect(bool holds, int line = __builtin_LINE()) {
  if (!holds) throw std::runtime_error(detail::text("the check on line ", line, " fails"));
}

void meet(std::atomic<int>& arrivals, int ranks) {
  ++arrivals;
  while (arrivals < ranks) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

[[noreturn]] void be_rank(int rank, int ranks, noticeboard& board, void (*body)(const member&)) {
  alarm(40);  // A hang is a failure.
  // NOLINTBEGIN(concurrency-mt-unsafe)
  setenv("NCCL_HOSTID", ("rank" + std::to_string(rank)).c_str(), 1);
  setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  setenv("NCCL_NET", "Socket", 1);
  setenv("NCCL_NET_PLUGIN", "none", 1);
  setenv("NCCL_IB_DISABLE", "1", 1);
  setenv("NCCL_RAS_ENABLE", "0", 1);
  // NOLINTEND(concurrency-mt-unsafe)
  if (device_count() == 0) std::_Exit(no_gpu);
  try {
    if (rank == 0) detail::check_nccl(ncclGetUniqueId(&board.id), "test");
    meet(board.started, ranks);
    ncclComm_t comm = nullptr;
    detail::check_nccl(ncclCommInitRank(&comm, ranks, board.id, rank), "test");
    const stream own;
    const stream_guard use(own);
    const nccl_communicator world(comm);
    body({world, comm, board});
  } catch (const std::exception& failure) {
    std::snprintf(board.complaints[rank], sizeof(board.complaints[rank]), "%s", failure.what());
  }
  meet(board.ended, ranks);  // To the others, a rank that leaves early has failed.
  std::_Exit(0);
}

void on_ranks(int ranks, void (*body)(const member&)) {
  void* shared = mmap(nullptr, sizeof(noticeboard), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  REQUIRE(shared != MAP_FAILED);
  auto& board = *new (shared) noticeboard{};
  for (int rank = 0; rank < ranks; ++rank) {
    if (fork() == 0) be_rank(rank, ranks, board, body);
  }
  ints statuses(static_cast<std::size_t>(ranks));
  for (int& status : statuses) REQUIRE(wait(&status) > 0);
  if (WEXITSTATUS(statuses[0]) == no_gpu && std::getenv("INGOT_REQUIRE_GPU") == nullptr) SKIP("needs a GPU");
  CHECK(statuses == ints(statuses.size(), 0));
  for (int rank = 0; rank < ranks; ++rank) CHECK(std::string(board.complaints[rank]) == std::string());
  munmap(shared, sizeof(noticeboard));
}

using int_array = device_array<int, 1>;

template <class Error, class Action>
bool throws(const char* words, const Action& action) {
  const std::string message = message_of<Error>(action);
  return !message.empty() && message.find(words) != std::string::npos;
}

/// Element `r` is NaN on rank `r` alone.
template <class T>
void check_extremes(const member& self) {
  const int rank = self.world.rank();
  doubles own = {1, 1, 1, -1.0 - rank, rank - 1.0, rank == 1 ? HUGE_VAL : 2, rank == 2 ? -HUGE_VAL : 2};
  own[static_cast<std::size_t>(rank)] = rank == 1 ? -NAN : NAN;
  std::vector<T> rounded;
  for (const double x : own) rounded.push_back(detail::convert<T>(x));
  const auto values = device_array<T, 1>::from(rounded);
  device_array<T, 1> least(7);
  const graph find_least = capture([&] { self.world.all_reduce(least, values, reduce_op::min); });
  find_least.launch();
  expect(test::mismatch(to_vector(least), {NAN, NAN, NAN, -3, -1, 2, -HUGE_VAL}, 0).empty());
  const auto greatest = self.world.all_reduce(values, reduce_op::max);
  expect(test::mismatch(to_vector(greatest), {NAN, NAN, NAN, -1, 1, HUGE_VAL, 2}, 0).empty());
}

TEST_CASE("NCCL's min and max keep a NaN from any rank") {
  on_ranks(3, [](const member& self) {
    check_extremes<float>(self);
    check_extremes<double>(self);
    check_extremes<half>(self);
    check_extremes<bfloat16>(self);
  });
}

TEST_CASE("NCCL ranks gather, broadcast and exchange halos, again and again and from graphs") {
  on_ranks(3, [](const member& self) {
    const nccl_communicator& world = self.world;
    const int r = world.rank();
    int_array whole(5);
    world.all_gather(whole, int_array::from({0, 1, 2, 3, 4})(world.local_slice(5)));
    expect(to_vector(whole) == ints{0, 1, 2, 3, 4});

    int_array x = int_array::from({-1, r, -1});
    const auto pass_on = [&] {
      world.exchange_halos(x, 1, boundary::periodic);
      copy(x(slice(1, 2)), x(slice(0, 1)));
    };
    const graph twice = capture([&] { pass_on(), pass_on(); });
    twice.launch();
    const raw_stream other;
    current_stream().synchronize();
    const raw_graph once(other, [&] { on(other, pass_on); });
    once.launch();
    must(cudaStreamSynchronize(other));
    for (int i = 0; i < 70; ++i) pass_on();
    expect(x(1).item() == (r + 2) % 3);
    {
      const roadblock block;
      pass_on();
      expect(block.stands());
    }
    world.broadcast(x, 2);
    expect(x(1).item() == 0);
  });
}

TEST_CASE("when one NCCL rank throws or differs, all throw, and they can go on") {
  on_ranks(4, [](const member& self) {
    const nccl_communicator& world = self.world;
    const ints before(static_cast<std::size_t>(world.local_range(7).count + 4), world.rank());
    int_array x = int_array::from(before);
    const auto check_all_throw = [&](const auto& collective) {
      expect(world.rank() == 3 ? throws<shape_error>("no room", collective)
                               : throws<communication_error>("rank 3 cannot take part", collective));
    };
    check_all_throw([&] { world.exchange_halos(x, 2); });
    check_all_throw([&] { return capture([&] { world.exchange_halos(x, 2); }); });
    expect(throws<communication_error>("differs", [&] { world.broadcast(x); }));
    expect(to_vector(x) == before);

    device_array<bool, 0> again = device_array<bool, 0>::from(true);
    expect(throws<device_error>("while_loop outside the capture", [&] {
      return capture([&] { while_loop(again, [&] { world.all_reduce(again, again); }); });
    }));
    expect(world.all_reduce(x(0)).item() == 6);
  });
}

TEST_CASE("when one NCCL rank departs from a call that the others repeat, all throw by their next wait") {
  on_ranks(3, [](const member& self) {
    int_array x = int_array::from({1, 2, 3, 4});
    self.world.broadcast(x);
    expect(throws<communication_error>("differs", [&] {
      self.world.broadcast(x(slice(0, self.world.rank() == 0 ? 2 : 4)));
      return to_vector(x);
    }));
    meet(self.board.midway, 3);
    self.world.abort();
    expect(throws<communication_error>("differs", [&] { return to_vector(x); }));
  });
}

enum class noticed_by { wait, graph_wait, caller };

template <noticed_by How>
void outlive_a_peer(const member& self) {
  int_array x = int_array::from({4});
  int_array total(1);
  const auto add_up = [&] { self.world.all_reduce(total, x); };
  const auto read = [&] { return total(0).item(); };
  for (int i = 0; i < 10; ++i) add_up();
  std::optional<graph> recorded;
  if (How == noticed_by::graph_wait) recorded = capture([&] { add_up(), add_up(); });
  expect(read() == 8);
  if (self.world.rank() == 1) {
    meet(self.board.midway, 2);
    ++self.board.ended;
    std::_Exit(0);
  }
  recorded ? recorded->launch() : add_up();
  meet(self.board.midway, 2);
  if (How == noticed_by::caller) {
    while (detail::settled_state(self.comm) == ncclSuccess) std::this_thread::yield();
  } else {
    expect(throws<communication_error>("has failed", read));
    expect(throws<communication_error>("has failed", synchronize));
  }
  recorded.reset();
  ncclCommAbort(self.comm);
  expect(throws<communication_error>("has failed", read));
  expect(throws<communication_error>("has failed", add_up));
}

TEST_CASE("a wait throws when an NCCL peer has died, and again after the abort") {
  on_ranks(2, outlive_a_peer<noticed_by::wait>);
}
TEST_CASE("a wait for a graph throws when an NCCL peer has died") {
  on_ranks(2, outlive_a_peer<noticed_by::graph_wait>);
}
TEST_CASE("a wait throws after the caller has itself noticed a dead NCCL peer, and aborted") {
  on_ranks(2, outlive_a_peer<noticed_by::caller>);
}

}  // namespace
}  // namespace test
