// Depthwise convolution on the DSP extension, and the C++ twins of depthwise_*.inc. Those explain
// each constant of the Spec.
//
// Packed by  utcodegen/isa/dsp/depthwise.py
//
// Weights are stored as halfwords. Each channel's are multiplied by a power of two, their gain,
// which is chosen to suit the scaling.
//
// One call of a routine makes one output from each input channel, so it is called Spec::multiplier
// times. The weights for all the first outputs come first, then those for the second, and so on.
#ifndef UT_RELEASE_MICRO_DSP_DEPTHWISE_HPP
#define UT_RELEASE_MICRO_DSP_DEPTHWISE_HPP

#include "../routine.hpp"
#include "scaling.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace dsp {

using DepthwiseRoutine = void(const uint32_t* weights, const void* sources, void* out);

// The pair of weights at `index`, as two halfwords. With Spec::nibbles, four pairs share a word,
// and unpacking gives them a gain of 4096.
template <class Spec>
UT_INLINE uint32_t weight_pair(const uint32_t* words, int index) {
  return Spec::nibbles ? words[index / 4] << index % 4 * 4 & 0xf000f000 : words[index];
}

// Scales a sum, after taking out that gain of 4096 unless a fitted line allows for it.
template <class Spec, class T>
UT_INLINE T scale_gained(uint32_t sum, uint32_t multiplier, uint32_t extra) {
  const int gain_bits = Spec::nibbles && !Spec::fitted ? 12 : 0;
  return scale<Spec, T>(as_unsigned(as_signed(sum) >> gain_bits), multiplier, extra);
}

template <class Spec, class Kernel>
struct Depthwise {
  struct Params {
    const uint32_t* weights;
  };

  template <class T>
  UT_INLINE static void run(const Params& params, const T* const* sources, T* out) {
    for (int copy = 0; copy < Spec::multiplier; ++copy) {
      RoutineOrTwin<UT_DSP, Spec, Kernel>::run(params.weights + copy * Spec::copy_words, sources,
                                               out + copy);
    }
  }
};

// Computes one pixel, for any window, a quad at a time. The taps go in pairs, j and k, and the last
// may be left over. With c0 to c3 for the weights of the quad's channels, the layout is:
//
//   quad:      | 4 starting sums | tap pair | ... | odd tap | 4 x (multiplier, extra) |
//   tap pair:  | c0[j] c0[k] | c1[j] c1[k] | c2[j] c2[k] | c3[j] c3[k] |
//   odd tap:   | c0 c2 | c1 c3 |
template <class Spec>
struct DepthwisePixel : Depthwise<Spec, DepthwisePixel<Spec>> {
  template <class T>
  static void twin(const uint32_t* quad, const T* const* taps, T* out) {
    constexpr int quads = (Spec::channels + 3) / 4, quad_words = Spec::copy_words / quads;
    for (int q = 0; q < quads; ++q, quad += quad_words) {
      const uint32_t* const scales = quad + quad_words - 8;
      for (int lane = 0; lane < 4; ++lane) {
        const int c = quad_start<Spec::channels>(q) + lane;
        uint32_t sum = quad[lane];
        for (int tap = 0; tap + 1 < Spec::taps; tap += 2) {
          const uint32_t word = weight_pair<Spec>(quad + 4, 2 * tap + lane);
          sum += dual_product(word, taps[tap][c], taps[tap + 1][c]);
        }
        if (Spec::taps % 2) {
          const uint32_t word = weight_pair<Spec>(quad + 4, 2 * Spec::taps - 2 + lane % 2);
          sum +=
              as_unsigned((lane < 2 ? low_half(word) : high_half(word)) * taps[Spec::taps - 1][c]);
        }
        out[c * Spec::multiplier] =
            scale_gained<Spec, T>(sum, scales[2 * lane], scales[2 * lane + 1]);
      }
    }
  }
};

// Computes one output row for a 3x3 window, a channel at a time. With wYX for the weight in row Y
// and column X, the layout is:
//
//   channel:  | w00 w10 | w01 w11 | w02 w12 | w20 w21 | extra | starting sum | multiplier |
//
// There is no register left for w22, so it is stored in `extra`. With fitted scaling it is the low
// half, and the line is fitted with that half given. Otherwise it is the high half, which is free.
template <class Spec>
struct Depthwise3x3 : Depthwise<Spec, Depthwise3x3<Spec>> {
  template <class T>
  static void twin(const uint32_t* words, const T* const* rows, T* out) {
    constexpr int count = Spec::copy_words / Spec::channels;
    for (int c = 0; c < Spec::channels; ++c, words += count) {
      const uint32_t last_pair = weight_pair<Spec>(words, 3), extra = words[count - 3];
      const int32_t bottom[3] = {low_half(last_pair), high_half(last_pair),
                                 Spec::fitted ? low_half(extra) : high_half(extra)};
      for (int x = 0; x < Spec::out_w; ++x) {
        uint32_t sum = words[count - 2];
        for (int kx = 0; kx < 3; ++kx) {
          const int column = x * Spec::stride - Spec::pad_left + kx;
          const bool inside = column >= 0 && column < Spec::in_w;
          const auto code = [=](int ky) -> int32_t {
            return inside ? rows[ky][column * Spec::channels + c] : +Spec::input_zero_point;
          };
          sum += dual_product(weight_pair<Spec>(words, kx), code(0), code(1));
          sum += as_unsigned(bottom[kx] * code(2));
        }
        out[(x * Spec::channels + c) * Spec::multiplier] =
            scale_gained<Spec, T>(sum, words[count - 1], extra);
      }
    }
  }
};

}  // namespace dsp
}  // namespace UT_RELEASE
}  // namespace ut
#endif
