// Layers that reduce all the rows of their input, such as a global mean or a dense layer. They keep
// running totals, so they can end a fused chain and take each row as soon as it is made.
//
// Lowered by  utcodegen/lowering/row_accumulators.py
// Reads       the input rows that `rows` names
// Writes      the whole output, after the last input row
// Scratch     a 32-bit total for each channel, kept from one call to the next
#ifndef UT_RELEASE_KERNELS_ROW_ACCUMULATORS_HPP
#define UT_RELEASE_KERNELS_ROW_ACCUMULATORS_HPP

#include "../folds.hpp"
#include "../micro/portable/filters.hpp"
#include "../operator.hpp"

namespace ut {
inline namespace UT_RELEASE {

// `Method` is one of the two below. It has `start`, `add` for a row, and `result`.
template <class Method>
struct RowAccumulator {
  using Params = Method;

  template <class In, class Out, class Totals>
  UT_NOINLINE static void run(const Params& method, Rows rows, In in, Out out, Totals totals) {
    for (int y = rows.begin; y < rows.end; ++y) {
      const auto* const row = in.row(y);
      for (int c = 0; c < Totals::size; ++c) {
        const auto before = y ? totals[c] : Method::start();
        totals[c] = method.template add<In::row_size, Totals::size>(before, c, y, row);
      }
    }
    if (rows.end < In::height) return;
    for (int c = 0; c < Totals::size; ++c) {
      out[c] = static_cast<ElementOf<Out>>(method.result(totals[c], c));
    }
  }
};

// Accumulates a reduction of `Count` terms, with a fold and a finish from folds.hpp.
template <class Fold, class Finish, int Count>
struct RunningFold {
  using Total = typename Fold::Total;
  Finish finish;

  UT_INLINE static Total start() { return Fold::start(); }

  template <int RowSize, int Channels, class Term>
  UT_INLINE Total add(Total total, int channel, int /*y*/, const Term* row) const {
    repeat<RowSize / Channels, 8>(
        [&](int x) UT_INLINE_LAMBDA { total = Fold::add(total, row[x * Channels + channel]); });
    return total;
  }

  UT_INLINE auto result(Total total, int /*channel*/) const -> decltype(finish(total, Count)) {
    return finish(total, Count);
  }
};

// Accumulates a dense layer. micro/portable/filters.hpp explains the fields of Spec.
template <class Spec, class Filters>
struct RunningDense {
  using T = typename Filters::Code;
  Filters filters;

  UT_INLINE static int32_t start() { return 0; }

  template <int RowSize, int Channels>
  UT_INLINE int32_t add(int32_t total, int channel, int y, const T* row) const {
    const auto weights = filters.weights + channel * Filters::stored(Spec::depth);
    uint32_t sum = as_unsigned(total);
    repeat<RowSize, 8>([&](int i) UT_INLINE_LAMBDA {
      sum += as_unsigned(row[i] * (weight_at(weights, y * RowSize + i) + Spec::weight_offset));
    });
    return as_signed(sum);
  }

  UT_INLINE T result(int32_t total, int channel) const {
    return filters.finish(channel, as_unsigned(total));
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
