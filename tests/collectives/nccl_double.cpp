// What one GPU and one version of NCCL cannot show, against doubles of NCCL and of the CUDA runtime.
#include <ingot/distributed.hpp>

#include "fake_cuda/fake_cuda.hpp"
#include "support/arrays.hpp"

struct ncclComm {
  int rank = 0;
  int size = 2;
  ncclResult_t state = ncclSuccess;
  int polls_to_finish = 0;  // Above 0 for a non-blocking communicator.
  int polls_left = 0;
  bool stuck = false;  // Whether its kernels wait for a peer that does not come.
  bool peer_differs = false;
  bool ballots_are_stale = false;
  std::uint64_t peer_serial = 0;
  int polls = 0;
  int aborts = 0;
  int collectives = 0;
  ncclDataType_t last_type = ncclChar;
  cudaStream_t last_stream = cudaStreamLegacy;
  ncclRedOp_t last_op = ncclSum;
};

namespace {

int loaded_version = NCCL_VERSION_CODE;
ncclComm_t in_group = nullptr;

ncclResult_t answer(int* to, int value) {
  *to = value;
  return ncclSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
const char* ncclGetErrorString(ncclResult_t status) { return status == ncclRemoteError ? "remote error" : "other"; }
ncclResult_t ncclGetVersion(int* version) { return answer(version, loaded_version); }
ncclResult_t ncclCommUserRank(ncclComm_t comm, int* rank) { return answer(rank, comm->rank); }
ncclResult_t ncclCommCount(ncclComm_t comm, int* count) { return answer(count, comm->size); }
ncclResult_t ncclCommCuDevice(ncclComm_t comm, int* device) { return answer(device, comm->rank); }
ncclResult_t ncclGroupStart() { return ncclSuccess; }
ncclResult_t ncclGroupEnd() {
  in_group->polls_left = in_group->polls_to_finish;
  return in_group->polls_left > 0 ? ncclInProgress : ncclSuccess;
}
ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* state) {
  ++comm->polls;
  if (!comm->stuck) cudaStreamSynchronize(comm->last_stream);  // The double's GPU runs only when it is waited for.
  if (comm->polls_left > 0) --comm->polls_left;
  *state = comm->polls_left > 0 ? ncclInProgress : comm->state;
  return ncclSuccess;
}
ncclResult_t ncclCommAbort(ncclComm_t comm) { return answer(&comm->aborts, comm->aborts + 1); }
ncclResult_t ncclAllReduce(const void* own, void* total, std::size_t, ncclDataType_t type, ncclRedOp_t op,
                           ncclComm_t comm, cudaStream_t stream) {
  if (own != total) {  // Only a ballot is not reduced in place.
    auto sum = *static_cast<const ingot::detail::ballot*>(own);
    sum.fingerprint = 2 * sum.fingerprint + (comm->peer_differs ? 1 : 0);
    sum.serial += comm->ballots_are_stale ? comm->peer_serial : ++comm->peer_serial;
    std::memcpy(total, &sum, sizeof(sum));
    return ncclSuccess;
  }
  in_group = comm;
  ++comm->collectives;
  comm->last_type = type;
  comm->last_op = op;
  comm->last_stream = stream;
  cudaLaunchHostFunc(stream, [](void*) {}, nullptr);
  return ncclSuccess;
}
// No case here moves rows.
ncclResult_t ncclSend(const void*, std::size_t, ncclDataType_t, int, ncclComm_t, cudaStream_t) {
  return ncclInvalidUsage;
}
ncclResult_t ncclRecv(void*, std::size_t, ncclDataType_t, int, ncclComm_t, cudaStream_t) { return ncclInvalidUsage; }
ncclResult_t ncclAllGather(const void*, void*, std::size_t, ncclDataType_t, ncclComm_t, cudaStream_t) {
  return ncclInvalidUsage;
}
ncclResult_t ncclBroadcast(const void*, void*, std::size_t, ncclDataType_t, int, ncclComm_t, cudaStream_t) {
  return ncclInvalidUsage;
}
// Only a capture calls it, which nccl_ranks.cu tests.
cudaError_t cudaEventRecordWithFlags(cudaEvent_t, cudaStream_t, unsigned) { return cudaErrorNotSupported; }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace test {
namespace {

using flags = device_array<bool, 1>;

/// Whether work on one device may address an array that the other held before the communicators were made.
bool ranks_reach_each_other(int version) {
  loaded_version = version;
  const flags first = flags::from({true});
  const flags second = host_array<bool, 1>::from({true}).to(1);
  ncclComm comms[] = {{.rank = 0}, {.rank = 1}};
  for (ncclComm& comm : comms) CHECK(nccl_communicator(&comm).device() == comm.rank);
  const auto reaches = [](int device, const flags& other) {
    const bool* from = other.data();
    current_stream(other.device()).synchronize();
    const device_guard there(device);
    flags own(1);
    const cudaError_t status = cudaMemcpyAsync(own.data(), from, 1, cudaMemcpyDefault, current_stream());
    current_stream().synchronize();
    return status == cudaSuccess;
  };
  const bool forwards = reaches(0, second);
  CHECK(reaches(1, first) == forwards);
  return forwards;
}

TEST_CASE("up to NCCL 2.22, the ranks of one process may address each other's arrays") {
  CHECK(!ranks_reach_each_other(NCCL_VERSION(2, 23, 4)));
  CHECK(ranks_reach_each_other(NCCL_VERSION(2, 22, 3)));
}

TEST_CASE("a process with one rank leaves the other GPUs alone") {
  loaded_version = NCCL_VERSION(2, 22, 3);
  ncclComm comm;
  const auto calls = fake::calls_of([&] { CHECK(nccl_communicator(&comm).size() == 2); });
  for (const fake::call& made : calls) CHECK(made.name != "cudaMemPoolSetAccess");
  CHECK(!fake::has_context(1));
}

TEST_CASE("an NCCL that is too old is refused") {
  loaded_version = NCCL_VERSION(2, 13, 4);
  ncclComm comm;
  CHECK(message_of<communication_error>([&] { nccl_communicator{&comm}; }).find("2.14") != std::string::npos);
}

TEST_CASE("a failure in NCCL's background surfaces at the next collective, which queues nothing") {
  ncclComm comm;
  const nccl_communicator world(&comm);
  flags x = flags::from({true});
  world.all_reduce(x, x);
  comm.state = ncclRemoteError;
  CHECK(message_of<communication_error>([&] { world.all_reduce(x, x); }).find("remote error") != std::string::npos);
  CHECK(comm.collectives == 1);
}

TEST_CASE("every wait throws once a peer has failed, until the communicator is gone") {
  ncclComm comm{.stuck = true};
  flags x = flags::from({true});
  {
    const nccl_communicator world(&comm);
    world.all_reduce(x, x);
    auto near = pinned<bool>(1);
    copy(near, x);
    event mark;
    mark.record();
    comm.state = ncclRemoteError;
    const auto check_waits_throw = [&] {
      CHECK_THROWS_AS(x(0).item(), communication_error);
      CHECK_THROWS_AS(to_vector(x), communication_error);
      CHECK_THROWS_AS(near.at(0), communication_error);
      CHECK_THROWS_AS(mark.synchronize(), communication_error);
      CHECK_THROWS_AS(current_stream().synchronize(), communication_error);
      CHECK_THROWS_AS(synchronize(), communication_error);
    };
    check_waits_throw();
    const int polls = comm.polls;
    cudaDeviceSynchronize();  // As the caller's ncclCommAbort would end the kernels, and free the communicator.
    check_waits_throw();
    CHECK_THROWS_AS(world.all_reduce(x, x), communication_error);
    CHECK(comm.polls == polls);
  }
  CHECK_NOTHROW(synchronize());
}

TEST_CASE("a wait leaves alone a communicator with nothing in flight, which may have been destroyed") {
  ncclComm comm;
  const nccl_communicator world(&comm);
  flags x = flags::from({true});
  world.all_reduce(x, x);
  cudaDeviceSynchronize();
  const int polls = comm.polls;
  CHECK(x(0).item());
  CHECK(comm.polls == polls);
}

TEST_CASE("an abort fails later waits only if it cuts a collective short") {
  for (const bool stuck : {false, true}) {
    ncclComm comm{.stuck = stuck};
    const nccl_communicator world(&comm);
    flags x = flags::from({true});
    world.all_reduce(x, x);
    if (!stuck) current_stream().synchronize();
    world.abort();
    world.abort();
    cudaDeviceSynchronize();
    CHECK(comm.aborts == 1);
    CHECK(message_of<communication_error>([&] { return x(0).item(); }).empty() == !stuck);
    CHECK_THROWS_AS(world.all_reduce(x, x), communication_error);
  }
}

TEST_CASE("a new call that differs is refused at once, and a repeated one fails the communicator") {
  ncclComm comm{.peer_differs = true};
  const nccl_communicator world(&comm);
  flags x = flags::from({true});
  CHECK_THROWS_AS(world.all_reduce(x, x), communication_error);
  CHECK(comm.collectives == 0);
  comm.peer_differs = false;
  for (int i = 0; i < 200; ++i) world.all_reduce(x, x);
  CHECK(x(0).item());
  comm.peer_differs = true;
  world.all_reduce(x, x);
  CHECK(message_of<communication_error>([&] { return x(0).item(); }).find("differs") != std::string::npos);
}

TEST_CASE("the ranks agree on each new distributed array, even of a shape that they have made before") {
  ncclComm comm;
  const nccl_communicator world(&comm);
  const auto make = [&] { return distributed_array<float, 2>(world, 0, 3); };
  make();
  comm.peer_differs = true;
  CHECK(message_of<communication_error>(make).find("differs") != std::string::npos);
  comm.peer_differs = false;
  CHECK(make().shape() == shape{0, 3});
  CHECK_NOTHROW(synchronize());
}

TEST_CASE("a ballot that an abort has filled with an earlier call's words fails the wait") {
  ncclComm comm;
  const nccl_communicator world(&comm);
  flags x = flags::from({true});
  world.all_reduce(x, x);
  comm.ballots_are_stale = true;
  world.all_reduce(x, x);
  CHECK(message_of<communication_error>([&] { return x(0).item(); }).find("aborted") != std::string::npos);
}

TEST_CASE("without nvcc too, NCCL compares floats as integers, and their values come back") {
  ncclComm comm;
  const nccl_communicator world(&comm);
  const doubles all = {-HUGE_VAL, -2, -0.0, 0, 1e-310, 3, HUGE_VAL, NAN};
  for (const reduce_op op : {reduce_op::min, reduce_op::max}) {
    CHECK_CLOSE(to_vector(world.all_reduce(to_device(all), op)), all, 0);
    CHECK(comm.last_type == ncclInt64);
  }
}

TEST_CASE("the keys of all halves are in their order, with a NaN at the end that wins") {
  using keys = detail::float_keys<half>;
  using detail::recoding;
  const auto key_of = [](std::int16_t bits, recoding how) {
    keys::key code = 0;
    keys::recode(bits, code, how);
    return code;
  };
  float before = -HUGE_VALF;
  int wrong = 0;
  for (keys::key code = keys::least; code <= keys::most; ++code) {
    std::int16_t bits = 0;
    keys::recode(bits, code, recoding::from_keys);
    const float value = __half2float(__short_as_half(bits));
    const bool nan = std::isnan(value);
    wrong += key_of(bits, recoding::to_min_keys) != (nan ? keys::least : code) ||
             key_of(bits, recoding::to_max_keys) != (nan ? keys::most : code) || value < before;
    if (!nan) before = value;
  }
  CHECK(wrong == 0);
  CHECK(before == HUGE_VALF);
}

TEST_CASE("a collective on a non-blocking communicator returns once its work is queued") {
  ncclComm comm{.polls_to_finish = 3, .polls_left = 3};
  const nccl_communicator world(&comm);
  CHECK(comm.polls_left == 0);
  flags x = flags::from({true});
  world.all_reduce(x, x);
  CHECK(comm.polls_left == 0);
}

TEST_CASE("NCCL combines bools with no arithmetic that could wrap to false") {
  ncclComm comm;
  const nccl_communicator world(&comm);
  flags x = flags::from({true});
  world.all_reduce(x, x, reduce_op::prod);
  CHECK(comm.last_op == ncclMin);
  world.all_reduce(x, x, reduce_op::sum);
  CHECK(comm.last_op == ncclMax);
}

}  // namespace
}  // namespace test
