// A convolution's matrix product on ARMv6-M. This file calls gemm.inc, and has its C++ twin.
//
// Packed by  utcodegen/isa/armv6m/gemm.py
//
// Two multiplies serve a triple of pixels a, b and c. Each code has 128 added, so that it is not
// negative, and the three are then packed in two words:
//
//   | b + (a << 21) | c + (a << 10) |
//
// A step of the tile is two triples, or 16 bytes, and holds one element of six pixels' patches.
//
// Let A, B and C be the pixels' sums. While each fits in 21 bits, the first word's sum gives B and
// the low 11 bits of A. Taking those from the second word's sum uncovers C, and what then remains
// is A. A filter whose sums could be larger is summed in chunks that fit.
//
// A block interleaves the weights of 16 channels, so that those of one channel lie as far apart as
// the steps of the tile.
//
//   table:    | channel | channel | ... | block | block | ... |
//   channel:  | bytes from the next word to its first weight | the six words of scaling.hpp |
//   block:    | c0[0] c1[0] ... | c0[1] c1[1] ... | ...
#ifndef UT_RELEASE_MICRO_ARMV6M_GEMM_HPP
#define UT_RELEASE_MICRO_ARMV6M_GEMM_HPP

#include "../../memory.hpp"
#include "../routine.hpp"
#include "gather.hpp"
#include "scaling.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace armv6m {

using GemmRoutine = void(const uint32_t* channels, const int8_t* tile, int8_t* out, int pixels);

constexpr int step_bytes = 16;

// Writes `Run` elements of one pixel's patch into the tile. Pixel a is not on a byte boundary, so
// an odd address stands for it, and its triple starts a byte earlier. It is written first and sets
// both words whole, which leaves b and c one byte each to store.
template <int Run>
struct Weave {
  typedef uint32_t __attribute__((may_alias)) Word;

  UT_INLINE static void move(int8_t* to, const int8_t* from) {
    if (reinterpret_cast<uintptr_t>(to) & 1) {
      scatter<Run, step_bytes, 8>(to - 1, from, [](int8_t* triple, uint32_t code) UT_INLINE_LAMBDA {
        Word* const words = reinterpret_cast<Word*>(triple);
        words[0] = (code ^ 128) << 21;
        words[1] = (code ^ 128) << 10;
      });
    } else {
      scatter<Run, step_bytes, 2>(to, from, [](int8_t* byte, uint32_t code) UT_INLINE_LAMBDA {
        *byte = static_cast<int8_t>(code ^ 128);
      });
    }
  }
};

template <class Spec>
struct Gemm {
  using Params = Packed;

  UT_INLINE static int8_t* patch(int8_t* tile, int pixel) {
    // The constant is a table of hex digits: a, b and c are at 1, 0 and 4, and then at 9, 8 and 12.
    return tile + (0xc89401 >> 4 * pixel & 15);
  }

  template <int Run, int Runs>
  UT_INLINE static void put(int8_t* patch, int run, const int8_t* from) {
    move_run<Weave<Run>, Run * Runs>(patch + run * Run * step_bytes, from);
  }

  UT_INLINE static void run(const Params& params, int group, const int8_t* tile, int pixels,
                            int8_t* out) {
    const uint32_t* const channels = params.weights + group * Spec::channels * channel_words;
    RoutineOrTwin<UT_ARMV6M, Spec, Gemm>::run(channels, tile, out, pixels);
  }

  static void twin(const uint32_t* channel, const int8_t* tile, int8_t* out, int pixels) {
    for (int c = 0; c < Spec::channels; ++c, channel += channel_words) {
      const int8_t* const weights = reinterpret_cast<const int8_t*>(channel + 1) + channel[0];
      for (int pixel = 0; pixel < pixels; pixel += 3) {
        uint32_t totals[3] = {channel[1], channel[1], channel[1]};
        for (int i = 0, end = Spec::head + Spec::chunk; i < Spec::depth; end += Spec::chunk) {
          uint32_t first = 0, second = 0;
          for (; i < lesser(end, Spec::depth); ++i) {
            const int8_t* const triple = tile + i * step_bytes + pixel / 3 * 8;
            first += as_unsigned(weights[i * step_bytes]) * load<uint32_t>(triple);
            second += as_unsigned(weights[i * step_bytes]) * load<uint32_t>(triple + 4);
          }
          split(first, second, totals);
        }
        for (int i = 0; i < lesser(pixels - pixel, 3); ++i) {
          out[(pixel + i) * Spec::stride + c] = scale<Spec>(totals[i], channel + 2);
        }
      }
    }
  }

 private:
  static constexpr int channel_words = 1 + scale_words;

  // Adds A, B and C to `totals`, given the sums of the two words.
  static void split(uint32_t first, uint32_t second, uint32_t* totals) {
    const uint32_t b = signed_field<21>(first), c = signed_field<21>(second - ((first - b) >> 11));
    totals[0] += as_unsigned(as_signed(second - c) >> 10);
    totals[1] += b;
    totals[2] += c;
  }
};

}  // namespace armv6m
}  // namespace UT_RELEASE
}  // namespace ut
#endif
