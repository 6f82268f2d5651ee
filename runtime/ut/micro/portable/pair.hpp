// Two neighbouring samples, which an FFT takes as one complex number.
//
// Integers are fractions of their whole range. They round as in TFLite Micro's FFT.
#ifndef UT_RELEASE_MICRO_PORTABLE_PAIR_HPP
#define UT_RELEASE_MICRO_PORTABLE_PAIR_HPP

#include "../../fixed_point.hpp"

namespace ut {
inline namespace UT_RELEASE {

int32_t twice_as_wide(int16_t);
int64_t twice_as_wide(int32_t);

template <class T>
struct Fraction {
  using Wide = decltype(twice_as_wide(T()));
  static constexpr int bits = 8 * sizeof(T) - 1;
  static constexpr T one = (UINT32_C(1) << bits) - 1;

  UT_INLINE static T sum(T a, T b) { return static_cast<T>(as_unsigned(a) + as_unsigned(b)); }
  UT_INLINE static T difference(T a, T b) {
    return static_cast<T>(as_unsigned(a) - as_unsigned(b));
  }
  UT_INLINE static T half_sum(T a, T b) { return static_cast<T>((Wide{a} + b) >> 1); }
  UT_INLINE static T half_difference(T a, T b) { return static_cast<T>((Wide{a} - b) >> 1); }
  UT_INLINE static Wide product(T a, T b) { return Wide{a} * b; }

  UT_INLINE static T rounded(Wide product) {
    return static_cast<T>((product + (1 << (bits - 1))) >> bits);
  }
};

template <>
struct Fraction<float> {
  static constexpr float one = 1;

  UT_INLINE static float sum(float a, float b) { return a + b; }
  UT_INLINE static float difference(float a, float b) { return a - b; }
  UT_INLINE static float half_sum(float a, float b) { return (a + b) * 0.5f; }
  UT_INLINE static float half_difference(float a, float b) { return (a - b) * 0.5f; }
  UT_INLINE static float product(float a, float b) { return a * b; }
  UT_INLINE static float rounded(float product) { return product; }
};

template <class T, class F = Fraction<T>>
struct Pair {
  T re, im;

  UT_INLINE static Pair of(T first, T second) { return {first, second}; }
  UT_INLINE static Pair at(const T* from) { return {from[0], from[1]}; }
  UT_INLINE T first() const { return re; }
  UT_INLINE T second() const { return im; }
  UT_INLINE void put(T* to) const {
    to[0] = re;
    to[1] = im;
  }

  UT_INLINE Pair operator+(Pair z) const { return {F::sum(re, z.re), F::sum(im, z.im)}; }
  UT_INLINE Pair operator-(Pair z) const {
    return {F::difference(re, z.re), F::difference(im, z.im)};
  }
  UT_INLINE Pair plus_i(Pair z) const { return {F::difference(re, z.im), F::sum(im, z.re)}; }
  UT_INLINE Pair minus_i(Pair z) const { return {F::sum(re, z.im), F::difference(im, z.re)}; }
  UT_INLINE Pair conjugate() const { return {re, F::difference(0, im)}; }
  UT_INLINE Pair half_sum(Pair z) const { return {F::half_sum(re, z.re), F::half_sum(im, z.im)}; }

  // Returns half the conjugate of the difference.
  UT_INLINE Pair half_mirror(Pair z) const {
    return {F::half_difference(re, z.re), F::half_difference(z.im, im)};
  }

  UT_INLINE Pair times(T fraction) const {
    return {F::rounded(F::product(re, fraction)), F::rounded(F::product(im, fraction))};
  }

  // Rotates this point by multiplying it with one on the unit circle.
  UT_INLINE Pair turned(Pair by) const {
    return {F::rounded(F::product(re, by.re) - F::product(im, by.im)),
            F::rounded(F::product(re, by.im) + F::product(im, by.re))};
  }

  // The remaining members are only for int16.
  UT_INLINE uint32_t energy() const { return as_unsigned(re * re) + as_unsigned(im * im); }

  // Returns the bits that are set in either magnitude. Callers must look in both halves of the
  // word.
  UT_INLINE uint32_t magnitude_bits() const { return __builtin_abs(re) | __builtin_abs(im); }

  UT_INLINE Pair operator<<(int bits) const {
    return {static_cast<T>(as_unsigned(re) << bits), static_cast<T>(as_unsigned(im) << bits)};
  }

  template <int Shift>
  UT_INLINE Pair weighted(Pair by) const {
    return {static_cast<T>(clamp(re * by.re >> Shift, INT16_MIN, INT16_MAX)),
            static_cast<T>(clamp(im * by.im >> Shift, INT16_MIN, INT16_MAX))};
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
