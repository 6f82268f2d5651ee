// The types that weights and accumulators can have in the plain C++ kernels.
//
// Packed by  utcodegen/lowering/plain_filters.py
#ifndef UT_RELEASE_SUMS_HPP
#define UT_RELEASE_SUMS_HPP

#include "fixed_point.hpp"

namespace ut {
inline namespace UT_RELEASE {

// Holds two int4 weights, with the first in the low half.
using NibblePair = uint8_t;

template <class Weight>
UT_INLINE constexpr int stored_size(int weights) {
  return weights;
}

template <>
UT_INLINE constexpr int stored_size<NibblePair>(int weights) {
  return (weights + 1) / 2;
}

template <class Weight>
UT_INLINE int32_t weight_at(const Weight* weights, int index) {
  return weights[index];
}

UT_INLINE int32_t weight_at(const NibblePair* weights, int index) {
  const uint32_t pair = weights[index >> 1];
  return as_signed(pair << (index & 1 ? 24 : 28)) >> 28;
}

// Points to a weight. An int4 weight may lie in the middle of a byte.
template <class Weight>
struct Cursor {
  const Weight* base;
  int index;

  UT_INLINE int32_t operator[](int i) const { return weight_at(base, index + i); }

  UT_INLINE void skip(int count) {
    if (stored_size<Weight>(2) == 2) {
      base += count;
    } else {
      index += count;
    }
  }
};

// Calls body(k, at, index) for each k below `Count`. Weight k is `weight_at(at, index)`, and
// `index` is a compile-time constant. `Unroll` must be even, or cover all the weights.
template <int Count, int Unroll, class Weight, class Body>
UT_INLINE void each_weight(const Weight* weights, const Body& body) {
  constexpr int turns = Count / Unroll, step = stored_size<Weight>(Unroll);
  repeat<turns, 1>([&](int n) UT_INLINE_LAMBDA {
    repeat<Unroll>([&](int i) UT_INLINE_LAMBDA { body(n * Unroll + i, weights + n * step, i); });
  });
  repeat<Count % Unroll>(
      [&](int i) UT_INLINE_LAMBDA { body(turns * Unroll + i, weights + turns * step, i); });
}

// A partial sum may wrap, since utcodegen picks a type that holds the final value.
UT_INLINE int32_t add_sums(int32_t a, int32_t b) {
  return as_signed(as_unsigned(a) + as_unsigned(b));
}

UT_INLINE int64_t add_sums(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

// A lane is a signed 32-bit sum of products. It is kept unsigned, where wrapping is defined.
template <class Sum>
UT_INLINE Sum add_lane(Sum sum, uint32_t lane) {
  return add_sums(sum, static_cast<Sum>(as_signed(lane)));
}

// Returns sum * factor / 2^right, with halves rounded up. A 64-bit accumulator is rounded only this
// once.
UT_INLINE int64_t rounded_product(int64_t sum, int32_t factor, int right) {
  const int64_t product = static_cast<int64_t>(static_cast<uint64_t>(sum) * as_unsigned(factor));
  return add_sums(product >> (right - 1), INT64_C(1)) >> 1;
}

// Does the same for a result that is known to fit 32 bits.
UT_INLINE int32_t rescale_sum(int64_t sum, int32_t factor, int right) {
  return static_cast<int32_t>(rounded_product(sum, factor, right));
}

// Does the same, but rounds halves to the even neighbour.
UT_INLINE int32_t rescale_to_even(int64_t sum, int32_t factor, int right) {
  const int32_t nearest = rescale_sum(sum, factor, right);
  const uint64_t fraction = static_cast<uint64_t>(sum) * as_unsigned(factor) << (64 - right);
  return fraction == UINT64_C(1) << 63 ? nearest & ~1 : nearest;
}

// The ways to round when a sum is rescaled. They match `Rounding` in
// utcodegen/lowering/plain_filters.py.
struct Rounding {
  enum {
    twice,            // TFLite's usual way. A 64-bit sum is one that could overflow 32 bits.
    once,             // TFLite's way with a 64-bit bias
    once_saturating,  // the same, where the result could overflow 32 bits
    to_even,          // ONNX's way
  };
};

// In the modes that round once, `multiplier` is the factor and `shift` is the right shift.
template <int Mode, class Sum>
UT_INLINE int32_t scaled_sum(Sum sum, int32_t multiplier, int shift) {
  constexpr int64_t far = INT64_C(1) << 48;  // This still fits when multiplied by a 15-bit factor.
  switch (Mode) {
    case Rounding::twice:
      return sizeof(Sum) == 8 ? narrowed(rescale_wide(sum, multiplier, shift))
                              : rescale(static_cast<int32_t>(sum), multiplier, shift);
    case Rounding::once:
      return rescale_sum(sum, multiplier, shift);
    case Rounding::once_saturating:
      return narrowed(rounded_product(clamp_wide(sum, -far, far), multiplier, shift));
    default:
      return rescale_to_even(sum, multiplier, shift);
  }
}

// Rescales a sum in the twin of a microkernel, whose Spec says whether it rounds once or twice.
template <class Spec>
UT_INLINE int32_t rescale_for(int32_t sum, int32_t multiplier, int shift) {
  return Spec::rounds_once ? rescale_sum(sum, multiplier, 31 - shift)
                           : rescale(sum, multiplier, shift);
}

}  // namespace UT_RELEASE
}  // namespace ut
#endif
