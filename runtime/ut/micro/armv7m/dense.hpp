// A dense layer on ARMv7-M, and the C++ twin of dense.inc, which explains each constant of the
// Spec.
//
// Packed by  utcodegen/isa/armv7m/dense.py
//
// Each weight is used only once, so unpacking it must be cheap. Input codes are raised by 128 and
// weights by Spec::weight_offset, which makes both unsigned. One mask then turns two bytes into two
// halfwords. Raising the weights adds the same excess to every channel, which is subtracted later.
//
// A step covers one word of the input. Its weights have one of two forms:
//
//   Spec::narrow   There is a word for each channel:  | w[2] w[3] w[0] w[1] |
//                  As in gemm.hpp, the high half of a product holds two MACs. They fit if the two
//                  raised weights add up to 257 at most. A weight that does not fit is stored in
//                  part, and the rest of it is an outlier, which gets a multiply of its own.
//   otherwise      There is a word for each input:    | c0 c1 c2 c3 |
//                  The halves of a product are the MACs of two channels. The high halves are also
//                  summed on their own, so that the two channels can be separated at the end.
//
//   weights:  | multiplier, extra if Spec::shared_scales | quad | quad | ...
//   quad:     | step | step | ... | c0's ending | ... | c3's ending |
//   ending:   | outlier | ... | starting sum + 2^30 | multiplier, extra unless shared |
//   outlier:  | 1024 * (index - depth) + 10 bits of weight |
//
// An outlier is always negative, and the 2^30 makes sure that a starting sum never is. If the depth
// does not divide by 4, the last step overlaps the one before.
#ifndef UT_RELEASE_MICRO_ARMV7M_DENSE_HPP
#define UT_RELEASE_MICRO_ARMV7M_DENSE_HPP

#include "../dsp/scaling.hpp"
#include "../routine.hpp"
#include "available.h"

namespace ut {
inline namespace UT_RELEASE {
namespace armv7m {

using DenseRoutine = void(const uint32_t* weights, const int8_t* in, int8_t* out, uint32_t excess);

template <class Spec>
struct Dense {
  struct Params {
    const uint32_t* weights;
  };

  UT_INLINE static void run(const Params& params, const int8_t* in, int8_t* out) {
    int32_t total = 0;
    repeat<Spec::depth, 8>([&](int i) UT_INLINE_LAMBDA { total += in[i]; });
    const uint32_t excess = as_unsigned(total) * Spec::weight_offset + (UINT32_C(1) << 30);
    RoutineOrTwin<UT_ARMV7M, Spec, Dense>::run(params.weights, in, out, excess);
  }

  static void twin(const uint32_t* weights, const int8_t* in, int8_t* out, uint32_t excess) {
    const uint32_t* next = weights + (Spec::shared_scales ? 2 : 0);
    for (int c = 0; c < Spec::channels; c += 4) {
      uint32_t sums[4] = {};
      for (int word = 0; word < (Spec::depth + 3) / 4; ++word, next += 4) {
        for (int lane = 0; lane < 4; ++lane) {
          sums[lane] += step_sum(next, in + lesser(4 * word, Spec::depth - 4), lane);
        }
      }
      for (int lane = 0; lane < lesser(Spec::channels - c, 4); ++lane) {
        for (; as_signed(*next) < 0; ++next) {
          const int32_t weight = as_signed(*next << 22) >> 22;
          sums[lane] += as_unsigned(weight * in[Spec::depth + (as_signed(*next) >> 10)]);
        }
        const uint32_t* const scales = Spec::shared_scales ? weights : next + 1;
        out[c + lane] = dsp::scale<Spec>(sums[lane] + *next - excess, scales[0], scales[1]);
        next += Spec::shared_scales ? 1 : 3;
      }
    }
  }

 private:
  static uint32_t step_sum(const uint32_t* step, const int8_t* in, int lane) {
    const auto code = [=](int i) { return as_unsigned(in[i] + 128); };
    uint32_t sum = 0;
    for (int i = 0; i < (Spec::narrow ? 2 : 4); ++i) {
      sum += Spec::narrow ? (code(i) | code(i + 2) << 16) * (step[lane] >> 8 * i & 0x00ff00ff) >> 16
                          : code(i) * (step[i] >> 8 * lane & 0xff);
    }
    return sum;
  }
};

}  // namespace armv7m
}  // namespace UT_RELEASE
}  // namespace ut
#endif
