// The matrix product of a convolution on ARMv7-M, and the C++ twin of gemm.inc. That explains each
// constant of the Spec, and ../assembly.inc explains words such as patch and tile.
//
// Packed by  utcodegen/isa/armv7m/gemm.py
//
// A step covers two elements of the patch, j and k. With x for input codes and w for weights, one
// 32-bit multiply does both of their MACs:
//
//   (x[j] + 2^16 x[k]) * (w[k] + 2^16 w[j])  =  x[j] w[k]  +  2^16 (x[j] w[j] + x[k] w[k])
//
// A right shift by 16 drops the unwanted low term, but the result is 1 too small if that term is
// negative. So x[j] is raised by 129, which makes it positive. The error then depends only on the
// sign of w[k], and the starting sum makes up for both the error and the 129.
//
// The high half can overflow only if 2 |w[j]| + |w[k]| reaches 256. Such a w[j] is an outlier. Its
// step holds 0 in its place, and it gets a multiply of its own.
//
// A tile holds the first step of each pixel, then the second of each, and so on. The weights are
// stored for a pair of channels at a time, c0 and c1. A factor is w[k] + 2^16 w[j].
//
//   tile:     | x[j] + 129, x[k] |                              two halfwords: a step of a pixel
//
//   weights:  | the index of each group's first pair | pair | pair | ...
//   pair:     | 2 starting sums | step | step | ... | c0's ending | c1's ending |
//   step:     | c0's factor | c1's factor |                     two words, if Spec::wide
//             | c0[k] + 128 | c1[k] + 128 | c0[j] + 128 | c1[j] |      four bytes, otherwise
//   ending:   | outlier | ... | multiplier | extra |
//   outlier:  | 256 * (offset of x[j] from the end of the patch) + the byte w[j] |
//
// An outlier is a negative word, and the word after the last one must not be. For that reason the
// multiplier and the extra change places unless the scaling is fitted.
//
// In a strip (conv2d_strip.hpp), the steps of one pixel are adjacent instead, and each column is
// padded to whole steps. Spec::step_bytes and pixel_bytes describe either arrangement.
#ifndef UT_RELEASE_MICRO_ARMV7M_GEMM_HPP
#define UT_RELEASE_MICRO_ARMV7M_GEMM_HPP

#include "../../memory.hpp"
#include "../dsp/scaling.hpp"
#include "../routine.hpp"
#include "available.h"

