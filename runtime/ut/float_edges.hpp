// Converts between real numbers and codes. Only models with float inputs or outputs use floating
// point.
//
// Model headers include this file, so it defines no macros: two releases may meet in one source.
#ifndef UT_RELEASE_FLOAT_EDGES_HPP
#define UT_RELEASE_FLOAT_EDGES_HPP

#include <stdint.h>

namespace ut {
inline namespace UT_RELEASE {

template <class Code, bool ToEven = false>
struct Quantize {
  float scale;
  int16_t zero_point;

  // Rounds halves away from zero, as roundf does, or with `ToEven` to the even neighbour.
  // Infinities saturate, and NaN counts as 0.
  __attribute__((always_inline)) Code operator()(float real) const {
    constexpr int32_t span = 1 << 8 * sizeof(Code);
    constexpr int32_t low = static_cast<Code>(-1) < 0 ? -span / 2 : 0, high = low + span - 1;
    const int32_t code = rounded(real / scale) + zero_point;
    return static_cast<Code>(code < low ? low : code > high ? high : code);
  }

  // Rounds to an integer without comparing any floats. Beyond 2^22 it gives only some large number
  // of the right sign.
  __attribute__((always_inline)) static int32_t rounded(float steps) {
#if defined(__thumb2__) && defined(__ARM_FP) && (__ARM_FP & 4)
    if (ToEven) {
      int32_t whole;
      __asm__("vcvtr.s32.f32 %1, %1\n\tvmov %0, %1\n\tssat %0, #24, %0" : "=r"(whole), "+t"(steps));
      return whole;
    }
    int32_t halves;
    __asm__("vcvt.s32.f32 %1, %1, #1\n\tvmov %0, %1" : "=r"(halves), "+t"(steps));
    return halves - halves / 2;
#else
    uint32_t bits;
    __builtin_memcpy(&bits, &steps, sizeof bits);
    const uint32_t magnitude = bits & 0x7fffffff;
    const int shift = 149 - static_cast<int>(magnitude >> 23);
    if (shift > 23 || magnitude > 0x7f800000) return 0;
    const int32_t significand = static_cast<int32_t>((bits & 0x7fffff) | 0x800000);
    const int finer = shift > 0 ? shift : 0;  // the bits below the half
    const int32_t halves = significand >> finer;
    const bool stays = ToEven && (halves & 3) == 1 && halves << finer == significand;
    const int32_t whole = (halves + !stays) >> 1;
    return bits == magnitude ? whole : -whole;
#endif
  }
};

// TFLite Micro multiplies in double and then rounds. That product is exact, so this is the same.
struct Dequantize {
  float scale;
  int16_t zero_point;

  float operator()(int32_t code) const { return scale * static_cast<float>(code - zero_point); }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
