// Exchanging the split axis of a distributed array with the next one.
#pragma once

#include "array.hpp"

namespace ingot::inline INGOT_ABI {

/// A new distributed array with axes 0 and 1 of `u` exchanged, by one all-to-all. While it runs, a rank holds two more
/// shares.
template <class T, int N, class Space>
[[nodiscard]] basic_distributed_array<T, N, Space> transposed(const basic_distributed_array<T, N, Space>& u) {
  static_assert(N >= 2, "Ingot: transposed exchanges axes 0 and 1, so it needs an array with two axes at least");
  using room = detail::strided<T, N>;
  const detail::shard& from = detail::shard_of("transposed", u);
  detail::rank_group& group = *from.group;
  shape<N> extents = u.shape();
  std::swap(extents[0], extents[1]);
  auto result = detail::distributed_like<T, Space>(from.group, extents, from.device);
  if (u.size() == 0) return result;

  // A block has the rows that one rank gets, and the columns that another has as its rows.
  const auto block_for = [&](int receiver, int sender) {
    shape<N> own = extents;
    own[0] = group.share(extents[0], receiver).count();
    own[1] = group.share(extents[1], sender).count();
    return room::allocate(own, from.device);
  };
  const auto among = [&](index_t count, int rank) {
    const detail::row_range share = group.share(count, rank);
    return slice(share.begin, share.end);
  };
  const auto turned = ingot::swapaxes(u.local(), axis<0, 1>);
  std::vector<room> sent, received;
  std::vector<detail::parcel> parcels;
  const auto post = [&](const room& block, int peer, bool incoming) {
    const detail::message bytes{block.owner.get(), reinterpret_cast<char*>(block.data), room::bytes_for(block.extents)};
    if (peer != group.rank && bytes.bytes != 0) parcels.push_back({bytes, peer, incoming});
  };
  group.together("transposed", detail::text("transposed of ", detail::type_name<T>(), " ", u.shape()), from.device,
                 [&] {
                   for (int peer = 0; peer < group.size; ++peer) {
                     const room& block = sent.emplace_back(block_for(peer, group.rank));
                     ingot::assign(detail::as_view_in<Space>(block), turned(among(extents[0], peer)));
                     post(block, peer, false);
                     post(received.emplace_back(peer == group.rank ? block : block_for(group.rank, peer)), peer, true);
                   }
                 });
  group.trade("transposed", parcels);
  const auto own = result.local();
  for (int peer = 0; peer < group.size; ++peer)
    own(_, among(extents[1], peer)) = detail::as_view_in<Space>(received[static_cast<std::size_t>(peer)]);
  return result;
}

}  // namespace ingot::inline INGOT_ABI
