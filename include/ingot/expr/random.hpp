// Counter-based random numbers: each element is one block of Philox4x32-10, so it needs no state and no order.
#pragma once

#include "../core/divider.hpp"
#include "../scalar/vector_math.hpp"
#include "draw_counter.hpp"
#include "generators.hpp"

namespace ingot::inline INGOT_ABI {

namespace detail {

struct philox_block {
  std::uint32_t word[4];

  INGOT_INLINE std::uint64_t pair(int first) const { return std::uint64_t{word[first + 1]} << 32U | word[first]; }
};

/// Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
INGOT_INLINE philox_block philox(philox_block block, std::uint64_t key) {
  auto key_low = static_cast<std::uint32_t>(key);
  auto key_high = static_cast<std::uint32_t>(key >> 32U);
  INGOT_UNROLL
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t a = std::uint64_t{0xD2511F53U} * block.word[0];
    const std::uint64_t b = std::uint64_t{0xCD9E8D57U} * block.word[2];
    block = {{static_cast<std::uint32_t>(b >> 32U) ^ block.word[1] ^ key_low, static_cast<std::uint32_t>(b),
              static_cast<std::uint32_t>(a >> 32U) ^ block.word[3] ^ key_high, static_cast<std::uint32_t>(a)}};
    key_low += 0x9E3779B9U;
    key_high += 0xBB67AE85U;
  }
  return block;
}

/// The key is the seed; the counter is the element's index, then the number of the draw.
struct random_draw {
  std::uint64_t seed, number;
  const std::int64_t* step = nullptr;  // On the device.

  /// The load is spelled out, since the compiler would repeat a plain one for each lane, and with it the first round.
  INGOT_INLINE std::uint64_t stepped_number() const {
    std::uint64_t sum = number;
#ifdef __CUDA_ARCH__
    asm("{ .reg .pred p; .reg .b64 s; setp.ne.u64 p, %1, 0; @p ld.global.b64 s, [%1]; @p mad.lo.u64 %0, s, %2, %0; }"
        : "+l"(sum)
        : "l"(step), "l"(step_stride));
#endif
    return sum;
  }

  INGOT_INLINE philox_block block(index_t index) const {
    const auto i = static_cast<std::uint64_t>(index);
    const std::uint64_t n = stepped_number();
    return detail::philox({{static_cast<std::uint32_t>(i), static_cast<std::uint32_t>(i >> 32U),
                            static_cast<std::uint32_t>(n), static_cast<std::uint32_t>(n >> 32U)}},
                          seed);
  }
  bool operator==(const random_draw&) const = default;
};

/// A draw with its generator's step, if it has one. That cannot be an operand, since the draw's type does not tell.
template <class Op>
struct stepped_op {
  Op op;
  const draw_step* step;

  template <class Target>
  Op lowered(Target& target) const {
    Op ready = op;
    if (step != nullptr) follow_step(*step, *target.context, ready.number, ready.step);
    return ready;
  }
  bool operator==(const stepped_op&) const = default;
};

/// A multiple of the last place of `T` in [0, 1). With no more bits than `T` has, storing it cannot round it up to 1.
template <class T>
INGOT_INLINE compute_t<T> unit_interval(const philox_block& block, int first) {
  if constexpr (std::is_same_v<T, double>) {
    return static_cast<double>(block.pair(first) >> 11U) * 0x1p-53;
  } else {
    constexpr int digits = float_format<T>::digits;
    return static_cast<float>(block.word[first] >> (32 - digits)) * (1.0F / (1U << digits));
  }
}

template <class T>
struct uniform_op : random_draw {
  INGOT_INLINE compute_t<T> operator()(index_t i) const { return detail::unit_interval<T>(block(i), 0); }
};

/// Box and Muller's transform. The radius takes 64 bits, so that even in float the tails reach past 9 deviations.
template <class T>
struct normal_op : random_draw {
  using real = compute_t<T>;

  static INGOT_INLINE real fraction(const philox_block& bits) {
    return static_cast<real>(bits.pair(0) | 1U) * static_cast<real>(0x1p-64);
  }
  static double angle(const philox_block& bits) {
    return 2 * 3.14159265358979323846 * static_cast<double>(detail::unit_interval<real>(bits, 2));
  }

  INGOT_INLINE real operator()(index_t i) const {
    const philox_block bits = block(i);
    const real radius = std::sqrt(-2 * real_math::log(fraction(bits)));
#ifdef __CUDA_ARCH__
    const real half_turns = 2 * detail::unit_interval<real>(bits, 2);
    const real cosine = std::is_same_v<real, float> ? ::cospif(static_cast<float>(half_turns))
                                                    : static_cast<real>(::cospi(static_cast<double>(half_turns)));
#else
    const auto cosine = static_cast<real>(real_math::cos(angle(bits)));
#endif
    return cast_op<T>{}(scalar::multiply_alone(radius, cosine));
  }
};

/// Scales all 128 bits to the range, which leaves a bias below 2^-64 and needs no rejection loop.
template <class T>
struct integers_op : random_draw {
  std::uint64_t low, largest_offset;

