// An LSTM over a sequence. A row is one time step of one batch, so rows must run in order.
//
// Lowered by  utcodegen/lowering/rules/recurrent/lstm.py
// Reads       all of input row y for output row y
// Writes      row by row, and its state in place
// Scratch     none
//
// In both matrices, each group of four rows holds one unit's input, forget, cell and output gates.
// Spec::batch_stride is the rows from one batch to the next: 1 if time is the first axis, and
// otherwise the number of time steps.
#ifndef UT_RELEASE_KERNELS_LSTM_HPP
#define UT_RELEASE_KERNELS_LSTM_HPP

#include "../../operator.hpp"

namespace ut {
inline namespace UT_RELEASE {

template <class Spec, class FromInput, class FromHidden, class Unit>
struct Lstm {
  struct Params {
    typename FromInput::Params from_input;
    typename FromHidden::Params from_hidden;
    Unit unit;
  };

  template <class In, class Out, class Hidden, class Cells>
  UT_NOINLINE static void run(const Params& params, Rows rows, In in, Out out, Hidden hidden,
                              Cells cells) {
    using Sum = typename FromInput::Sum;
    constexpr int units = Out::row_size, block = lesser(units, 32 / sizeof(Sum));
    const Unit unit = params.unit;
    for (int y = rows.begin; y < rows.end; ++y) {
      const int batch = y / Spec::batch_stride % Hidden::height;
      const auto h = hidden.row(batch), result = out.row(y);
      const auto c = cells.row(batch);
      for (int first = 0; first < units; first += block) {
        const int count = lesser(block, units - first);
        Sum sums[2][4 * block];
        FromInput::run(params.from_input, in.row(y), first, count, sums[0]);
        FromHidden::run(params.from_hidden, h, first, count, sums[1]);
        for (int i = 0; i < count; ++i) {
          result[first + i] = unit.step(sums[0] + 4 * i, sums[1] + 4 * i, c[first + i]);
        }
      }
      for (int i = 0; i < units; ++i) h[i] = result[i];
    }
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
