// The 16-bit logistic and tanh, which interpolate one table. See utcodegen/fixed/sigmoid.py.
#ifndef UT_RELEASE_SIGMOID_HPP
#define UT_RELEASE_SIGMOID_HPP

#include "compiler.hpp"

namespace ut {
inline namespace UT_RELEASE {

// `x` counts in steps of 1 / (3 * 4096), and is above -2^31. The results are in Q0.15.
struct Sigmoid16 {
  const uint16_t* table;

  UT_INLINE int16_t logistic(int32_t x) const {
    const int32_t above_half = (interpolate<9, 0xfffe>(x) - (1 << 24) + (1 << 9)) >> 10;
    return static_cast<int16_t>((1 << 14) + (x < 0 ? -above_half : above_half));
  }

  // tanh(x) = 2 * logistic(2 * x) - 1
  UT_INLINE int16_t tanh(int32_t x) const {
    const int32_t size = (interpolate<8, 0xffff>(x) - (1 << 23) + (1 << 7)) >> 8;
    return static_cast<int16_t>(x < 0 ? -size : size);
  }

  // Returns the table's value at |x| / 2^Bits, times 2^Bits. Past the table that value is `Beyond`.
  template <int Bits, int32_t Beyond>
  UT_INLINE int32_t interpolate(int32_t x) const {
    const int32_t distance = x < 0 ? -x : x, index = distance >> Bits;
    if (index >= 255) return Beyond << Bits;
    const int32_t left = table[index];
    return (left << Bits) + (distance & ((1 << Bits) - 1)) * (table[index + 1] - left);
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
