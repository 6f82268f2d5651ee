// Matrix products on Helium. This file calls gemm.inc and dense.inc, and has their C++ twins.
//
// Packed by  utcodegen/isa/mve/gemm.py
//
// A step holds the next 16 weights of each channel of a quad, and zeros fill the last step. The
// scales are those of scaling.hpp.
//
//   step:  | 16 weights of c0 | 16 of c1 | 16 of c2 | 16 of c3 |
#ifndef UT_RELEASE_MICRO_MVE_GEMM_HPP
#define UT_RELEASE_MICRO_MVE_GEMM_HPP

#include "../routine.hpp"
#include "copy.hpp"
#include "scaling.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace mve {

using GemmRoutine = void(const uint32_t* packed, const int8_t* tile, int8_t* out, int pixels);
using DenseRoutine = void(const uint32_t* packed, const int8_t* in, int8_t* out);

// Multiplies a tile of a convolution's patches by its filters. The patches are plain bytes, and
// start Spec::patch_step apart. The routine always reads whole steps and an even number of patches,
// so the tile must have room for that.
//
//   quad:  | scales | step | step | ... |
template <class Spec>
struct Gemm {
  using Params = Packed;

  UT_INLINE static int8_t* patch(int8_t* tile, int pixel) {
    return tile + pixel * Spec::patch_step;
  }

  template <int Run, int Runs>
  UT_INLINE static void put(int8_t* patch, int run, const int8_t* from) {
    copy_apart<Run>(patch + run * Run, from);
  }

  UT_INLINE static void run(const Params& params, int group, const int8_t* tile, int pixels,
                            int8_t* out) {
    const uint32_t* const packed = params.words + group * quads * quad_words;
    RoutineOrTwin<UT_MVE, Spec, Gemm>::run(packed, tile, out, pixels);
  }

  static void twin(const uint32_t* quad, const int8_t* tile, int8_t* out, int pixels) {
    for (int q = 0; q < quads; ++q, quad += quad_words) {
      for (int pixel = 0; pixel < pixels; ++pixel) {
        const int8_t* const codes = tile + pixel * Spec::patch_step;
        int8_t* const results = out + pixel * Spec::stride + block_start(q, 4, Spec::channels);
        for (int c = 0; c < lesser(Spec::channels, 4); ++c) {
          const uint32_t sum = dot<4>(quad + 12, c, Spec::depth, [=](int i) { return codes[i]; });
          results[c] = scale<Spec>(quad[c] + sum, quad[4 + c], quad[8 + c]);
        }
      }
    }
  }

 private:
  static constexpr int quads = (Spec::channels + 3) / 4, quad_words = 12 + 16 * Spec::steps;
};

// A dense layer, which reads its input in place. One pass over the input computes Spec::quads
// quads, so each of its steps holds the weights of that many.
//
//   pass:  | step | step | ... | scales of each quad |
//
// With Spec::shared_scales, the multipliers and shifts come once, before the first pass, and each
// quad keeps only its starting sums.
template <class Spec>
struct Dense {
  using Params = Packed;

  UT_INLINE static void run(const Params& params, const int8_t* in, int8_t* out) {
    RoutineOrTwin<UT_MVE, Spec, Dense>::run(params.words, in, out);
  }

  static void twin(const uint32_t* packed, const int8_t* in, int8_t* out) {
    constexpr int step_words = 16 * Spec::quads, scale_words = Spec::shared_scales ? 4 : 12;
    constexpr int pass_words = Spec::steps * step_words + Spec::quads * scale_words;
    for (int q = 0; q < (Spec::channels + 3) / 4; ++q) {
      const int part = q % Spec::quads;
      const uint32_t* const pass = packed + 8 * Spec::shared_scales + q / Spec::quads * pass_words;
      const uint32_t* const starts = pass + Spec::steps * step_words + part * scale_words;
      const uint32_t* const factors = Spec::shared_scales ? packed : starts + 4;
      for (int c = 0; c < lesser(Spec::channels, 4); ++c) {
        const uint32_t sum =
            dot<4 * Spec::quads>(pass, 4 * part + c, Spec::depth, [=](int i) { return in[i]; });
        out[block_start(q, 4, Spec::channels) + c] =
            scale<Spec>(starts[c] + sum, factors[c], factors[4 + c]);
      }
    }
  }
};

}  // namespace mve
}  // namespace UT_RELEASE
}  // namespace ut
#endif
