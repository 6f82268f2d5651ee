// The Pair of portable/pair.hpp for int16, on a core with the DSP extension. Both numbers share one
// register, so that one instruction works on both.
#ifndef UT_RELEASE_MICRO_DSP_PAIR_HPP
#define UT_RELEASE_MICRO_DSP_PAIR_HPP

#include "../../memory.hpp"
#include "../portable/pair.hpp"
#include "available.h"

namespace ut {
inline namespace UT_RELEASE {

#if UT_DSP
// Runs one instruction and gives its result, which is %0. The operands are %1 and onwards.
#define UT_RESULT(instruction, ...)                    \
  __extension__({                                      \
    uint32_t result;                                   \
    __asm__(instruction : "=r"(result) : __VA_ARGS__); \
    result;                                            \
  })
#define UT_OF_TWO(name, a, b) UT_RESULT(name " %0, %1, %2", "r"(a), "r"(b))
#define UT_OF_THREE(name, a, b, c) UT_RESULT(name " %0, %1, %2, %3", "r"(a), "r"(b), "r"(c))

template <>
struct Pair<int16_t> {
  uint32_t word;

  UT_INLINE static Pair of(int16_t first, int16_t second) { return low_halves(first, second); }
  UT_INLINE static Pair at(const int16_t* from) { return {load<uint32_t>(from)}; }
  UT_INLINE int16_t first() const { return static_cast<int16_t>(word); }
  UT_INLINE int16_t second() const { return static_cast<int16_t>(word >> 16); }
  UT_INLINE void put(int16_t* to) const { store(to, word); }

  UT_INLINE Pair operator+(Pair z) const { return {UT_OF_TWO("sadd16", word, z.word)}; }
  UT_INLINE Pair operator-(Pair z) const { return {UT_OF_TWO("ssub16", word, z.word)}; }
  UT_INLINE Pair plus_i(Pair z) const { return {UT_OF_TWO("sasx", word, z.word)}; }
  UT_INLINE Pair minus_i(Pair z) const { return {UT_OF_TWO("ssax", word, z.word)}; }
  UT_INLINE Pair conjugate() const { return own_halves(word, UT_OF_TWO("ssub16", 0, word)); }
  UT_INLINE Pair half_sum(Pair z) const { return {UT_OF_TWO("shadd16", word, z.word)}; }

  UT_INLINE Pair half_mirror(Pair z) const {
    return own_halves(UT_OF_TWO("shsub16", word, z.word), UT_OF_TWO("shsub16", z.word, word));
  }

  UT_INLINE Pair times(int16_t fraction) const {
    // Doubling a small constant puts both results in high halves, which saves a shift.
    if (__builtin_constant_p(fraction) && fraction >= 0 && fraction < 1 << 14) {
      const uint32_t re = UT_OF_THREE("smlabb", word, 2 * fraction, 1 << 15);
      const uint32_t im = UT_OF_THREE("smlatb", word, 2 * fraction, 1 << 15);
      return {UT_RESULT("pkhtb %0, %1, %2, asr #16", "r"(im), "r"(re))};
    }
    return from_products(UT_OF_THREE("smlabb", word, +fraction, 1 << 14),
                         UT_OF_THREE("smlatb", word, +fraction, 1 << 14));
  }

  UT_INLINE Pair turned(Pair by) const {
    return from_products(UT_OF_THREE("smlsd", word, by.word, 1 << 14),
                         UT_OF_THREE("smladx", word, by.word, 1 << 14));
  }

  UT_INLINE uint32_t energy() const { return UT_OF_TWO("smuad", word, word); }

  UT_INLINE uint32_t magnitude_bits() const {
    uint32_t both;
    __asm__("ssub16 %0, %2, %1\n\tsel %0, %0, %1" : "=&r"(both) : "r"(word), "r"(0));
    return both;
  }

  UT_INLINE Pair operator<<(int bits) const {
    return {word << bits & ~((UINT32_C(0x10000) << bits) - 0x10000)};
  }

  template <int Shift>
  UT_INLINE Pair weighted(Pair by) const {
    return low_halves(saturated<Shift>(UT_OF_TWO("smulbb", word, by.word)),
                      saturated<Shift>(UT_OF_TWO("smultt", word, by.word)));
  }

 private:
  UT_INLINE static Pair low_halves(uint32_t re, uint32_t im) {
    return {UT_RESULT("pkhbt %0, %1, %2, lsl #16", "r"(re), "r"(im))};
  }
  UT_INLINE static Pair own_halves(uint32_t re, uint32_t im) {
    return {UT_OF_TWO("pkhbt", re, im)};
  }
  UT_INLINE static Pair from_products(uint32_t re, uint32_t im) {
    return {UT_RESULT("pkhtb %0, %1, %2, asr #15", "r"(im << 1), "r"(re))};
  }

  template <int Shift>
  UT_INLINE static uint32_t saturated(uint32_t product) {
    if (Shift == 0) return UT_RESULT("ssat %0, #16, %1", "r"(product));
    return UT_RESULT("ssat %0, #16, %1, asr %2", "r"(product), "n"(Shift ? Shift : 1));
  }
};

#undef UT_OF_THREE
#undef UT_OF_TWO
#undef UT_RESULT
#endif

}  // namespace UT_RELEASE
}  // namespace ut
#endif
