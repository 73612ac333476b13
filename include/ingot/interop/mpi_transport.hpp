// The collectives as MPI calls on host memory.
#pragma once

// MPI's old C++ bindings would need a library of their own.
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif
#include <mpi.h>

#include <cstring>
#include <utility>

#include "communicator.hpp"

namespace ingot::inline INGOT_ABI::detail {

inline void check_mpi(int status, const char* operation) {
  if (status == MPI_SUCCESS) return;
  char words[MPI_MAX_ERROR_STRING] = {};
  int length = 0;
  MPI_Error_string(status, words, &length);
  fail<communication_error>(operation, ": ", std::string(words));
}

inline bool mpi_is_running() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

/// Whether MPI's thread level lets this thread call it. MPI is running.
inline bool mpi_admits_this_thread() {
  int level = MPI_THREAD_SINGLE;
  int is_main = 0;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  return level >= MPI_THREAD_SERIALIZED || is_main != 0;
}

inline void check_mpi_thread(const char* operation) {
  if (mpi_admits_this_thread()) return;
  fail<communication_error>(operation,
                            ": only the thread that started MPI may call it; for others, ask "
                            "MPI_Init_thread for MPI_THREAD_SERIALIZED or MPI_THREAD_MULTIPLE");
}

/// Owns an MPI object. One that dies where MPI cannot be called is left to `MPI_Finalize`.
template <class Handle, int (*Free)(Handle*)>
class mpi_object {
 public:
  template <class Make>
  mpi_object(const char* operation, const Make& make) {
    detail::check_mpi(make(&handle_), operation);
  }
  mpi_object(mpi_object&& other) noexcept : handle_(other.handle_), owned_(std::exchange(other.owned_, false)) {}
  mpi_object& operator=(mpi_object&& other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(owned_, other.owned_);
    return *this;
  }
  ~mpi_object() {
    if (owned_ && mpi_is_running() && mpi_admits_this_thread()) Free(&handle_);
  }

  operator Handle() const { return handle_; }

 private:
  Handle handle_{};
  bool owned_ = true;
};

/// MPI's own operations know neither `half` nor that NumPy's minimum and maximum keep a NaN.
template <class T, reduce_op Op>
void combine_for_mpi(void* in, void* in_out, int* count, MPI_Datatype*) {
  const auto load = [](const void* start, int i) {
    raw_t<T> x;
    std::memcpy(static_cast<void*>(&x), static_cast<const T*>(start) + i, sizeof(T));
    return detail::convert<compute_t<T>>(x);
  };
  using wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, compute_t<T>>;
  for (int i = 0; i < *count; ++i) {
    const auto a = load(in, i);
    const auto b = load(in_out, i);
    T result{};
    if constexpr (Op == reduce_op::sum) {
      result = detail::convert<T>(static_cast<wrapping>(a) + static_cast<wrapping>(b));
    } else if constexpr (Op == reduce_op::prod) {
      result = detail::convert<T>(static_cast<wrapping>(a) * static_cast<wrapping>(b));
    } else if constexpr (!is_complex<T>) {
      result = detail::convert<T>(a != a || (Op == reduce_op::min ? a < b : a > b) ? a : b);
    }
    std::memcpy(static_cast<void*>(static_cast<T*>(in_out) + i), &result, sizeof(T));
  }
}

using owned_comm = mpi_object<MPI_Comm, MPI_Comm_free>;

class mpi_transport {
 public:
  using space = host_space;

  /// MPI counts in `int`, so a message longer than `piece` bytes goes in several.
  explicit mpi_transport(MPI_Comm callers, std::size_t piece = std::size_t{1} << 30)
      : owner_(std::make_shared<owned_comm>("mpi_communicator",
                                            [&](MPI_Comm* own) { return MPI_Comm_dup(usable(callers), own); })),
        comm_(*owner_),
        piece_(piece) {
    check_mpi(MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN), "mpi_communicator");
    check_mpi(MPI_Comm_rank(comm_, &rank), "mpi_communicator");
    check_mpi(MPI_Comm_size(comm_, &size), "mpi_communicator");
  }

  int rank = 0;
  int size = 1;

  MPI_Comm native() const { return comm_; }

  void check_usable(const char* operation) const {
    if (!owner_) fail<value_error>(operation, ": this communicator was moved from");
    if (!mpi_is_running()) fail<communication_error>(operation, ": MPI_Finalize has been called");
    check_mpi_thread(operation);
  }

  /// MPI carries arrays of any device, and all that can be reduced.
  void admit(const char*, int) const {}
  template <class T, class Compiler>
  void admit_reduction(reduce_op) const {}

  void agree(const char* operation, const std::string& call, bool /*waits*/ = true) const {
    const ballot own = ballot::for_call(call);
    if (const std::string why = objection(call, own, total_of(operation, own), size); !why.empty())
      fail<communication_error>(why);
  }
  void refuse(const char* operation) const { total_of(operation, ballot::refusal_by(rank)); }

