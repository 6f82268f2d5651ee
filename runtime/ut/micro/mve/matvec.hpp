// A matrix times a vector on Helium, to 32-bit sums that are not requantized. This file calls
// matvec.inc, and has its C++ twin.
//
// Packed by  utcodegen/isa/mve/matvec.py
//
// The rows are packed in quads of four. Each row's offset is added to its sum, and zeros fill the
// last step.
//
//   quad:  | step | step | ... | 4 offsets |
//   step:  | 16 weights of row 0 | of row 1 | of row 2 | of row 3 |
#ifndef UT_RELEASE_MICRO_MVE_MATVEC_HPP
#define UT_RELEASE_MICRO_MVE_MATVEC_HPP

#include "../../fixed_point.hpp"
#include "../routine.hpp"
#include "available.h"

namespace ut {
inline namespace UT_RELEASE {
namespace mve {

using MatVecRoutine = void(const uint32_t* weights, const int8_t* in, uint32_t* sums,
                           uint32_t* end);

template <class Spec>
struct MatVec {
  using Sum = uint32_t;

  struct Params {
    const uint32_t* weights;
  };

  // Computes `quads` quads of sums, starting at quad number `first`.
  UT_INLINE static void run(const Params& params, const int8_t* in, int first, int quads,
                            Sum* sums) {
    const uint32_t* const weights = params.weights + first * quad_words;
    RoutineOrTwin<UT_MVE, Spec, MatVec>::run(weights, in, sums, sums + 4 * quads);
  }

  static void twin(const uint32_t* weights, const int8_t* in, Sum* sums, Sum* end) {
    for (int row = 0; row < end - sums; ++row) {
      sums[row] = sum_row(weights + row / 4 * quad_words, row % 4, in);
    }
  }

 private:
  static constexpr int quad_words = 16 * Spec::steps + 4;

  static Sum sum_row(const uint32_t* quad, int row, const int8_t* in) {
    const int8_t* const weights = reinterpret_cast<const int8_t*>(quad) + 16 * row;
    Sum sum = quad[16 * Spec::steps + row];
    for (int i = 0; i < Spec::depth; ++i) sum += as_unsigned(in[i] * weights[i / 16 * 64 + i % 16]);
    return sum;
  }
};

}  // namespace mve
}  // namespace UT_RELEASE
}  // namespace ut
#endif
