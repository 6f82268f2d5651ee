// Padding along any axes. `Row` pads one row of the input, and `Blank` is a row of padding.
//
// Lowered by  utcodegen/lowering/rules/layout.py
// Reads       input row y - Top for output row y, if there is one
// Writes      row by row
// Scratch     none
#ifndef UT_RELEASE_KERNELS_PAD_HPP
#define UT_RELEASE_KERNELS_PAD_HPP

#include "../blocks.hpp"
#include "../operator.hpp"

namespace ut {
inline namespace UT_RELEASE {

template <int Top, class Row, class Blank>
struct Pad {
  struct Params {};

  template <class In, class Out>
  UT_NOINLINE static void run(const Params&, Rows rows, In in, Out out) {
    for (int y = rows.begin; y < rows.end; ++y) {
      if (In::height < Out::height && (y < Top || y >= Top + In::height)) {
        Blank::write(row_to_write(out, y));
      } else {
        Row::write(row_to_write(out, y), row_to_read(in, y - Top));
      }
    }
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