namespace ut {
inline namespace UT_RELEASE {
namespace armv7m {

using GemmRoutine = void(const uint32_t* weights, const int8_t* tile, int8_t* out, int pixels);

template <class Spec>
struct Gemm {
  struct Params {
    const uint32_t* weights;
  };

  UT_INLINE static int8_t* patch(int8_t* tile, int pixel) {
    return tile + pixel * Spec::pixel_bytes;
  }

  // Copies one of the patch's `Runs` runs of adjacent codes into the tile. Every four codes make
  // two steps. The codes that are left over from all the runs go at the end of the patch.
  template <int Run, int Runs>
  UT_INLINE static void put(int8_t* patch, int run, const int8_t* from) {
    constexpr int words = Run / 4, rest = Run % 4;
    int8_t* const to = patch + run * words * 2 * step_bytes;
    repeat<words / 4, 1>(
        [=](int i) UT_INLINE_LAMBDA { widen<4>(to + 8 * step_bytes * i, from + 16 * i); });
    widen<words % 4>(to + words / 4 * 8 * step_bytes, from + words / 4 * 16);
    put_bytes<rest>(patch, Runs * words * 4 + run * rest,
                    [=](int i) UT_INLINE_LAMBDA { return from[4 * words + i]; });
  }

  // Copies all the runs of a strip's column in the same way. They lie `Pitch` bytes apart.
  template <int Run, int Runs, int Pitch>
  UT_INLINE static void put_column(int8_t* column, const int8_t* from) {
    constexpr int words = Run / 4, rest = Run % 4, batch = 6, batches = Runs * rest / batch;
    repeat<words ? Runs : 0, Run * Runs <= 64 ? Runs : 1>(
        [=](int run) UT_INLINE_LAMBDA { put<4 * words, Runs>(column, run, from + run * Pitch); });
    const auto byte_at = [=](int i) UT_INLINE_LAMBDA {
      return from[i / greater(rest, 1) * Pitch + 4 * words + i % greater(rest, 1)];
    };
    repeat<batches, 8>([=](int n) UT_INLINE_LAMBDA {
      put_bytes<batch>(column, Runs * words * 4 + n * batch,
                       [=](int i) UT_INLINE_LAMBDA { return byte_at(n * batch + i); });
    });
    put_bytes<Runs * rest % batch>(column, Runs * words * 4 + batches * batch,
                                   [=](int i)
                                       UT_INLINE_LAMBDA { return byte_at(batches * batch + i); });
  }

  // Fills a strip's column with one code, for padding.
  template <int Bytes>
  UT_INLINE static void put_constant(int8_t* column, int8_t code) {
    const uint32_t step = as_unsigned(code * 0x10001 + lift);
    repeat<Bytes / 4, 8>([=](int i) UT_INLINE_LAMBDA { store(column + 4 * i, step); });
  }

  UT_INLINE static void run(const Params& params, int group, const int8_t* tile, int pixels,
                            int8_t* out) {
    const uint32_t* const weights = params.weights + params.weights[group];
    RoutineOrTwin<UT_ARMV7M, Spec, Gemm>::run(weights, tile, out, pixels);
  }

  static void twin(const uint32_t* weights, const int8_t* tile, int8_t* out, int pixels) {
    for (int i = 0; i < pixels; ++i) {
      compute_pixel(weights, tile + i * Spec::pixel_bytes, out + i * Spec::stride);
    }
  }

 private:
  static constexpr int step_bytes = Spec::step_bytes, lift = 129;
  static constexpr uint32_t even_bytes = 0x00ff00ff;

  template <int Count, class Source>
  UT_INLINE static void put_bytes(int8_t* patch, int first, const Source& source) {
    int32_t codes[Count + 1];
    repeat<Count>([&](int i) UT_INLINE_LAMBDA { codes[i] = source(i); });
    repeat<Count>([&](int i) UT_INLINE_LAMBDA {
      const int step = (first + i) >> 1, half = (first + i) & 1;
      const int16_t code = static_cast<int16_t>(codes[i] + (half ? 0 : lift));
      store(patch + step * step_bytes + 2 * half, code);
    });
  }

  // All the loads come first, because a load that follows another takes a cycle less.
  template <int Words>
  UT_INLINE static void widen(int8_t* to, const int8_t* from) {
    constexpr uint32_t from_unsigned = as_unsigned(lift - 128 - 128 * 65536);
    uint32_t words[Words + 1];
    repeat<Words>([&](int i) UT_INLINE_LAMBDA { words[i] = load<uint32_t>(from + 4 * i); });
    repeat<Words>([&](int i) UT_INLINE_LAMBDA {
      const uint32_t bytes = words[i] ^ 0x80808080;
      store<uint32_t>(to + 2 * i * step_bytes, (bytes & even_bytes) + from_unsigned);
      store<uint32_t>(to + (2 * i + 1) * step_bytes, (bytes >> 8 & even_bytes) + from_unsigned);
    });
  }

  static uint32_t factor(const uint32_t* step, int lane) {
    if (Spec::wide) return step[lane];
    const uint32_t even = *step & even_bytes;
    return lane ? as_unsigned(as_signed(*step - even) >> 8) - 128 : even - 0x00800080;
  }

  static void compute_pixel(const uint32_t* next, const int8_t* patch, int8_t* out) {
    const int8_t* const end = patch + Spec::steps * step_bytes;
    for (int c = 0; c < Spec::channels; c += 2) {
      uint32_t sums[2] = {next[0], next[1]};
      next += 2;
      for (int i = 0; i < Spec::steps; ++i, next += Spec::wide ? 2 : 1) {
        const uint32_t both = load<uint32_t>(patch + i * step_bytes);
        for (int lane = 0; lane < 2; ++lane) {
          sums[lane] += as_unsigned(as_signed(both * factor(next, lane)) >> 16);
        }
      }
      for (int lane = 0; lane < lesser(Spec::channels - c, 2); ++lane, next += 2) {
        for (; as_signed(*next) < 0; ++next) {
          const int32_t code = load<int16_t>(end + (as_signed(*next) >> 8));
          sums[lane] += as_unsigned(code * static_cast<int8_t>(*next));
        }
        out[c + lane] = dsp::scale<Spec>(sums[lane], next[!Spec::fitted], next[Spec::fitted]);
      }
    }
  }
};

}  // namespace armv7m
}  // namespace UT_RELEASE
}  // namespace ut
#endif
