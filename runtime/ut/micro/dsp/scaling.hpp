// Scaling, which turns a 32-bit sum into an output code. This is the C++ twin of scaling.inc, which
// explains each constant of the Spec.
//
// Packed by  utcodegen/isa/common/scaling.py
//
// Each channel has two words, a multiplier and an `extra`. What they mean depends on the form:
//
//   Spec::fitted       The code is (high word of sum * multiplier + extra) >> Spec::shift. The
//                      compiler has proved that this line gives TFLite Micro's code for every sum
//                      that can occur.
//   Spec::direct       The code is the rounded high word of sum * multiplier.
//   Spec::rounds_once  The high word of that product is shifted right, and only the shift rounds.
//                      Halves round up or, with Spec::to_even, to the even neighbour. In that case
//                      the low word is always 0, so the high word is enough to tell a half.
//   otherwise          The multiply and the shift both round, as in TFLite Micro. The multiplier is
//                      stored doubled, less 2^32.
//
// Unless the form is fitted, `extra` holds the shifts. The left one comes before the multiply, and
// the bit `rounds` is set if the right one is not 0.
//
//              15        12     8 7           0
//   extra:  | rounds | . |  left   | right shift |
#ifndef UT_RELEASE_MICRO_DSP_SCALING_HPP
#define UT_RELEASE_MICRO_DSP_SCALING_HPP

#include "widening.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace dsp {

template <class Spec>
int32_t unclamped(uint32_t sum, uint32_t multiplier, uint32_t extra, int fitted_shift) {
  const int left = Spec::amplifies ? extra >> 8 & 31 : 0, right = extra & 255;
  const int64_t product = static_cast<int64_t>(as_signed(sum << left)) * as_signed(multiplier);
  int32_t scaled = static_cast<int32_t>(product >> 32);
  if (Spec::fitted) return as_signed(as_unsigned(scaled) + extra) >> fitted_shift;
  if (Spec::direct) return scaled + static_cast<int32_t>(product >> 31 & 1);
  if (!Spec::rounds_once) {
    scaled = multiply_q31(as_signed(sum << left), as_signed(multiplier >> 1));
    const bool rounds_away = Spec::amplifies ? (extra >> 15 & 1) != 0 : Spec::keeps_negatives != 0;
    if (rounds_away) scaled += scaled >> 31;
  }
  if (Spec::to_even) scaled -= ~scaled >> right & 1;
  const uint32_t carry = right ? as_unsigned(scaled) >> (right - 1) & 1 : 0;
  return as_signed(as_unsigned(scaled >> right) + carry + as_unsigned(Spec::zero_point));
}

template <class Spec, class T = int8_t>
T scale(uint32_t sum, uint32_t multiplier, uint32_t extra, int fitted_shift = Spec::shift) {
  const int32_t code = unclamped<Spec>(sum, multiplier, extra, fitted_shift);
  return static_cast<T>(clamp(code, Spec::low, Spec::high));
}

// The first channel of a quad. If the channels do not divide by 4, the last quad overlaps the one
// before it.
template <int Channels>
UT_INLINE constexpr int quad_start(int quad) {
  return lesser(4 * quad, greater(Channels - 4, 0));
}

}  // namespace dsp
}  // namespace UT_RELEASE
}  // namespace ut
#endif
