// The integer FFT for a frame so loud that intermediate values may not fit the samples' type.
//
// It rounds as butterflies.hpp does, and so gives the same results wherever those do not wrap. It
// is rarely needed, so it is written to be small and not quick.
#ifndef UT_RELEASE_KERNELS_AUDIO_LOUD_FFT_HPP
#define UT_RELEASE_KERNELS_AUDIO_LOUD_FFT_HPP

#include "butterflies.hpp"

namespace ut {
inline namespace UT_RELEASE {

// A Fraction<T> with twice the bits, so that it can exceed 1.
template <class T>
struct WideFraction {
  using Wide = typename Fraction<T>::Wide;
  static constexpr int bits = Fraction<T>::bits;

  UT_INLINE static Wide sum(Wide a, Wide b) { return a + b; }
  UT_INLINE static Wide difference(Wide a, Wide b) { return a - b; }
  UT_INLINE static Wide half_sum(Wide a, Wide b) { return (a + b) >> 1; }
  UT_INLINE static Wide half_difference(Wide a, Wide b) { return (a - b) >> 1; }
  UT_INLINE static Wide product(Wide a, Wide b) { return a * b; }
  UT_INLINE static Wide rounded(Wide value) { return (value + (1 << (bits - 1))) >> bits; }
};

// Complex points whose real and imaginary parts are each stored as a T, with the overflow in a
// separate byte, the carry.
template <class T>
struct LoudPoints {
  using Wide = typename WideFraction<T>::Wide;
  using Point = Pair<Wide, WideFraction<T>>;

  T* parts;
  int8_t* carries;

  UT_INLINE static Point at(const T* from) { return {from[0], from[1]}; }
  UT_INLINE static Point shrunk(Point z, int divisor) {
    return z.times(Fraction<T>::one / divisor);
  }

  // What `split_bins` in fft.hpp makes of a bin and its mirror image.
  struct Split {
    Point sum, turned;
  };
  UT_INLINE static Split split(Point bin, Point image, const T* twiddle) {
    const Point own = shrunk(bin, 2), mirrored = shrunk(image.conjugate(), 2);
    return {own + mirrored, (own - mirrored).turned(at(twiddle))};
  }

  UT_NOINLINE Wide part(int i) const { return parts[i] + carries[i] * carry; }
  UT_NOINLINE void set_part(int i, Wide value) const {
    parts[i] = static_cast<T>(value);
    carries[i] = static_cast<int8_t>((value - parts[i]) / carry);
  }

  // An index counts real and imaginary parts, so the index of a point is even.
  UT_INLINE Point get(int i) const { return {part(i), part(i + 1)}; }
  UT_INLINE void set(int i, Point z) const {
    set_part(i, z.re);
    set_part(i + 1, z.im);
  }

  // Stores a final result. It has no carry, and so it saturates.
  UT_NOINLINE void finish(int i, Point z) const {
    parts[i] = static_cast<T>(clamp_wide(z.re, Limits<T>::lowest, Limits<T>::highest));
    parts[i + 1] = static_cast<T>(clamp_wide(z.im, Limits<T>::lowest, Limits<T>::highest));
  }

 private:
  static constexpr Wide carry = Wide{1} << 8 * sizeof(T);
};

template <class T, class Fft>
struct LoudFft;

template <class T, bool Inverse, int First, int... Later>
struct LoudFft<T, ComplexFft<Inverse, First, Later...>> {
  using Points = LoudPoints<T>;
  using Point = typename Points::Point;
  static constexpr int length = 2 * Extent<First, Later...>::size;

  // `source(i)` is the input point whose first part has index i.
  template <class Source>
  UT_INLINE static void run(const uint16_t* order, const T* twiddles, const Source& source,
                            Points data) {
    for (int point = 0; point < length / 2; ++point) {
      data.set(2 * point, source(order[point / First] + point % First * (length / First)));
    }
    stages(twiddles, data, 1, Index<First>(), Index<Later>()...);
  }

 private:
  UT_INLINE static void stages(const T*, Points, int) {}

  template <int Radix, class... Rest>
  UT_INLINE static void stages(const T* twiddles, Points data, int span, Index<Radix>,
                               Rest... rest) {
    stage<Radix>(twiddles, data, span);
    const int turns = span > 1 ? 2 * span * (Radix - 1) : 0;
    stages(twiddles + root_elements(Radix) + turns, data, span * Radix, rest...);
  }

  template <int Radix>
  UT_NOINLINE static void stage(const T* unity, Points data, int span) {
    const int gap = 2 * span;
    for (int group = 0; group < length; group += Radix * gap) {
      const T* turns = unity + root_elements(Radix);
      for (int first = group; first < group + gap; first += 2) {
        Point legs[Radix];
        for (int j = 0; j < Radix; ++j) {
          legs[j] = Points::shrunk(data.get(first + j * gap), Radix);
          if (j && span > 1) legs[j] = legs[j].turned(Points::at(turns)), turns += 2;
        }
        typename Points::Wide results[2 * Radix];
        butterfly<Inverse>(
            Index<Radix>(), [&](int j) UT_INLINE_LAMBDA { return legs[j]; }, unity, results, 2);
        for (int j = 0; j < Radix; ++j) data.set(first + j * gap, Point::at(results + 2 * j));
      }
    }
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
