// Rescaling by a multiplier that is known at compile time, for kernels that do much of it.
#ifndef UT_RELEASE_RATIO_HPP
#define UT_RELEASE_RATIO_HPP

#include "fixed_point.hpp"

namespace ut {
inline namespace UT_RELEASE {

template <class T>
UT_INLINE int32_t saturate_as(int32_t value) {
  constexpr int bits = 8 * sizeof(T);
#if defined(__ARM_FEATURE_SAT) && defined(__thumb2__)
  __asm__("ssat %0, %2, %1" : "=r"(value) : "r"(value), "n"(bits));
  return value;
#else
  return static_cast<T>(value) == value ? value : (value >> 31) ^ ((1 << (bits - 1)) - 1);
#endif
}

// Stands for the factor Multiplier * 2^(Shift - 31). `code` scales a sum by it, adds the zero point
// and saturates to a T.
template <int32_t Multiplier, int Shift, int ZeroPoint = 0>
struct Ratio {
  template <class T>
  UT_INLINE static int32_t code(uint32_t sum) {
    const int32_t high = times_multiplier(as_signed(sum << greater(Shift, 0)));
    return land<T>(Shift < 0 ? shift_right_rounding(high, -Shift) : high);
  }

  // This overload takes a sum that could overflow 32 bits, before or in its left shift.
  template <class T>
  UT_INLINE static int32_t code(int64_t sum) {
    return land<T>(narrowed(rescale_wide(sum, Multiplier, Shift)));
  }

  // This overload takes the sum of an int16 layer. It uses only the upper half of the multiplier,
  // and rounds once.
  template <class T>
  UT_INLINE static int32_t code(uint64_t sum) {
    constexpr int right = greater(15 - Shift, 1);
    const uint64_t product = sum * (Multiplier >> 16);
    const int64_t rounded = static_cast<int64_t>(product + (UINT64_C(1) << (right - 1)));
    return land<T>(static_cast<int32_t>(rounded >> right));
  }

 private:
  UT_INLINE static int32_t times_multiplier(int32_t value) {
    if (Multiplier == 0) return 0;
    if (Multiplier == 1 << 30) return value - (value >> 1);
    // The doubled multiplier wraps, and so is 2^32 too small. Adding the value once more makes up
    // for that.
    return add_high_word(as_signed(2 * as_unsigned(Multiplier)), value, value);
  }

  template <class T>
  UT_INLINE static int32_t land(int32_t scaled) {
    return saturate_as<T>(as_signed(as_unsigned(scaled) + as_unsigned(ZeroPoint)));
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
