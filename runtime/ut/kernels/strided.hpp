// Slices, transposes, tiles and whatever else picks elements at regular steps.
//
// Lowered by  utcodegen/lowering/rules/layout.py
// Reads       input row Source::at(y) for output row y, by `Row` and from byte Column::at(y)
// Writes      row by row
// Scratch     none
#ifndef UT_RELEASE_KERNELS_STRIDED_HPP
#define UT_RELEASE_KERNELS_STRIDED_HPP

#include "../blocks.hpp"
#include "../loop_nest.hpp"
#include "../operator.hpp"

namespace ut {
inline namespace UT_RELEASE {

// Gives the position that a nest of loops has reached on each of its turns. The outermost axis
// comes first.
template <int Start, class... Axes>
struct Walk {
  static constexpr unsigned turns = 1;
  UT_INLINE static int at(unsigned) { return Start; }
};

template <int Start, int Count, int Step, class... Inner>
struct Walk<Start, Axis<Count, Step>, Inner...> {
  using Rest = Walk<Start, Inner...>;
  static constexpr unsigned turns = Count * Rest::turns;

  UT_INLINE static int at(unsigned turn) {
    return static_cast<int>(turn / Rest::turns) * Step + Rest::at(turn % Rest::turns);
  }
};

template <class Source, class Column, class Row>
struct Strided {
  struct Params {};

  template <class In, class Out>
  UT_NOINLINE static void run(const Params&, Rows rows, In in, Out out) {
    for (int y = rows.begin; y < rows.end; ++y) {
      Row::write(row_to_write(out, y), row_to_read(in, Source::at(y)) + Column::at(y));
    }
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
