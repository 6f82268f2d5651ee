// A complex FFT by decimation in time, with stages of radix 2 to 5.
//
// Packed by  utcodegen/lowering/rules/audio/fft.py
//
// Each stage has its own run of twiddles, in the order that it reads them:
//
//   | roots of unity 1 and 2, if the radix is odd | for each position: legs 1 to radix - 1 |
//
// The first stage multiplies by no twiddles, so it has only the roots.
#ifndef UT_RELEASE_KERNELS_AUDIO_BUTTERFLIES_HPP
#define UT_RELEASE_KERNELS_AUDIO_BUTTERFLIES_HPP

#include "../../micro/dsp/pair.hpp"
#include "../../tensor.hpp"

namespace ut {
inline namespace UT_RELEASE {

// Integers are divided at every stage, so that they stay in range. Floats are divided only if
// `FloatDivisor` asks for it.
template <int Divisor, int FloatDivisor = 1, class T>
UT_INLINE Pair<T> shrunk(Pair<T> z) {
  return z.times(Fraction<T>::one / Divisor);
}

template <int Divisor, int FloatDivisor = 1>
UT_INLINE Pair<float> shrunk(Pair<float> z) {
  return FloatDivisor == 1 ? z : z.times(1.0f / FloatDivisor);
}

// Each butterfly writes the DFT of its inputs, leg(0), leg(1) and so on, to points that lie `gap`
// elements apart.
template <bool Inverse, class T, class Legs, class Part>
UT_INLINE void butterfly(Index<2>, const Legs& leg, const T*, Part* to, int gap) {
  const auto a = leg(0), b = leg(1);
  (a + b).put(to);
  (a - b).put(to + gap);
}

template <bool Inverse, class T, class Legs, class Part>
UT_INLINE void butterfly(Index<3>, const Legs& leg, const T* unity, Part* to, int gap) {
  const auto a = leg(0), b = leg(1), c = leg(2);
  const auto middle = a - (b + c).half_sum(decltype(leg(0)){}), side = (b - c).times(unity[1]);
  (a + (b + c)).put(to);
  middle.plus_i(side).put(to + gap);
  middle.minus_i(side).put(to + 2 * gap);
}

template <bool Inverse, class T, class Legs, class Part>
UT_INLINE void butterfly(Index<4>, const Legs& leg, const T*, Part* to, int gap) {
  const auto a = leg(0), c = leg(2), even = a + c, middle = a - c;
  const auto b = leg(1), d = leg(3), odd = b + d, side = b - d;
  (even + odd).put(to);
  (even - odd).put(to + 2 * gap);
  middle.minus_i(side).put(to + (Inverse ? 3 : 1) * gap);
  middle.plus_i(side).put(to + (Inverse ? 1 : 3) * gap);
}

template <bool Inverse, class T, class Legs, class Part>
UT_INLINE void butterfly(Index<5>, const Legs& leg, const T* unity, Part* to, int gap) {
  const T cos_1 = unity[0], sin_1 = unity[1], cos_2 = unity[2], sin_2 = unity[3];
  const auto b = leg(1), e = leg(4), outer = b + e, outer_side = b - e;
  const auto c = leg(2), d = leg(3), inner = c + d, inner_side = c - d, a = leg(0);
  (a + outer + inner).put(to);
  const auto one = a + outer.times(cos_1) + inner.times(cos_2);
  const auto one_side = outer_side.times(sin_1) + inner_side.times(sin_2);
  one.plus_i(one_side).put(to + gap);
  one.minus_i(one_side).put(to + 4 * gap);
  const auto two = a + outer.times(cos_2) + inner.times(cos_1);
  const auto two_side = outer_side.times(sin_2) - inner_side.times(sin_1);
  two.plus_i(two_side).put(to + 2 * gap);
  two.minus_i(two_side).put(to + 3 * gap);
}

UT_INLINE constexpr int root_elements(int radix) { return radix % 2 * 4; }

// Returns the squared magnitude of an integer point, as if its parts had 16 bits.
UT_INLINE uint32_t loudness(Pair<int16_t> z) { return z.energy(); }
UT_INLINE uint32_t loudness(Pair<int32_t> z) {
  return Pair<int16_t>::of(static_cast<int16_t>(z.re >> 16), static_cast<int16_t>(z.im >> 16))
      .energy();
}
UT_INLINE uint32_t loudness(Pair<float>) { return 0; }

// Only rounding can make a magnitude grow in a stage, so points within this bound never overflow.
constexpr uint32_t safe_magnitude = 32500;

// The radices go from the first stage to the last.
template <bool Inverse, int First, int... Later>
struct ComplexFft {
  static constexpr int points = Extent<First, Later...>::size;

  // `from` has `Count` elements, and is padded with zeros. `order` lists the element at which each
  // butterfly of the first stage starts. If a forward transform of integers could overflow, this
  // gives up and returns false.
  template <int Count, class T>
  UT_INLINE static bool run(const uint16_t* order, const T* twiddles, const T* from, T* to) {
    if (!first_stage<Count>(order, twiddles, from, to)) return false;
    stages<First>(twiddles + root_elements(First), to, Index<Later>()...);
    return true;
  }

 private:
  template <int Count, class T>
  UT_NOINLINE static bool first_stage(const uint16_t* order, const T* unity, const T* from, T* to) {
    constexpr int gap = 2 * points / First;
    for (T* const end = to + 2 * points; to != end; to += 2 * First) {
      const int start = *order++;
      const auto leg = [=](int j) UT_INLINE_LAMBDA -> Pair<T> {
        const int i = start + j * gap;
        if ((j + 1) * gap <= Count || (j * gap < Count && i + 1 < Count)) {
          return shrunk<First>(Pair<T>::at(from + start + j * gap));
        }
        return Count % 2 && i + 1 == Count ? shrunk<First>(Pair<T>::of(from[i], 0)) : Pair<T>{};
      };
      // The square of a sum of `First` legs is at most `First` times the sum of their squares.
      uint32_t energy = 0;
      const auto measured = [&](int j) UT_INLINE_LAMBDA -> Pair<T> {
        const Pair<T> z = leg(j);
        if (!Inverse) energy += loudness(z);
        return z;
      };
      butterfly<Inverse>(Index<First>(), measured, unity, to, 2);
      if (energy > safe_magnitude * safe_magnitude / First) return false;
    }
    return true;
  }

  template <int Span, class T>
  UT_INLINE static void stages(const T*, T*) {}

  // The earlier stages have transformed each run of `Span` points.
  template <int Span, class T, int Radix, class... Rest>
  UT_INLINE static void stages(const T* twiddles, T* data, Index<Radix>, Rest... rest) {
    stage<Span, Radix>(twiddles, data);
    stages<Span * Radix>(twiddles + root_elements(Radix) + 2 * Span * (Radix - 1), data, rest...);
  }

  template <int Span, int Radix, class T>
  UT_NOINLINE static void stage(const T* unity, T* data) {
    constexpr int gap = 2 * Span;
    for (int group = 0; group < points / (Span * Radix); ++group) {
      const T* turns = unity + root_elements(Radix);
      T* z = data + group * Radix * gap;
      for (T* const end = z + gap; z != end; z += 2, turns += 2 * (Radix - 1)) {
        const auto leg = [=](int j) UT_INLINE_LAMBDA -> Pair<T> {
          const Pair<T> point = shrunk<Radix>(Pair<T>::at(z + j * gap));
          return j ? point.turned(Pair<T>::at(turns + 2 * (j - 1))) : point;
        };
        butterfly<Inverse>(Index<Radix>(), leg, unity, z, gap);
      }
    }
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