  template <class T, class Compiler>
  void all_reduce(const message& values, reduce_op op) const {
    const auto run = [&](MPI_Datatype type, MPI_Op how) {
      in_pieces(open(values, true), values.bytes, [&](char* start, int bytes) {
        check_mpi(MPI_Allreduce(MPI_IN_PLACE, start, bytes / int{sizeof(T)}, type, how, comm_), "all_reduce");
      });
    };
    if (op == reduce_op::sum && std::is_same_v<T, float>) return run(MPI_FLOAT, MPI_SUM);
    if (op == reduce_op::sum && std::is_same_v<T, double>) return run(MPI_DOUBLE, MPI_SUM);
    MPI_User_function* const functions[] = {combine_for_mpi<T, reduce_op::sum>, combine_for_mpi<T, reduce_op::prod>,
                                            combine_for_mpi<T, reduce_op::min>, combine_for_mpi<T, reduce_op::max>};
    const mpi_object<MPI_Datatype, MPI_Type_free> type("all_reduce", [](MPI_Datatype* made) {
      const int status = MPI_Type_contiguous(sizeof(T), MPI_BYTE, made);
      return status != MPI_SUCCESS ? status : MPI_Type_commit(made);
    });
    const mpi_object<MPI_Op, MPI_Op_free> how(
        "all_reduce", [&](MPI_Op* made) { return MPI_Op_create(functions[static_cast<int>(op)], 1, made); });
    run(type, how);
  }

  /// Rank `r` holds the bytes from `bounds[r]` to `bounds[r + 1]`.
  void all_gather(const message& whole, const std::vector<std::size_t>& bounds) const {
    if (whole.bytes > piece_) {
      for (std::size_t r = 0; r + 1 < bounds.size(); ++r)
        broadcast({whole.memory, whole.data + bounds[r], bounds[r + 1] - bounds[r]}, static_cast<int>(r));
      return;
    }
    std::vector<int> starts;
    std::vector<int> counts;
    for (std::size_t r = 0; r + 1 < bounds.size(); ++r) {
      starts.push_back(static_cast<int>(bounds[r]));
      counts.push_back(static_cast<int>(bounds[r + 1] - bounds[r]));
    }
    check_mpi(
        MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, open(whole, true), counts.data(), starts.data(), MPI_BYTE, comm_),
        "all_gather");
  }

  void broadcast(const message& values, int root) const {
    in_pieces(open(values, rank != root), values.bytes,
              [&](char* start, int bytes) { check_mpi(MPI_Bcast(start, bytes, MPI_BYTE, root, comm_), "broadcast"); });
  }

  void exchange(std::initializer_list<halo_shift> shifts) const {
    const auto partner = [](int other) { return other == halo_shift::nobody ? MPI_PROC_NULL : other; };
    for (const halo_shift& shift : shifts) {
      const char* out = open(shift.sent, false);
      char* in = open(shift.received, true);
      for (std::size_t done = 0; done < shift.sent.bytes || done < shift.received.bytes; done += piece_) {
        const int sent = next_piece(shift.sent.bytes, done);
        const int expected = next_piece(shift.received.bytes, done);
        check_mpi(MPI_Sendrecv(sent > 0 ? out + done : out, sent, MPI_BYTE, partner(shift.to), 0,
                               expected > 0 ? in + done : in, expected, MPI_BYTE, partner(shift.from), 0, comm_,
                               MPI_STATUS_IGNORE),
                  "exchange_halos");
      }
    }
  }

  /// Two ranks list the parcels between them in the same order.
  void trade(const char* operation, const std::vector<parcel>& parcels) const {
    for (const parcel& one : parcels) open(one.bytes, one.incoming);
    std::vector<MPI_Request> requests;
    for (const parcel& one : parcels) {
      in_pieces(one.bytes.data, one.bytes.bytes, [&](char* start, int bytes) {
        MPI_Request* request = &requests.emplace_back();
        check_mpi(one.incoming ? MPI_Irecv(start, bytes, MPI_BYTE, one.peer, 0, comm_, request)
                               : MPI_Isend(start, bytes, MPI_BYTE, one.peer, 0, comm_, request),
                  operation);
      });
    }
    check_mpi(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE), operation);
  }

 private:
  static MPI_Comm usable(MPI_Comm comm) {
    if (!mpi_is_running()) fail<communication_error>("mpi_communicator: call MPI_Init first, and MPI_Finalize last");
    if (comm == MPI_COMM_NULL) fail<value_error>("mpi_communicator: the communicator is MPI_COMM_NULL");
    check_mpi_thread("mpi_communicator");
    int joins_two_groups = 0;
    check_mpi(MPI_Comm_test_inter(comm, &joins_two_groups), "mpi_communicator");
    if (joins_two_groups != 0)
      fail<value_error>("mpi_communicator: this is an intercommunicator; join its groups with MPI_Intercomm_merge");
    return comm;
  }

  ballot total_of(const char* operation, ballot words) const {
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, &words, ballot::words, MPI_UINT64_T, MPI_SUM, comm_), operation);
    return words;
  }

  /// Waits for the copies that still use a message's memory.
  static char* open(const message& m, bool write) {
    if (m.bytes != 0 && m.memory->ordered) wait_for_host_access(*m.memory, m.use(write).bytes, write);
    return m.data;
  }

  int next_piece(std::size_t bytes, std::size_t done) const {
    return done < bytes ? static_cast<int>(smallest(bytes - done, piece_)) : 0;
  }

  template <class Call>
  void in_pieces(char* start, std::size_t bytes, const Call& call) const {
    for (std::size_t done = 0; done < bytes; done += piece_) call(start + done, next_piece(bytes, done));
  }

  std::shared_ptr<owned_comm> owner_;  // Distributed arrays hold a copy of the transport.
  MPI_Comm comm_;
  std::size_t piece_;
};

}  // namespace ingot::inline INGOT_ABI::detail
