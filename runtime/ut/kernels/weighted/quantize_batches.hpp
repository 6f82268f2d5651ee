// Quantizes each batch of Spec::depth floats to 8 bits at run time, with a zero point of 0 if
// Spec::symmetric. It outputs the codes less their zero point, as floats, and each batch's scale.
//
// Lowered by  utcodegen/lowering/rules/weighted/dynamic_range.py
// Reads       a whole batch, and then each element again before it writes that element's code
// Writes      element by element
// Scratch     none
#ifndef UT_RELEASE_KERNELS_QUANTIZE_BATCHES_HPP
#define UT_RELEASE_KERNELS_QUANTIZE_BATCHES_HPP

#include "../../float_edges.hpp"
#include "../../float_math.hpp"
#include "../../operator.hpp"

namespace ut {
inline namespace UT_RELEASE {

struct Grid {
  float scale, inverse;
  int32_t zero;

  static Grid symmetric(float below, float above) {
    const float reach = math::from_bits(greater(math::bits_of(below), math::bits_of(above)));
    return reach == 0.0f ? Grid{1.0f, 1.0f, 0} : Grid{reach / 127.0f, 127.0f / reach, 0};
  }

  // This computes in double, as LiteRT does, because a range such as [-1, 1] puts the zero point
  // within an ulp of a tie.
  static Grid asymmetric(float below, float above) {
    const float range = below + above;
    const double step = range == 0.0f ? 1 : static_cast<double>(range) / 255;
    const double under = static_cast<double>(below) / step,
                 over = static_cast<double>(above) / step;
    const double zero = under + 128 < over + 127 ? under - 128 : 127 - over;
    const int32_t halves = zero == zero ? static_cast<int32_t>(2 * zero) : 0;
    const float scale = static_cast<float>(step);
    return {scale, 1.0f / scale, halves - halves / 2};
  }
};

template <class Spec>
struct QuantizeBatches {
  struct Params {};

  template <class In, class Out, class Scales>
  UT_NOINLINE static void run(const Params&, Rows, In in, Out out, Scales scales) {
    const float* from = in.row(0);
    float* to = out.row(0);
    for (float& scale : scales) {
      const Grid grid = fit(from);
      scale = grid.scale;
      for (int i = 0; i < Spec::depth; ++i) {
        const int32_t steps = Quantize<int8_t>::rounded(*from++ * grid.inverse);
        *to++ = static_cast<float>(clamp(steps, -128 - grid.zero, 127 - grid.zero));
      }
    }
  }

 private:
  // Among the bits of floats, the greatest signed number is the furthest above zero, and the
  // greatest unsigned one the furthest below. A NaN beats both.
  UT_INLINE static Grid fit(const float* values) {
    int32_t highest = 0;
    uint32_t lowest = 0x80000000u;
    for (int i = 0; i < Spec::depth; ++i) {
      const uint32_t bits = math::bits_of(values[i]);
      highest = greater(highest, static_cast<int32_t>(bits));
      lowest = bits > lowest ? bits : lowest;
    }
    const float below = math::from_bits(lowest & 0x7fffffffu), above = math::from_bits(highest);
    return Spec::symmetric ? Grid::symmetric(below, above) : Grid::asymmetric(below, above);
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
