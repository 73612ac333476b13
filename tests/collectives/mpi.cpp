// The collectives on MPI. Every rank runs every case, so none may leave one early.
#include <catch2/catch_session.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <future>
#include <ingot/mpi.hpp>
#include <limits>

#include "support/arrays.hpp"

namespace test {
namespace {

using Catch::Matchers::ContainsSubstring;
using matrix = host_array<int, 2>;

/// Cuts messages into pieces of 16 bytes, as the real one does past 2^30.
struct short_message_communicator : detail::communicator<detail::mpi_transport> {
  short_message_communicator() : communicator(detail::mpi_transport(MPI_COMM_WORLD, 16)) {}
};

void with_both(void (*check)(const detail::communicator<detail::mpi_transport>&)) {
  check(mpi_communicator(MPI_COMM_WORLD));
  check(short_message_communicator());
}

/// Row `i` is `first + i` and its negative.
matrix rows_from(index_t first, index_t count) {
  matrix m(count, 2);
  for (index_t i = 0; i < count; ++i) m.at(i, 1) = -(m.at(i, 0) = static_cast<int>(first + i));
  return m;
}

/// A copy of a matrix that is not contiguous.
host_view<int, 2> scattered(const matrix& m) {
  matrix room(2, m.extent(0));
  copy(transpose(room), m(ellipsis));
  return transpose(room);
}

template <class T>
T reduced(const mpi_communicator& world, T own, reduce_op op) {
  return world.all_reduce(host_array<T, 0>::from(own), op).item();
}

}  // namespace

TEST_CASE("the shares of the ranks are consecutive and nearly equal") {
  const mpi_communicator world(MPI_COMM_WORLD);
  for (const index_t n : {0, 1, 7, 12}) {
    const auto [start, count] = world.local_range(n);
    index_t before = 0;
    MPI_Exscan(&count, &before, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    CHECK(start == (world.rank() == 0 ? 0 : before));
    CHECK(count == n / world.size() + (world.rank() < n % world.size() ? 1 : 0));
    CHECK(to_vector(rows_from(0, n)(world.local_slice(n))) == to_vector(rows_from(start, count)));
  }
}

TEST_CASE("all_reduce combines into a new array, in place, and into a strided view") {
  with_both([](const auto& world) {
    const int n = world.size();
    matrix own = rows_from(world.rank(), 5);
    ints sums;
    for (int i = 0; i < 5; ++i) sums.insert(sums.end(), {n * i + n * (n - 1) / 2, -n * i - n * (n - 1) / 2});
    CHECK(to_vector(world.all_reduce(own)) == sums);
    CHECK(to_vector(own) == to_vector(rows_from(world.rank(), 5)));

    const host_view<int, 2> view = scattered(own);
    world.all_reduce(view, view);
    CHECK(to_vector(view) == sums);
    world.all_reduce(own, own, reduce_op::max);
    CHECK((own.at(4, 0) == n + 3 && own.at(4, 1) == -4));
  });
}

TEST_CASE("all_reduce treats NaN, bool, half and overflow as NumPy does") {
  const mpi_communicator world(MPI_COMM_WORLD);
  const int n = world.size();
  CHECK(reduced(world, 0.5, reduce_op::sum) == 0.5 * n);
  CHECK(reduced(world, 2.0, reduce_op::prod) == 1 << n);
  CHECK(reduced(world, 1.0 * world.rank(), reduce_op::min) == 0);
  for (int odd_one = 0; odd_one < n; ++odd_one) {
    const bool mine = world.rank() == odd_one;
    const double value = mine ? std::numeric_limits<double>::quiet_NaN() : 1;
    CHECK(std::isnan(reduced(world, value, reduce_op::min)));
    CHECK(std::isnan(reduced(world, value, reduce_op::max)));
    CHECK(reduced(world, mine, reduce_op::sum));
    CHECK(reduced(world, mine, reduce_op::prod) == (n == 1));
  }
  CHECK(static_cast<float>(reduced(world, half(1.5F), reduce_op::sum)) == 1.5F * static_cast<float>(n));
  CHECK(reduced<std::uint8_t>(world, 200, reduce_op::sum) == 200 * n % 256);
}

TEST_CASE("all_gather joins uneven and empty parts") {
  with_both([](const auto& world) {
    for (const index_t n : {0, 1, 6, 7}) {
      const auto [start, count] = world.local_range(n);
      const host_view<int, 2> whole = scattered(rows_from(100, n));
      world.all_gather(whole, rows_from(start, count)(ellipsis));
      CHECK(to_vector(whole) == to_vector(rows_from(0, n)));
    }
  });
}

TEST_CASE("broadcast copies from any rank") {
  with_both([](const auto& world) {
    for (int root = 0; root < world.size(); ++root) {
      matrix dense = rows_from(10 * world.rank(), 5);
      const host_view<int, 2> strided = scattered(dense);
      world.broadcast(dense, root);
      world.broadcast(strided, root);
      CHECK(to_vector(dense) == to_vector(rows_from(10 * root, 5)));
      CHECK(to_vector(strided) == to_vector(dense));
    }
  });
}

TEST_CASE("halos come from the neighbours, and wrap around if the boundary is periodic") {
  with_both([](const auto& world) {
    const index_t n = 13;
    const index_t width = 3;
    const auto [start, count] = world.local_range(n);
    for (const boundary ends : {boundary::open, boundary::periodic}) {
      matrix dense = rows_from(start - width, count + 2 * width);
      matrix expected = dense;
      for (index_t i = 0; i < dense.extent(0); ++i) {
        if (i >= width && i < count + width) continue;
        const index_t row = start - width + i;
        dense.at(i, 0) = dense.at(i, 1) = 99;
        const bool filled = ends == boundary::periodic || (row >= 0 && row < n);
        expected.at(i, 0) = filled ? static_cast<int>((row + n) % n) : 99;
        expected.at(i, 1) = filled ? -expected.at(i, 0) : 99;
      }
      const host_view<int, 2> strided = scattered(dense);
      world.exchange_halos(dense, width, ends);
      world.exchange_halos(strided, width, ends);
      CHECK(to_vector(dense) == to_vector(expected));
      CHECK(to_vector(strided) == to_vector(expected));
    }
  });
}

TEST_CASE("bad arguments are refused before anything is sent") {
  mpi_communicator world(MPI_COMM_WORLD);
  matrix m = rows_from(0, 5);
  CHECK_THROWS_AS(world.all_reduce(m, rows_from(0, 4)), shape_error);
  CHECK_THROWS_AS(world.all_gather(m, rows_from(0, 6)(ellipsis)), shape_error);
  CHECK_THROWS_AS(world.broadcast(m, world.size()), value_error);
  CHECK_THROWS_AS(world.exchange_halos(m, 2), shape_error);
  CHECK_THROWS_AS(world.exchange_halos(m, -1), value_error);
  CHECK_THROWS_AS(world.local_slice(-1), value_error);
  CHECK_THROWS_AS(mpi_communicator(MPI_COMM_NULL), value_error);
  const mpi_communicator moved = std::move(world);
  CHECK_THROWS_AS(world.broadcast(m), value_error);  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("a collective outdates the expressions that read what it writes, and no others") {
  const mpi_communicator world(MPI_COMM_WORLD);
  matrix m = rows_from(0, 3);
  const auto halo = -m(0, 0);
  const auto inside = -m(1, 0);
  world.exchange_halos(m, 1, boundary::periodic);
  CHECK_THROWS_AS(halo.item(), value_error);
  CHECK(inside.item() == -1);
}

TEST_CASE("any true byte is true in all_reduce") {
  const mpi_communicator world(MPI_COMM_WORLD);
  std::uint8_t byte = 128;
  const auto flag = wrap_host(reinterpret_cast<bool*>(&byte), shape<0>{});
  for (const reduce_op op : {reduce_op::sum, reduce_op::prod}) {
    byte = 128;
    world.all_reduce(flag, flag, op);
    CHECK((byte == 1 || (world.size() == 1 && byte != 0)));
  }
}

TEST_CASE("an intercommunicator is refused") {
  const mpi_communicator world(MPI_COMM_WORLD);
  if (world.size() == 1) SKIP("needs two ranks");
  const int side = world.rank() % 2;
  MPI_Comm group = MPI_COMM_NULL;
  MPI_Comm between = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, side, 0, &group);
  MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, 1 - side, 0, &between);
  CHECK_THROWS_AS(mpi_communicator(between), value_error);
  MPI_Comm_free(&between);
  MPI_Comm_free(&group);
}

TEST_CASE("another thread may communicate only if MPI's thread level allows it") {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  const mpi_communicator world(MPI_COMM_WORLD);
  matrix m = rows_from(0, 1);
  const auto is_refused = [](const auto& action) {
    return !std::async(std::launch::async, [&] { return message_of<communication_error>(action); }).get().empty();
  };
  CHECK(is_refused([&] { world.broadcast(m); }) == (level < MPI_THREAD_SERIALIZED));
  CHECK(is_refused([] { mpi_communicator{MPI_COMM_WORLD}; }) == (level < MPI_THREAD_SERIALIZED));
}

TEST_CASE("when one rank throws, so do the others, and nothing is written") {
  const mpi_communicator world(MPI_COMM_WORLD);
  const bool last = world.rank() == world.size() - 1;
  const auto check_all_throw = [&]<class Own>(std::type_identity<Own>, const auto& collective) {
    matrix m = rows_from(world.rank(), last ? 5 : 6);
    const ints before = to_vector(m);
    if (last) {
      CHECK_THROWS_AS(collective(m), Own);
    } else {
      CHECK_THAT(message_of<communication_error>([&] { collective(m); }),
                 ContainsSubstring(detail::text("rank ", world.size() - 1, " cannot take part")));
    }
    CHECK(to_vector(m) == before);
  };
  check_all_throw(std::type_identity<shape_error>{}, [&](matrix& m) { world.exchange_halos(m, 2); });
  check_all_throw(std::type_identity<value_error>{}, [&](matrix& m) { world.broadcast(m, last ? -1 : 0); });
  check_all_throw(std::type_identity<shape_error>{}, [&](matrix& m) {
    world.all_gather(m(slice(0, 5)), rows_from(50, world.local_range(5).count + (last ? 1 : 0)));
  });
  const auto picks = host_array<int, 1>::from({last ? 9 : 1});
  check_all_throw(std::type_identity<index_error>{}, [&](matrix& m) { world.all_reduce(m(slice(0, 1)), m(picks)); });
  check_all_throw(std::type_identity<index_error>{}, [&](matrix& m) { return world.all_reduce(m(picks)); });
  CHECK(reduced(world, 1, reduce_op::sum) == world.size());
}

TEST_CASE("calls that differ between the ranks throw on all of them, and nothing is written") {
  const mpi_communicator world(MPI_COMM_WORLD);
  if (world.size() == 1) SKIP("needs two ranks");
  const bool first = world.rank() == 0;
  matrix m = rows_from(10 * world.rank(), 6);
  host_array<float, 2> same_bytes(6, 2);
  const auto differs = [](const auto& collective) {
    return message_of<communication_error>(collective).find("another rank's call differs") != std::string::npos;
  };
  CHECK(differs([&] { world.broadcast(m(slice(0, first ? 3 : 6))); }));
  CHECK(differs([&] { world.broadcast(m(slice(0, first ? 0 : 6))); }));
  CHECK(differs([&] { world.broadcast(m, first ? 0 : 1); }));
  CHECK(differs([&] { first ? world.broadcast(m) : world.broadcast(same_bytes); }));
  CHECK(differs([&] { first ? world.broadcast(m) : world.all_reduce(m, m); }));
  CHECK(differs([&] { world.all_reduce(m, rows_from(0, 6), first ? reduce_op::min : reduce_op::max); }));
  CHECK(differs([&] { world.exchange_halos(m, first ? 1 : 2); }));
  CHECK(differs([&] { world.exchange_halos(m(_, slice(0, first ? 1 : 2))); }));
  CHECK(differs([&] { world.exchange_halos(m, 1, first ? boundary::open : boundary::periodic); }));
  CHECK(to_vector(m) == to_vector(rows_from(10 * world.rank(), 6)));
  CHECK(reduced(world, 1, reduce_op::sum) == world.size());
}

TEST_CASE("device arrays travel through pinned memory, but not inside a capture") {
  if (device_count() == 0) SKIP("needs a GPU");
  const mpi_communicator world(MPI_COMM_WORLD);
  const auto [start, count] = world.local_range(7);
  device_array<int, 2> whole(7, 2);
  world.all_gather(whole, to_device(rows_from(start, count)));
  CHECK(to_vector(whole) == to_vector(rows_from(0, 7)));
  CHECK(world.all_reduce(whole)(6, 0).item() == 6 * world.size());

  device_array<int, 2> own = to_device(rows_from(world.rank(), 3));
  world.broadcast(own, world.size() - 1);
  CHECK(to_vector(own) == to_vector(rows_from(world.size() - 1, 3)));
  CHECK_THROWS_AS(capture([&] { world.broadcast(own); }), device_error);
}

}  // namespace test

int main(int argc, char** argv) {
  const auto too_early = test::message_of<ingot::communication_error>([] { ingot::mpi_communicator{MPI_COMM_WORLD}; });
  int level = MPI_THREAD_SINGLE;
  const bool any_thread = std::getenv("INGOT_TEST_ANY_THREAD") != nullptr;
  MPI_Init_thread(&argc, &argv, any_thread ? MPI_THREAD_SERIALIZED : MPI_THREAD_FUNNELED, &level);
  const ingot::mpi_communicator outlives_mpi(MPI_COMM_WORLD);
  Catch::Session session;
  session.configData().runOrder = Catch::TestRunOrder::Declared;
  const int failures = session.run(argc, argv);
  MPI_Finalize();
  return failures == 0 && !too_early.empty() ? 0 : 1;
}
