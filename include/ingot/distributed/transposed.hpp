// Exchanging the split axis of a distributed array with the next one.
#pragma once

#include "array.hpp"

namespace ingot::inline INGOT_ABI {
namespace detail {

inline slice share_among(const rank_group& group, index_t count, int rank) {
  const row_range share = group.share(count, rank);
  return {share.begin, share.end};
}

/// `from` has this rank's rows of an array, and `to` gets its rows of that with axes 0 and 1 exchanged.
template <class Space, class T, int N>
void exchange_axes(rank_group& group, const strided<T, N>& to, const strided<T, N>& from, int device) {
  using room = strided<T, N>;
  shape<N> extents = to.extents;
  extents[0] = from.extents[1];
  if (extents.elements() == 0) return;

  // A block has the rows that one rank gets, and the columns that another has as its rows.
  const auto block_for = [&](int receiver, int sender) {
    shape<N> own = extents;
    own[0] = group.share(extents[0], receiver).count();
    own[1] = group.share(extents[1], sender).count();
    return room::allocate(own, device);
  };
  const auto turned = ingot::swapaxes(detail::as_view_in<Space>(from), axis<0, 1>);
  std::vector<room> sent, received;
  std::vector<parcel> parcels;
  const auto post = [&](const room& block, int peer, bool incoming) {
    const message bytes{block.owner.get(), reinterpret_cast<char*>(block.data), room::bytes_for(block.extents)};
    if (peer != group.rank && bytes.bytes != 0) parcels.push_back({bytes, peer, incoming});
  };
  group.together("transposed", text("transposed into ", type_name<T>(), " ", extents), device, [&] {
    for (int peer = 0; peer < group.size; ++peer) {
      const room& block = sent.emplace_back(block_for(peer, group.rank));
      ingot::assign(detail::as_view_in<Space>(block), turned(share_among(group, extents[0], peer)));
      post(block, peer, false);
      post(received.emplace_back(peer == group.rank ? block : block_for(group.rank, peer)), peer, true);
    }
  });
  group.trade("transposed", parcels);
  for (int peer = 0; peer < group.size; ++peer) {
    detail::as_view_in<Space>(to)(_, share_among(group, extents[1], peer)) =
        detail::as_view_in<Space>(received[static_cast<std::size_t>(peer)]);
  }
}

}  // namespace detail

/// A new distributed array with axes 0 and 1 of `u` exchanged, by one all-to-all. While it runs, a rank holds two more
/// shares.
template <class T, int N, class Space>
[[nodiscard]] basic_distributed_array<T, N, Space> transposed(const basic_distributed_array<T, N, Space>& u) {
  static_assert(N >= 2, "Ingot: transposed exchanges axes 0 and 1, so it needs an array with two axes at least");
  const detail::shard& from = detail::shard_of("transposed", u);
  shape<N> extents = u.shape();
  std::swap(extents[0], extents[1]);
  auto result = detail::distributed_like<T, Space>(from.group, extents, from.device);
  detail::exchange_axes<Space>(*from.group, detail::own_rows(result), detail::own_rows(u), from.device);
  return result;
}

}  // namespace ingot::inline INGOT_ABI
