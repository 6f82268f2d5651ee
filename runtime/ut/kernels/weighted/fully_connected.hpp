// A dense layer. It takes one input row at a time, and reads it in place.
//
// Lowered by  utcodegen/lowering/rules/weighted/dense.py
// Reads       all of input row y for output row y
// Writes      row by row
// Scratch     none
#ifndef UT_RELEASE_KERNELS_FULLY_CONNECTED_HPP
#define UT_RELEASE_KERNELS_FULLY_CONNECTED_HPP

#include "../../operator.hpp"

namespace ut {
inline namespace UT_RELEASE {

template <class Dense>
struct FullyConnected {
  using Params = typename Dense::Params;

  template <class In, class Out>
  UT_NOINLINE static void run(const Params& params, Rows rows, In in, Out out) {
    for (int y = rows.begin; y < rows.end; ++y) Dense::run(params, in.row(y), out.row(y));
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
