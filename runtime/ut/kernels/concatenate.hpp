// Concatenation, with one Part for each input.
//
// Lowered by  utcodegen/lowering/rules/layout.py
// Reads       row y - Top of each input for output row y, if there is one
// Writes      row by row
// Scratch     none
#ifndef UT_RELEASE_KERNELS_CONCATENATE_HPP
#define UT_RELEASE_KERNELS_CONCATENATE_HPP

#include "../blocks.hpp"
#include "../operator.hpp"

namespace ut {
inline namespace UT_RELEASE {

// `Row` copies each row of an input to the output, `Top` rows down and `Left` bytes along.
template <int Top, int Left, class Row>
struct Part {
  template <class In, class Out>
  UT_INLINE static void write_row(int y, In in, Out out) {
    Row::write(row_to_write(out, y) + Left, row_to_read(in, y - Top));
  }

  template <class In, class Out>
  UT_INLINE static void write_rows(Rows rows, In in, Out out) {
    const int end = lesser(rows.end, Top + In::height);
    for (int y = greater(rows.begin, Top); y < end; ++y) write_row(y, in, out);
  }
};

template <class View, class... Later>
struct LastOf : LastOf<Later...> {
  UT_INLINE static typename LastOf::Type among(View, Later... later) {
    return LastOf<Later...>::among(later...);
  }
};

template <class View>
struct LastOf<View> {
  using Type = View;
  UT_INLINE static View among(View view) { return view; }
};

// Joins along the first axis, so each input has whole rows of the output to itself.
template <class... Parts>
struct Stacked {
  template <class Out>
  UT_INLINE static void write(Rows, Out, Out) {}
};

template <class First, class... Later>
struct Stacked<First, Later...> {
  template <class Out, class In, class... Views>
  UT_INLINE static void write(Rows rows, Out out, In in, Views... views) {
    First::write_rows(rows, in, out);
    Stacked<Later...>::write(rows, out, views...);
  }
};

// Joins along an axis within the rows, so every input has a share of each row.
template <class... Parts>
struct SideBySide {
  template <class Out>
  UT_INLINE static void write_row(int, Out, Out) {}
};

template <class First, class... Later>
struct SideBySide<First, Later...> {
  template <class Out, class... Views>
  UT_INLINE static void write(Rows rows, Out out, Views... views) {
    for (int y = rows.begin; y < rows.end; ++y) write_row(y, out, views...);
  }

  template <class Out, class In, class... Views>
  UT_INLINE static void write_row(int y, Out out, In in, Views... views) {
    First::write_row(y, in, out);
    SideBySide<Later...>::write_row(y, out, views...);
  }
};

template <class Layout>
struct Concatenate {
  struct Params {};

  // The views are the inputs and then the output.
  template <class... Views>
  UT_NOINLINE static void run(const Params&, Rows rows, Views... views) {
    Layout::write(rows, LastOf<Views...>::among(views...), views...);
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
