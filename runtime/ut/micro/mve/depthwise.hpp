// Depthwise convolution on Helium. This file calls depthwise_pixel.inc and depthwise_row.inc, and
// has their C++ twins.
//
// Packed by  utcodegen/isa/mve/depthwise.py
#ifndef UT_RELEASE_MICRO_MVE_DEPTHWISE_HPP
#define UT_RELEASE_MICRO_MVE_DEPTHWISE_HPP

#include "../../memory.hpp"
#include "../../operator.hpp"
#include "../../window.hpp"
#include "../routine.hpp"
#include "scaling.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace mve {

using PixelRoutine = void(const uint32_t* packed, const int8_t* const* taps, int8_t* out);
using RowRoutine = void(const uint32_t* packed, const int8_t* const* rows, int8_t* out,
                        int8_t* planes);

// Computes one output pixel, for any number of taps and a block of 16 channels at a time:
//
//   block:  | 16 starting sums | 16 weights of each tap | 4 x (4 multipliers, 4 shifts) |
//
// The weights are in the order of the channels. The starting sums, multipliers and shifts take four
// vectors each, in the order that widening leaves: lane i of those vectors holds channel
// 4i, 4i + 2, 4i + 1 and 4i + 3.
template <class Spec>
struct DepthwisePixel {
  using Params = Packed;

  UT_INLINE static void run(const Params& params, const int8_t* const* taps, int8_t* out) {
    RoutineOrTwin<UT_MVE, Spec, DepthwisePixel>::run(params.words, taps, out);
  }

  static void twin(const uint32_t* block, const int8_t* const* taps, int8_t* out) {
    for (int b = 0; b < (Spec::channels + 15) / 16; ++b, block += 48 + 4 * Spec::taps) {
      for (int lane = 0; lane < lesser(Spec::channels, 16); ++lane) {
        const int c = block_start(b, 16, Spec::channels) + lane;
        const int vector = lane % 2 * 2 + lane / 2 % 2;
        uint32_t sum = block[4 * vector + lane / 4];
        for (int tap = 0; tap < Spec::taps; ++tap) {
          sum += as_unsigned(bytes(block + 16)[16 * tap + lane] * taps[tap][c]);
        }
        const uint32_t* const factors = block + 16 + 4 * Spec::taps + 8 * vector + lane / 4;
        out[c] = scale<Spec>(sum, factors[0], factors[4]);
      }
    }
  }
};

// Computes a whole layer, an output row and a block of Spec::block channels at a time.
//
// Reads       the input rows under the window
// Writes      row by row
// Scratch     a plane of Spec::plane bytes for each channel of a block, and one step to spare
//
// A plane holds one channel of the window's rows column by column, padding included, so a window is
// adjacent bytes. The steps are as in gemm.hpp, with the weights in the order of a plane.
//
//   plane:   | x0 y0, x0 y1, x0 y2 | x1 y0, x1 y1, x1 y2 | ...
//   packed:  | for each window row, a vector of its offsets in the planes | quad | quad | ... |
//   quad:    | scales | step | step | ... |
template <class Shape, class Spec>
struct DepthwisePlanes {
  struct Params {
    Packed filter;
    const int8_t* padding;  // one row of zero points
  };

  template <class In, class Out, class Scratch>
  UT_NOINLINE static void run(const Params& params, Rows rows, In in, Out out, Scratch planes) {
    static_assert(In::row_size == Shape::in_w * Shape::in_c, "the input does not match Shape");
    static_assert(Out::row_size == Shape::out_w * Shape::out_c, "the output does not match Shape");

    // The columns of padding are the same for every row and block, so they are filled once.
    constexpr int lead = Spec::pad_left * Spec::kernel_h;
    constexpr int end = lead + Spec::columns * Spec::kernel_h;
    const int8_t zero_point = params.padding[0];
    repeat<Spec::block>([=](int c) UT_INLINE_LAMBDA {
      fill<lead>(planes.data + c * Spec::plane, zero_point);
      fill<Spec::plane - end>(planes.data + c * Spec::plane + end, zero_point);
    });

    const int8_t* sources[Spec::kernel_h];
    for (int y = rows.begin; y < rows.end; ++y) {
      const WindowRows<Shape> window(y);
      repeat<Spec::kernel_h>([&](int ky) UT_INLINE_LAMBDA {
        sources[ky] = window.inside(ky) ? in.row(window[ky]) : params.padding;
      });
      RoutineOrTwin<UT_MVE, Spec, DepthwisePlanes>::run(params.filter.words, sources, out.row(y),
                                                        planes.data);
    }
  }

  static void twin(const uint32_t* packed, const int8_t* const* rows, int8_t* out, int8_t* planes) {
    const uint32_t* quad = packed + 4 * Spec::kernel_h;
    for (int b = 0; b * Spec::block < Spec::channels; ++b) {
      for (int lane = 0; lane < Spec::block; ++lane) {
        const int c = block_start(b, Spec::block, Spec::channels) + lane, i = lane % 4;
        int8_t* const plane = planes + lane * Spec::plane;
        for (int at = 0; at < Spec::columns * Spec::kernel_h; ++at) {
          plane[Spec::pad_left * Spec::kernel_h + at] =
              rows[at % Spec::kernel_h][at / Spec::kernel_h * Spec::channels + c];
        }
        for (int x = 0; x < Spec::out_w; ++x) {
          const int8_t* const window = plane + x * Spec::window_step;
          const uint32_t sum = dot<4>(quad + 12, i, Spec::depth, [=](int k) { return window[k]; });
          out[x * Spec::channels + c] = scale<Spec>(quad[i] + sum, quad[4 + i], quad[8 + i]);
        }
        if (i == 3) quad += 12 + 16 * Spec::steps;
      }
    }
  }
};

}  // namespace mve
}  // namespace UT_RELEASE
}  // namespace ut
#endif
