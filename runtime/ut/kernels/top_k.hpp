// The greatest elements of each row, in falling order, and their positions.
//
// Lowered by  utcodegen/lowering/rules/sequence.py
// Reads       all of input row y for output row y
// Writes      row by row, in both outputs
// Scratch     none
#ifndef UT_RELEASE_KERNELS_TOP_K_HPP
#define UT_RELEASE_KERNELS_TOP_K_HPP

#include "../operator.hpp"

namespace ut {
inline namespace UT_RELEASE {

// Of equal elements the earlier comes first, and NaN comes last.
template <class Terms, class T, class Position>
inline void find_greatest(const Terms& terms, int count, int wanted, T* values,
                          Position* positions) {
  for (int i = 0; i < count; ++i) {
    const T term = terms(i);
    const auto beats = [term](T other) { return term > other || (other != other && term == term); };
    if (i >= wanted && !beats(values[wanted - 1])) continue;
    int slot = lesser(i, wanted - 1);
    for (; slot > 0 && beats(values[slot - 1]); --slot) {
      values[slot] = values[slot - 1];
      positions[slot] = positions[slot - 1];
    }
    values[slot] = term;
    positions[slot] = static_cast<Position>(i);
  }
}

struct TopK {
  struct Params {};

  template <class In, class Values, class Positions>
  UT_NOINLINE static void run(const Params&, Rows rows, In in, Values values, Positions positions) {
    for (int y = rows.begin; y < rows.end; ++y) {
      const auto* const row = in.row(y);
      find_greatest([row](int i) { return row[i]; }, In::row_size, Values::row_size, values.row(y),
                    positions.row(y));
    }
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
