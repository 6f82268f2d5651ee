// Pooling, with a fold and a finish from folds.hpp. Taps outside the image are left out. window.hpp
// explains the fields of Spec.
//
// Lowered by  utcodegen/lowering/rules/pool.py
// Reads       the input rows under the window
// Writes      row by row
// Scratch     none
#ifndef UT_RELEASE_KERNELS_POOL2D_HPP
#define UT_RELEASE_KERNELS_POOL2D_HPP

#include "../operator.hpp"
#include "../totals.hpp"
#include "../window.hpp"

namespace ut {
inline namespace UT_RELEASE {

template <class Spec, class Fold, class Finish>
struct Pool2D {
  struct Params {};

  template <class In, class Out>
  UT_NOINLINE static void run(const Params&, Rows rows, In in, Out out) {
    static_assert(In::row_size == Spec::in_w * Spec::in_c, "the input does not match Spec");
    static_assert(Out::row_size == Spec::out_w * Spec::in_c, "the output does not match Spec");

    for (int y = rows.begin; y < rows.end; ++y) {
      const WindowRows<Spec> window(y);
      auto* results = out.row(y);
      for (int x = 0; x < Spec::out_w; ++x, results += Spec::in_c) {
        constexpr int blocked = Spec::in_c / block * block;
        repeat<blocked / block, unrolled_blocks>(
            [&](int i) UT_INLINE_LAMBDA { pool<block>(window, x, i * block, in, results); });
        for (int c = blocked; c < Spec::in_c; ++c) pool<1>(window, x, c, in, results);
      }
    }
  }

 private:
  static constexpr int taps = Spec::kernel_h * Spec::kernel_w;
#if defined(__thumb__) && !defined(__thumb2__)
  static constexpr int block = taps > 16 ? 1 : 4;  // Cortex-M0 would run out of registers.
#else
  static constexpr int block = 4;
#endif
  static constexpr bool one_word = fold::Totals<Fold, block>::is_one_word;
  static constexpr int unrolled_rows = taps > (one_word ? 16 : 9) ? 1 : one_word ? 4 : 3;
  static constexpr int unrolled_blocks = one_word ? clamp(16 / taps, 1, 4) : 1;

  template <int Channels, class In, class Result>
  UT_INLINE static void pool(WindowRows<Spec> window, int x, int channel, In in, Result* results) {
    const WindowColumns<Spec> columns(x);
    const int left = columns.padded ? greater(columns[0], 0) : columns[0];
    const int width =
        columns.padded ? lesser(columns[0] + Spec::kernel_w, Spec::in_w) - left : Spec::kernel_w;

    fold::Totals<Fold, Channels> totals;
    constexpr bool straight = Spec::kernel_h <= unrolled_rows && Spec::kernel_w <= 4 &&
                              !WindowColumns<Spec>::padded && !WindowRows<Spec>::padded;
    int height = 0;
    repeat<Spec::kernel_h, unrolled_rows>([&](int ky) UT_INLINE_LAMBDA {
      if (!window.inside(ky)) return;
      ++height;
      const auto* const first = in.row(window[ky]) + left * Spec::in_c + channel;
      const auto add = [&](int kx) UT_INLINE_LAMBDA {
        totals.add(Fold(), first + kx * Spec::in_c, straight && !ky && !kx);
      };
      if (columns.padded) {
        for (int kx = 0; kx < width; ++kx) add(kx);
      } else {
        repeat<Spec::kernel_w, 4>(add);
      }
    });
    const int count = (window.padded ? height : Spec::kernel_h) * width;
    totals.write(Finish(), count, results + channel);
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
