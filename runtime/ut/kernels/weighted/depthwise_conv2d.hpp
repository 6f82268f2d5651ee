// Depthwise convolution. Taps outside the image read `padding`, which holds the zero point.
// window.hpp explains the fields of Spec.
//
// Lowered by  utcodegen/lowering/rules/weighted/depthwise.py
// Reads       the input rows under the window
// Writes      row by row
// Scratch     none
#ifndef UT_RELEASE_KERNELS_DEPTHWISE_CONV2D_HPP
#define UT_RELEASE_KERNELS_DEPTHWISE_CONV2D_HPP

#include "../../operator.hpp"
#include "../../window.hpp"

namespace ut {
inline namespace UT_RELEASE {

// This serves any window. The microkernel gets a pointer to each tap, and computes one pixel.
template <class Spec, class Pixel, class T>
struct DepthwiseConv2D {
  struct Params {
    typename Pixel::Params filter;
    const T* padding;  // one pixel
  };

  template <class In, class Out>
  UT_NOINLINE static void run(const Params& params, Rows rows, In in, Out out) {
    static_assert(In::row_size == Spec::in_w * Spec::in_c, "the input does not match Spec");
    static_assert(Out::row_size == Spec::out_w * Spec::out_c, "the output does not match Spec");

    const T* taps[Spec::kernel_h * Spec::kernel_w];
    for (int y = rows.begin; y < rows.end; ++y) {
      const WindowRows<Spec> window(y);
      T* const results = out.row(y);
      for (int x = 0; x < Spec::out_w; ++x) {
        const WindowColumns<Spec> columns(x);
        for (int ky = 0; ky < Spec::kernel_h; ++ky) {
          const T** const tap_row = taps + ky * Spec::kernel_w;
          const T* const row = window.inside(ky) ? in.row(window[ky]) : nullptr;
          if (window.inside(ky) && columns.all_inside()) {
            repeat<Spec::kernel_w, 8>(
                [=](int kx) UT_INLINE_LAMBDA { tap_row[kx] = row + columns[kx] * Spec::in_c; });
            continue;
          }
          for (int kx = 0; kx < Spec::kernel_w; ++kx) {
            const bool inside = window.inside(ky) && columns.inside(kx);
            tap_row[kx] = inside ? row + columns[kx] * Spec::in_c : params.padding;
          }
        }
        Pixel::run(params.filter, taps, results + x * Spec::out_c);
      }
    }
  }
};

// The microkernel gets a pointer to each row of the window, and computes a whole output row.
template <class Spec, class Row, class T>
struct DepthwiseRows {
  struct Params {
    typename Row::Params filter;
    const T* padding;  // one row
  };

  template <class In, class Out>
  UT_NOINLINE static void run(const Params& params, Rows rows, In in, Out out) {
    static_assert(In::row_size == Spec::in_w * Spec::in_c, "the input does not match Spec");
    static_assert(Out::row_size == Spec::out_w * Spec::out_c, "the output does not match Spec");

    const T* sources[Spec::kernel_h];
    for (int y = rows.begin; y < rows.end; ++y) {
      const WindowRows<Spec> window(y);
      for (int ky = 0; ky < Spec::kernel_h; ++ky) {
        sources[ky] = window.inside(ky) ? in.row(window[ky]) : params.padding;
      }
      Row::run(params.filter, sources, out.row(y));
    }
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
