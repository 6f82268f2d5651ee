// 32-bit fixed point, rounded as TFLite Micro rounds it.
#ifndef UT_RELEASE_FIXED_POINT_HPP
#define UT_RELEASE_FIXED_POINT_HPP

#include "compiler.hpp"
#include "limits.hpp"

namespace ut {
inline namespace UT_RELEASE {

// Sums that may pass through overflow are kept unsigned, where wrapping is defined.
UT_INLINE constexpr uint32_t as_unsigned(int32_t value) { return static_cast<uint32_t>(value); }
UT_INLINE constexpr int32_t as_signed(uint32_t value) { return static_cast<int32_t>(value); }

// Returns a * b / 2^31, with halves rounded up. One of the two must be above -2^31.
UT_INLINE int32_t multiply_q31(int32_t a, int32_t b) {
#if defined(__thumb__) && !defined(__thumb2__)
  // Cortex-M0 has no long multiply, and the library's takes twice as long as this.
  const int32_t a_high = a >> 16, a_low = a & 0xffff, b_high = b >> 16, b_low = b & 0xffff;
  const int32_t inner = a_high * b_low + as_signed(as_unsigned(a_low) * as_unsigned(b_low) >> 16);
  const int32_t outer = a_low * b_high + (inner & 0xffff) + (1 << 14);
  return as_signed(2 * as_unsigned(a_high * b_high + (inner >> 16)) + as_unsigned(outer >> 15));
#else
  return static_cast<int32_t>((static_cast<int64_t>(a) * b + (1 << 30)) >> 31);
#endif
}

// Returns addend + even * b / 2^32, with halves rounded up. `even` must be an even number.
UT_INLINE int32_t add_high_word(int32_t even, int32_t b, int32_t addend) {
#if defined(__ARM_FEATURE_DSP) && defined(__thumb2__)
  __asm__("smmlar %0, %1, %2, %3" : "=r"(addend) : "r"(even), "r"(b), "r"(addend));
  return addend;
#elif defined(__thumb2__)
  const int64_t product = static_cast<int64_t>(even) * b;
  return addend + static_cast<int32_t>(product >> 32) +
         as_signed(static_cast<uint32_t>(product) >> 31);
#else
  return addend + multiply_q31(even >> 1, b);
#endif
}

// Returns value >> Shift, clamped to [Low, High]. Compilers do not reliably find the one
// instruction that does this.
template <int Shift, int Low, int High, class Code = int8_t>
UT_INLINE Code saturate(int32_t value) {
#if defined(__ARM_FEATURE_SAT) && defined(__thumb2__)
  if (Limits<Code>::is_signed && sizeof(Code) < 4) {
    constexpr int bits = 8 * sizeof(Code);
    if (Shift) {
      __asm__("ssat %0, %2, %1, asr %3" : "=r"(value) : "r"(value), "n"(bits), "n"(Shift));
    } else {
      __asm__("ssat %0, %2, %1" : "=r"(value) : "r"(value), "n"(bits));
    }
    if (Low > Limits<Code>::lowest) value = greater(value, Low);
    return static_cast<Code>(High < Limits<Code>::highest ? lesser(value, High) : value);
  }
#endif
  return static_cast<Code>(clamp(value >> Shift, Low, High));
}

// Returns value / 2^bits, with halves rounded away from zero. It needs 1 <= bits <= 32 and |value|
// < 2^31.
UT_INLINE int32_t shift_right_rounding(int32_t value, int bits) {
  const int32_t halves = (value + (value >> 31)) >> (bits - 1);
  return halves - (halves >> 1);
}

// Returns value * multiplier * 2^(shift - 31), which is rounded after the multiplication and again
// after the shift. A left shift must not overflow the value.
UT_INLINE int32_t rescale(int32_t value, int32_t multiplier, int shift) {
  if (shift < 0) return shift_right_rounding(multiply_q31(value, multiplier), -shift);
  return multiply_q31(as_signed(as_unsigned(value) << shift), multiplier);
}

UT_INLINE int64_t clamp_wide(int64_t value, int64_t low, int64_t high) {
  return value < low ? low : value > high ? high : value;
}

// Does what `rescale` does, for any value. Where the true result lies far beyond 32 bits, this
// gives only some large number of the right sign.
UT_INLINE int64_t rescale_wide(int64_t value, int32_t multiplier, int shift) {
  if (shift > 0) {
    const int64_t far = INT64_C(1) << (62 - shift);
    value = clamp_wide(value, -far, far) * (INT64_C(1) << shift);
  }
  // The value is multiplied in two halves, since the whole product would not fit 64 bits.
  const int32_t low = static_cast<int32_t>(value & INT32_MAX);
  const int64_t product = (value >> 31) * multiplier + multiply_q31(low, multiplier);
  if (shift >= 0) return product;
  const int64_t halves = (product + (product >> 63)) >> (-shift - 1);
  return halves - (halves >> 1);
}

// Clamps a result to 2^30 in size. It still saturates to the same 8-bit or 16-bit code, and a zero
// point can be added without overflow.
UT_INLINE int32_t narrowed(int64_t steps) {
  return static_cast<int32_t>(clamp_wide(steps, -(1 << 30), 1 << 30));
}

// Turns a rescaled sum into an output code, by adding the zero point and applying the activation's
// clamp.
template <class T>
struct CodeRange {
  // This can lie beyond the range of T, when it also takes a surplus off the bias.
  int16_t zero_point;
  T low, high;

  UT_INLINE T code(int32_t scaled) const {
    const int32_t shifted = as_signed(as_unsigned(scaled) + as_unsigned(zero_point));
    return static_cast<T>(clamp(shifted, low, high));
  }
};

using OutputRange = CodeRange<int8_t>;

// Requantizes sums to int8 with one multiplier for the whole tensor.
struct Requant {
  int32_t multiplier;
  int8_t shift;
  OutputRange output;

  UT_INLINE int8_t operator()(int32_t sum) const {
    return output.code(rescale(sum, multiplier, shift));
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
