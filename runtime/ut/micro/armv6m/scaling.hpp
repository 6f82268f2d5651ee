// Requantization with one 32-bit multiply, for ARMv6-M. This is the C++ twin of scaling.inc.
//
// Packed by  utcodegen/isa/armv6m/scaling.py
//
//   channel:  | offset | span | slope | intercept | multiplier | base |
//
// `base` is the least accumulator whose code is above the lowest. Adding `offset` to a sum of
// products gives the accumulator's distance from `base`. A distance below 0 gives the lowest code,
// and one of `span` or more gives the highest. In between,
//
//   line = distance * slope + intercept
//
// is the code with 24 bits of fraction. It is never too low, and is too high by less than
// 2^Spec::doubt_bits. So if the fraction is at least that large, the error has not carried into the
// code, which is then right. About one result in a hundred is left in doubt. It is computed again
// by the reference's own steps, from `multiplier` and from the shift, which is stored as the low
// byte of `intercept`.
#ifndef UT_RELEASE_MICRO_ARMV6M_SCALING_HPP
#define UT_RELEASE_MICRO_ARMV6M_SCALING_HPP

#include "../../sums.hpp"
#include "available.h"

namespace ut {
inline namespace UT_RELEASE {
namespace armv6m {

constexpr int scale_words = 6;

struct Packed {
  const uint32_t* weights;
};

// The code for a `distance`. `words` starts at the channel's `span`.
template <class Spec>
int8_t scale(uint32_t distance, const uint32_t* words) {
  const uint32_t span = words[0], slope = words[1], intercept = words[2];
  if (distance >= span) return static_cast<int8_t>(distance >> 31 ? +Spec::low : +Spec::high);
  const uint32_t line = distance * slope + intercept;
  if ((line & 0xffffff) >> Spec::doubt_bits) return static_cast<int8_t>(line >> 24);
  const int32_t sum = as_signed(distance + words[4]);
  const int32_t scaled =
      rescale_for<Spec>(sum, as_signed(words[3]), static_cast<int8_t>(intercept));
  return static_cast<int8_t>(scaled + Spec::zero_point);
}

// The low `Bits` bits of a word, as a signed number.
template <int Bits>
UT_INLINE uint32_t signed_field(uint32_t word) {
  return as_unsigned(as_signed(word << (32 - Bits)) >> (32 - Bits));
}

}  // namespace armv6m
}  // namespace UT_RELEASE
}  // namespace ut
#endif
