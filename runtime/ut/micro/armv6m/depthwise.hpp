// Depthwise convolution on ARMv6-M. This file calls depthwise_pixel.inc and depthwise_row.inc, and
// has their C++ twins.
//
// Packed by  utcodegen/isa/armv6m/depthwise.py
#ifndef UT_RELEASE_MICRO_ARMV6M_DEPTHWISE_HPP
#define UT_RELEASE_MICRO_ARMV6M_DEPTHWISE_HPP

#include "../routine.hpp"
#include "scaling.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace armv6m {

using DepthwiseRoutine = void(const uint32_t* weights, const int8_t* const* sources, int8_t* out);

// Computes one output pixel, for any number of taps and a quad of channels at a time. If the
// channels do not divide by 4, the last quad overlaps the one before.
//
//   quad:  | tap | tap | ... | 4 x the six words of scaling.hpp |
//   tap:   | c0 c1 c2 c3 |
template <class Spec>
struct DepthwisePixel {
  using Params = Packed;

  UT_INLINE static void run(const Params& params, const int8_t* const* taps, int8_t* out) {
    RoutineOrTwin<UT_ARMV6M, Spec, DepthwisePixel>::run(params.weights, taps, out);
  }

  static void twin(const uint32_t* quad, const int8_t* const* taps, int8_t* out) {
    for (int first = 0; first < Spec::channels; first += 4, quad += Spec::taps + 4 * scale_words) {
      for (int lane = 0; lane < 4; ++lane) {
        const int c = lesser(first, Spec::channels - 4) + lane;
        const uint32_t* const scales = quad + Spec::taps + lane * scale_words;
        uint32_t sum = scales[0];
        for (int tap = 0; tap < Spec::taps; ++tap) {
          sum += signed_field<8>(quad[tap] >> 8 * lane) * as_unsigned(taps[tap][c]);
        }
        out[c] = scale<Spec>(sum, scales + 1);
      }
    }
  }
};

// Computes one output row, a channel at a time. A word holds three weights of a window row, in the
// bytes that are quickest to unpack.
//
//   channel:     | offset | window row | window row | ... | the other words of scaling.hpp |
//   window row:  | w0 w1 0 w2 | w3 w4 0 w5 | ...
template <class Spec>
struct DepthwiseRow {
  using Params = Packed;

  UT_INLINE static void run(const Params& params, const int8_t* const* rows, int8_t* out) {
    RoutineOrTwin<UT_ARMV6M, Spec, DepthwiseRow>::run(params.weights, rows, out);
  }

  static void twin(const uint32_t* words, const int8_t* const* rows, int8_t* out) {
    for (int c = 0; c < Spec::channels; ++c, words += weight_words + scale_words) {
      for (int x = 0; x < Spec::out_w; ++x) {
        uint32_t sum = words[0];
        for (int kx = 0; kx < Spec::kernel_w; ++kx) {
          const int column = x * Spec::stride - Spec::pad_left + kx * Spec::dilation;
          const bool inside = column >= 0 && column < Spec::in_w;
          const int shift = kx % 3 == 2 ? 24 : kx % 3 * 8;
          for (int ky = 0; ky < Spec::kernel_h; ++ky) {
            const int32_t code =
                inside ? rows[ky][column * Spec::channels + c] : +Spec::input_zero_point;
            sum += signed_field<8>(words[1 + ky * row_words + kx / 3] >> shift) * as_unsigned(code);
          }
        }
        out[x * Spec::channels + c] = scale<Spec>(sum, words + 1 + weight_words);
      }
    }
  }

 private:
  static constexpr int row_words = (Spec::kernel_w + 2) / 3;
  static constexpr int weight_words = Spec::kernel_h * row_words;
};

}  // namespace armv6m
}  // namespace UT_RELEASE
}  // namespace ut
#endif
