// Batches of products of two matrices, neither of which has to be a constant.
//
// Lowered by  utcodegen/lowering/rules/weighted/matmul.py
// Reads       the rows of `x` that make up a tile, unless it is broadcast, and all of the rest
// Writes      up to Spec::tile rows at once
// Scratch     whatever `Products` asks for
//
// Each matrix of `x` is a run of rows, while one row of `weights` holds a whole matrix, with a
// vector for each output channel. The batch has three axes, any of which may be broadcast. Spec
// has:
//
//   rows              The rows in each matrix of `x`.
//   tile              The rows that are multiplied at once.
//   batch_1, batch_2  The sizes of the second and third axes of the batch.
//   x_0, x_1, x_2     The matrices of `x` in one step along each axis, or 0 to broadcast.
//   w_0, w_1, w_2     The same for `weights`.
#ifndef UT_RELEASE_KERNELS_MATMUL_HPP
#define UT_RELEASE_KERNELS_MATMUL_HPP

#include "../../operator.hpp"

namespace ut {
inline namespace UT_RELEASE {

template <class Spec, class Products>
struct MatMul {
  using Params = typename Products::Params;

  template <class X, class Weights, class Bias, class Out, class... Scratch>
  UT_NOINLINE static void run(const Params& params, Rows rows, X x, Weights weights, Bias bias,
                              Out out, Scratch... scratch) {
    for (int y = rows.begin; y < rows.end;) {
      const int batch = static_cast<int>(static_cast<unsigned>(y) / Spec::rows);
      const int row = y - batch * Spec::rows;
      const int source = matrix<Spec::x_0, Spec::x_1, Spec::x_2>(batch) * Spec::rows + row;
      const auto* const w = weights.row(matrix<Spec::w_0, Spec::w_1, Spec::w_2>(batch));
      if (row + Spec::tile <= Spec::rows && source + Spec::tile <= x.contiguous_end(source) &&
          y + Spec::tile <= lesser(rows.end, out.contiguous_end(y))) {
        Products::template run<Spec::tile>(params, x.row(source), w, bias.row(0), out.row(y),
                                           scratch.data...);
        y += Spec::tile;
      } else {
        Products::template run<1>(params, x.row(source), w, bias.row(0), out.row(y),
                                  scratch.data...);
        ++y;
      }
    }
  }

 private:
  template <int Step0, int Step1, int Step2>
  UT_INLINE static int matrix(int batch) {
    const int outer = batch / Spec::batch_2;
    return outer / Spec::batch_1 * Step0 + outer % Spec::batch_1 * Step1 +
           batch % Spec::batch_2 * Step2;
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
