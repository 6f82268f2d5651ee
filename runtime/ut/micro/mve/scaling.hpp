// Requantization on Helium, which takes the reference's own steps in four lanes at once. This is
// the C++ twin of ut_mve_rescale in common.inc.
//
// Packed by  utcodegen/isa/mve/scaling.py
//
//   scales:  | 4 starting sums | 4 multipliers | 4 shifts |
//
//                31           15    8 7            0
//   shift:   | rounds | . . . | left | minus right |
//
// A sum is shifted left by `left`, multiplied, and then shifted right with rounding. A vector shift
// reads only the low byte of each lane and goes right if that is negative, so the word serves as it
// is for the right shift. `rounds` is set if the channel's own shift is to the right.
//
// With Spec::rounds_once the multiply truncates, so every channel is given a right shift to round
// with. With Spec::to_even the left shift is also large enough that the multiply loses no bits.
#ifndef UT_RELEASE_MICRO_MVE_SCALING_HPP
#define UT_RELEASE_MICRO_MVE_SCALING_HPP

#include "../../sums.hpp"
#include "available.h"

namespace ut {
inline namespace UT_RELEASE {
namespace mve {

struct Packed {
  const uint32_t* words;
};

UT_INLINE const int8_t* bytes(const uint32_t* words) {
  return static_cast<const int8_t*>(static_cast<const void*>(words));
}

template <class Spec>
int8_t scale(uint32_t sum, uint32_t multiplier, uint32_t shift) {
  const int exponent = as_signed(shift >> 8 & 255) + static_cast<int8_t>(shift);
  const OutputRange range = {Spec::zero_point, Spec::low, Spec::high};
  if (Spec::to_even) {
    return range.code(rescale_to_even(as_signed(sum), as_signed(multiplier), 31 - exponent));
  }
  return range.code(rescale_for<Spec>(as_signed(sum), as_signed(multiplier), exponent));
}

// The first channel of block number `index`. If the channels do not divide by `block`, the last
// block overlaps the one before.
UT_INLINE constexpr int block_start(int index, int block, int channels) {
  return lesser(index * block, greater(channels - block, 0));
}

// The dot product of code(0) to code(depth - 1) with the weights of channel `lane`. Each of the
// `steps` holds 16 weights for each of `Lanes` channels.
template <int Lanes, class Code>
UT_INLINE uint32_t dot(const uint32_t* steps, int lane, int depth, const Code& code) {
  uint32_t sum = 0;
  for (int i = 0; i < depth; ++i) {
    sum += as_unsigned(bytes(steps)[(i / 16 * Lanes + lane) * 16 + i % 16] * code(i));
  }
  return sum;
}

}  // namespace mve
}  // namespace UT_RELEASE
}  // namespace ut
#endif
