// Pooling and MEAN on Helium. This file calls pool.inc, and has its C++ twin. A window that reaches
// outside the image is cut down to the taps inside.
//
// Lowered by  utcodegen/isa/mve/pool.py
// Reads       the input rows under the window
// Writes      row by row
// Scratch     none
#ifndef UT_RELEASE_MICRO_MVE_POOL_HPP
#define UT_RELEASE_MICRO_MVE_POOL_HPP

#include "../../operator.hpp"
#include "../../window.hpp"
#include "../routine.hpp"
#include "scaling.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace mve {

// Describes `count` neighbouring windows of `height` by `width` pixels. The first starts `offset`
// bytes into each of `rows`. pool.inc loads the members in this order.
struct Windows {
  const int8_t* const* rows;
  int32_t offset, height, width, count;
  uint32_t multiplier;
};

using PoolRoutine = void(const Windows* windows, int8_t* out);

template <class Shape, class Spec>
struct Pool2D {
  struct Params {
    // The multiplier of a MEAN. Average pooling has 0, and divides by each window's taps instead.
    uint32_t multiplier;
  };

  template <class In, class Out>
  UT_NOINLINE static void run(const Params& params, Rows rows, In in, Out out) {
    static_assert(In::row_size == Shape::in_w * Shape::in_c, "the input does not match Shape");
    static_assert(Out::row_size == Shape::out_w * Shape::in_c, "the output does not match Shape");

    const int8_t* sources[Shape::kernel_h];
    for (int y = rows.begin; y < rows.end; ++y) {
      const WindowRows<Shape> window(y);
      int height = 0;
      for (int ky = 0; ky < Shape::kernel_h; ++ky) {
        if (window.inside(ky)) sources[height++] = in.row(window[ky]);
      }
      for (int x = 0; x < Shape::out_w;) {
        const WindowColumns<Shape> columns(x);
        const int left = greater(columns[0], 0);
        const int width = lesser(columns[0] + Shape::kernel_w, Shape::in_w) - left;
        // One call takes all the windows that are whole. One that is cut takes a call of its own.
        const int count = columns.all_inside() ? inside_end - x : 1;
        const uint32_t multiplier = Spec::divides ? reciprocal(height * width) : params.multiplier;
        const Windows windows = {sources, left * Shape::in_c, height, width, count, multiplier};
        RoutineOrTwin<UT_MVE, Spec, Pool2D>::run(&windows, out.row(y) + x * Shape::in_c);
        x += count;
      }
    }
  }

  static void twin(const Windows* windows, int8_t* out) {
    for (int i = 0; i < windows->count * Spec::channels; ++i) {
      const int first =
          windows->offset + i / Spec::channels * Spec::window_step + i % Spec::channels;
      int32_t sum = Spec::start, best = -128;
      for (int y = 0; y < windows->height; ++y) {
        for (int x = 0; x < windows->width; ++x) {
          const int8_t code = windows->rows[y][first + x * Spec::channels];
          sum += code;
          best = greater(best, code);
        }
      }
      out[i] = Spec::lanes == 16
                   ? static_cast<int8_t>(clamp(best, Spec::low, Spec::high))
                   : scale<Spec>(as_unsigned(sum), windows->multiplier, as_unsigned(Spec::shift));
    }
  }

 private:
  // The first output pixel whose window passes the right edge, or the end of the row.
  static constexpr int inside_end =
      lesser((Shape::in_w + Shape::pad_left - Shape::kernel_w) / Shape::stride_w + 1, Shape::out_w);

  // 2^31 / taps, made a little too large so that halves round away from zero. The excess moves a
  // quotient by at most 128 * taps / 2^31. That changes no other result while it is below
  // 1 / (2 * taps), which is the nearest that another quotient comes to a half.
  UT_INLINE static uint32_t reciprocal(int taps) {
    return taps == 1 ? 0x7fffffff : 0x80000000 / as_unsigned(taps) + 1;
  }
};

}  // namespace mve
}  // namespace UT_RELEASE
}  // namespace ut
#endif