  INGOT_INLINE T operator()(index_t i) const { return scaled(block(i)); }
  INGOT_INLINE T scaled(const philox_block& bits) const {
    const std::uint64_t count = largest_offset + 1;
    if (count == 0) return static_cast<T>(bits.pair(0));
    const std::uint64_t fraction = bits.pair(0) * count;
    const bool carry = fraction + multiply_high(bits.pair(2), count) < fraction;
    return static_cast<T>(low + multiply_high(bits.pair(0), count) + (carry ? 1 : 0));
  }
  bool operator==(const integers_op&) const = default;
};

template <int N>
const shape<N>& shape_from(const shape<N>& extents) {
  return extents;  // NOLINT(bugprone-return-const-ref-from-parameter)
}
template <std::integral... Extents>
shape<sizeof...(Extents)> shape_from(Extents... extents) {
  return shape<sizeof...(Extents)>(extents...);
}

}  // namespace detail

/// Each call is a new draw, and takes a `shape` or the extents themselves. The expression that it returns always has
/// the same values, which depend on the seed, the number of the draw and each element's row-major index alone. A call
/// inside a capture is a new draw at each launch, and in each round of a loop. From then on the generator counts its
/// draws on that GPU, so each call queues one small kernel, and evaluating a draw on the host waits.
class random_generator {
 public:
  explicit random_generator(std::uint64_t seed) : seed_(seed), count_(true) {}

  /// Its draws also depend on `step`, an array or view that they read each time they are evaluated. Only a change of it
  /// renews them, in a graph too. Step 0 gives the values of the seed alone.
  template <detail::stored Step>
    requires(Step::rank == 0 && std::is_same_v<detail::value_of<Step>, std::int64_t>)
  random_generator(std::uint64_t seed, const Step& step)
      : seed_(seed),
        count_(false),
        step_(std::make_shared<const detail::draw_step>(detail::draw_step{detail::node_of(step).ref})) {}

  /// Uniform in [0, 1).
  template <class T, class... Extents, class Compiler = detail::this_compiler>
  auto uniform(const Extents&... extents) {
    static_assert(detail::is_floating<T>, "Ingot: uniform needs a floating-point type; for integers use integers");
    return detail::generate<T>("uniform", drawn(detail::uniform_op<T>{}, Compiler{}), detail::shape_from(extents...));
  }

  /// Normal with mean 0 and variance 1.
  template <class T, class... Extents, class Compiler = detail::this_compiler>
  auto normal(const Extents&... extents) {
    static_assert(detail::is_floating<T>, "Ingot: normal needs a floating-point type");
    return detail::generate<T>("normal", drawn(detail::normal_op<T>{}, Compiler{}), detail::shape_from(extents...));
  }

  /// Uniform in [low, high). Throws `value_error` if that is empty or does not fit `T`.
  template <class T, std::integral Low, std::integral High, class... Extents, class Compiler = detail::this_compiler>
  auto integers(Low low, High high, const Extents&... extents) {
    static_assert(std::is_integral_v<T>, "Ingot: integers needs an integer type or bool");
    const detail::int128 first = low;
    const detail::int128 last = static_cast<detail::int128>(high) - 1;
    if (first > last || first < detail::scalar::lowest<T> || last > detail::scalar::highest<T>) {
      detail::fail<value_error>("integers: [", low, ", ", high, ") is empty or out of range for ",
                                detail::type_name<T>());
    }
    const detail::integers_op<T> op{{}, static_cast<std::uint64_t>(first), static_cast<std::uint64_t>(last - first)};
    return detail::generate<T>("integers", drawn(op, Compiler{}), detail::shape_from(extents...));
  }

  /// From `<ingot/algorithm.hpp>`.
  template <template <class, int> class Array = device_array, class Population>
  [[nodiscard]] auto permutation(const Population& from);

  /// From `<ingot/algorithm.hpp>`.
  template <template <class, int> class Array = device_array, class Population, class Size, class... Options>
  [[nodiscard]] auto choice(const Population& from, const Size& size, const Options&... options);

 private:
  template <class Op, class Compiler>
  detail::keeping<detail::stepped_op<Op>> drawn(Op op, Compiler) {
    std::shared_ptr<const detail::draw_step> step = step_;
    op.seed = seed_;
    op.number = count_.take<Compiler>(step);
    return {{op, step.get()}, step};
  }

  std::uint64_t seed_;
  detail::draw_counter count_;
  std::shared_ptr<const detail::draw_step> step_;
};

}  // namespace ingot::inline INGOT_ABI
