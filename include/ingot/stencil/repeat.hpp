// Any statement, repeated with a launch for each step.
#pragma once

#include "../array/array.hpp"
#include "twins.hpp"

namespace ingot::inline INGOT_ABI::detail {

/// A right side that is live and has a tape of its own.
template <class X>
auto live_copy(const X& x) {
  if constexpr (expression<X>) {
    auto made = ingot::lazy(x);
    detail::make_live(internals::node(made).values, bound_to::memory);  // Twins take the place of some.
    return made;
  } else {
    return x;
  }
}

template <class X>
void list_leaves([[maybe_unused]] leaf_list& all, [[maybe_unused]] X& x) {
  if constexpr (expression<X>) all.add(internals::node(x).values.words);
}

/// A destination's type, with other elements.
template <class D, class Elements>
auto view_like(Elements elements) {
  using view = basic_view<value_of<D>, rank_of<D>, space_of<D>>;
  return internals::make<view>(typename view::node_type{std::move(elements)});
}

/// A destination that the host writes in place even if an index may be bad.
template <class View>
struct expendable_view : View {
  using is_expendable = void;
};

template <class... X>
inline constexpr bool is_distributed = common_space<typename source_traits<std::remove_cvref_t<X>>::space...>::shared;

template <class Backend, class Destinations, class... X>
class repetition;
template <class Backend, class... D, class... X>
class repetition<Backend, type_list<D...>, X...> {
 public:
  /// With `dry`, describes one step.
  static void run(index_t steps, dry_run* dry, D&... destinations, const X&... x) {
    constexpr indices_below<sizeof...(X)> all;
    if constexpr (is_distributed<D..., X...>) {
      // A twin would not have the other ranks' rows.
      const sources here{{detail::live_copy(x)}...};
      for (index_t k = 0; k < (dry != nullptr ? 1 : steps); ++k) step(all, dry, here, destinations...);
    } else {
      run_at(all, steps, dry, destinations..., x...);
    }
  }

 private:
  using sources = record<decltype(detail::live_copy(std::declval<const X&>()))...>;

  static constexpr bool on_host = (std::is_same_v<space_of<D>, host_space> && ...);

  template <class View>
  static std::conditional_t<on_host, expendable_view<View>, View> written(const View& view) {
    return {view};
  }

  template <int... S, class... To>
  static void step(indices<S...>, dry_run* dry, const sources& from, To&&... to) {
    assignment<Backend, type_list<std::remove_reference_t<To>...>,
               std::remove_cvref_t<decltype(detail::field_at<S>(from))>...>::run(dry, to...,
                                                                                 detail::field_at<S>(from)...);
  }

  template <int... S>
  static void run_at(indices<S...> all, index_t steps, dry_run* dry, D&... destinations, const X&... x) {
    const sources here{{detail::live_copy(x)}...};
    sources there{{detail::live_copy(x)}...};
    dry_run in_place;  // It also refuses a bad statement that has no steps.
    if (steps != 1) step(all, &in_place, here, destinations...);

    leaf_list read;
    (detail::list_leaves(read, detail::field_at<S>(there)), ...);
    twins second;
    (second.add_destination(internals::ref(destinations)), ...);
    second.cover(read);
    // After a bad index on the host, the destinations must hold the step before, which only a twin can bring back.
    const bool restores = on_host && (second.has_twin(internals::ref(destinations)) && ...);
    // An array with no memory takes a shape.
    const bool stays = (on_host && read.can_fault && !restores) || (!internals::ref(destinations).owner || ...);
    if (steps < 2 || stays || in_place.told.temporaries == 0 || !second.are_worthwhile()) {
      for (index_t k = 0; k < (dry != nullptr ? 1 : steps); ++k) step(all, dry, here, destinations...);
      return;
    }

    second.make(dry);
    second.redirect(read);
    const auto twin = [&]<class Own>(Own& own) { return detail::view_like<Own>(second.twin_of(internals::ref(own))); };
    const auto from_twins = [&] {
      if constexpr (on_host) {
        try {
          step(all, dry, there, written(detail::view_like<D>(internals::ref(destinations)))...);
        } catch (...) {
          if (restores && dry == nullptr) (ingot::assign(destinations, twin(destinations)), ...);
          throw;
        }
      } else {
        step(all, dry, there, destinations...);
      }
    };
    if (dry != nullptr) return from_twins();
    if (steps % 2 != 0) from_twins();
    for (index_t k = 0; k < steps / 2; ++k) {
      step(all, nullptr, here, written(twin(destinations))...);
      from_twins();
    }
  }
};

}  // namespace ingot::inline INGOT_ABI::detail
