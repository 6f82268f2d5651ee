// Two convolution kernels for Helium, which feed the matrix product of gemm.hpp without copying
// each patch on its own. This file calls strip.inc, and has its C++ twin.
//
// Lowered by  utcodegen/isa/mve/conv.py
#ifndef UT_RELEASE_MICRO_MVE_CONV_HPP
#define UT_RELEASE_MICRO_MVE_CONV_HPP

#include "../../operator.hpp"
#include "../../window.hpp"
#include "../routine.hpp"
#include "gemm.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace mve {

using StripRoutine = void(const int8_t* const* rows, int8_t* first_column);

// Computes an output row at a time, from a strip that holds the input rows under the window.
//
// Reads       the input rows under the window
// Writes      row by row
// Scratch     the strip, and what the matrix product reads past it
//
// The strip holds the window's rows column by column, padding included. Each patch is then
// adjacent bytes, and neighbouring patches share the columns that they have in common:
//
//   strip:  | pixel x0 y0 | x0 y1 | x0 y2 | x1 y0 | x1 y1 | x1 y2 | ...
template <class Shape, class Spec, class Product>
struct StripConv2D {
  struct Params {
    Packed gemm;
    const int8_t* padding;  // one row of zero points
  };

  template <class In, class Out, class Scratch>
  UT_NOINLINE static void run(const Params& params, Rows rows, In in, Out out, Scratch strip) {
    static_assert(In::row_size == Shape::in_w * Shape::in_c, "the input does not match Shape");
    static_assert(Out::row_size == Shape::out_w * Shape::out_c, "the output does not match Shape");

    // The columns of padding are the same for every row, so they are filled once.
    constexpr int lead = Shape::pad_left * column_bytes, end = lead + Spec::columns * column_bytes;
    fill<lead>(strip.data, params.padding[0]);
    fill<Spec::width * column_bytes - end>(strip.data + end, params.padding[0]);

    const int8_t* sources[Spec::kernel_h];
    for (int y = rows.begin; y < rows.end; ++y) {
      const WindowRows<Shape> window(y);
      repeat<Spec::kernel_h, 4>([&](int ky) UT_INLINE_LAMBDA {
        sources[ky] = window.inside(ky) ? in.row(window[ky]) : params.padding;
      });
      RoutineOrTwin<UT_MVE, Spec, StripConv2D>::run(sources, strip.data + lead);
      Product::run(params.gemm, 0, strip.data, Shape::out_w, out.row(y));
    }
  }

  static void twin(const int8_t* const* rows, int8_t* to) {
    for (int x = 0; x < Spec::columns; ++x) {
      for (int ky = 0; ky < Spec::kernel_h; ++ky, to += Spec::channels) {
        copy<Spec::channels>(to, rows[ky] + x * Spec::channels);
      }
    }
  }

 private:
  static constexpr int column_bytes = Spec::kernel_h * Spec::channels;
};

// A convolution with a 1x1 window, where each input pixel already is a patch. The pixels are still
// copied, a tile at a time, so that the output may overwrite the input. A tile is Spec::tile
// pixels, and window.hpp explains the other fields.
//
// Reads       a tile of pixels, before any of their results is written
// Writes      tile by tile
// Scratch     the tile, and what the matrix product reads past it
template <class Spec, class Product>
struct PointwiseConv2D {
  using Params = Packed;

  template <class In, class Out, class Scratch>
  UT_NOINLINE static void run(const Params& params, Rows rows, In in, Out out, Scratch tile) {
    for (int y = rows.begin; y < rows.end;) {
      const int end = lesser(rows.end, lesser(in.contiguous_end(y), out.contiguous_end(y)));
      const int8_t* from = in.row(y);
      int8_t* results = out.row(y);
      for (int left = (end - y) * (In::row_size / Spec::in_c); left > 0;) {
        const int pixels = lesser(left, Spec::tile);
        copy_apart(tile.data, from, pixels * Spec::in_c);
        Product::run(params, 0, tile.data, pixels, results);
        from += pixels * Spec::in_c;
        results += pixels * Spec::out_c;
        left -= pixels;
      }
      y = end;
    }
  }
};

}  // namespace mve
}  // namespace UT_RELEASE
}  // namespace ut
#endif
