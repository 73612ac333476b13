// One .npy file, of which each rank reads or writes its own rows.
#pragma once

#include "../npy.hpp"
#include "array.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

/// Gives every rank the first rank's number.
inline std::uint64_t first_ranks(rank_group& group, std::uint64_t own) {
  const int device = group.device();
  const auto room = strided<std::uint64_t, 1>::allocate(shape{1}, device);
  detail::copy_contiguous(room, detail::borrow(&own, room.extents, room.strides, host_device));
  std::vector<std::size_t> bounds(static_cast<std::size_t>(group.size) + 1, sizeof(own));
  bounds[0] = 0;
  group.all_gather({room.owner.get(), reinterpret_cast<char*>(room.data), sizeof(own)}, bounds);
  read_bytes(&own, *room.owner, room.data, sizeof(own));
  return own;
}

template <class T, int N, class Space, class Transport>
basic_distributed_array<T, N, Space> load_rows(const communicator<Transport>& world,
                                               const std::filesystem::path& path) {
  const std::shared_ptr<rank_group> group = rank_group::of(world);
  const std::string context = "load_npy: " + path.string();
  std::unique_ptr<input_file> file;
  std::unique_ptr<npy_source<T, N, input_file>> source;
  group->in_lockstep("load_npy", [&] {
    file = std::make_unique<input_file>(context, path);
    source = std::make_unique<npy_source<T, N, input_file>>(context, *file);
    if (source->header.fortran_order && N > 1)
      fail<io_error>(context, " is in Fortran order, so a rank's rows do not lie together; save it in C order");
  });
  basic_distributed_array<T, N, Space> made(world, source->extents);
  const auto own = made.local();
  group->in_lockstep("load_npy", [&] {
    const strided<T, N>& rows = internals::ref(own);
    file->skip(
        static_cast<std::uint64_t>(made.local_range().start * (rows.extents.elements() == 0 ? 0 : rows.strides[0])) *
        static_cast<std::uint64_t>(source->header.type.bytes));
    piece_buffer<T, N> room(rows, npy_piece<T>);
    detail::for_each_piece(rows, npy_piece<T>, [&](const strided<T, N>& piece) {
      const strided<T, N> staged = piece.device() == host_device ? piece : room.shaped(piece.extents);
      source->read(context, *file, source->header.big_endian, staged.data, piece.extents.elements());
      if (staged.data != piece.data) detail::copy_contiguous(piece, staged);
    });
  });
  return made;
}

}  // namespace detail

/// Reads a file that every rank can see, as `load_npy` does, with each rank taking its own rows. The result is a
/// `distributed_array` for an NCCL communicator, and for MPI a `distributed_host_array` unless `Space` is
/// `device_space`. Also throws `io_error` for a file in Fortran order. If one rank fails, the others throw
/// `communication_error`.
template <class T, int N, class Space = void, class Transport>
[[nodiscard]] auto load_npy(const detail::communicator<Transport>& world, const std::filesystem::path& path) {
  return detail::load_rows<T, N, std::conditional_t<std::is_void_v<Space>, typename Transport::space, Space>>(world,
                                                                                                              path);
}

inline namespace INGOT_DETAIL_COMPILER {

/// Writes one ordinary file, in a directory that every rank can see, with each rank writing its own rows. It replaces
/// the old file only once all have succeeded. If one rank fails, the others throw `communication_error`.
template <expression E>
  requires(detail::space_facts<detail::space_of<E>>::split && detail::rank_of<E> > 0)
void save_npy(const std::filesystem::path& path, E&& e) {
  using T = detail::value_of<E>;
  using array = detail::array_in<T, detail::rank_of<E>, detail::space_of<E>>;
  const array& all = std::forward<E>(e);  // Anything else is materialised.
  detail::rank_group& group = *detail::shard_of("save_npy", all).group;
  const std::string context = "save_npy: " + path.string();
  const auto extents = all.shape();
  const std::string header =
      detail::format_npy_header({detail::npy_type_of<T>, false, false, {extents.begin(), extents.end()}});
  const auto together = [&](detail::callback<> step) { group.in_lockstep("save_npy", step); };

  std::unique_ptr<detail::replacing_file> file;
  together([&] {
    if (group.rank != 0) return;
    file = std::make_unique<detail::replacing_file>(context, path, true);
    file->write(header.data(), header.size());
  });
  const std::uint64_t number = detail::first_ranks(group, file ? file->number() : 0);
  together([&] {
    const detail::npy_bytes bytes = detail::npy_bytes_of("save_npy", all.local());
    const index_t start = all.local_range().start * detail::shard_of("save_npy", all).row_bytes;
    detail::file_part part(context, path, number, static_cast<index_t>(header.size()) + start);
    bytes.next();  // The header of these rows alone.
    for (std::string_view piece; !(piece = bytes.next()).empty();) part.write(piece.data(), piece.size());
    part.finish();
  });
  together([&] {
    if (file) file->commit();
  });
}

}  // namespace INGOT_DETAIL_COMPILER
}  // namespace ingot::inline INGOT_ABI
