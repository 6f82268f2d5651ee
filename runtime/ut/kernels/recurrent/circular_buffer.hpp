// Outputs the latest few inputs as one row, oldest first. Its state holds all but the oldest.
//
// Lowered by  utcodegen/lowering/rules/recurrent/circular_buffer.py
// Reads       all of the input
// Writes      the output, and its state in place
// Scratch     none
#ifndef UT_RELEASE_KERNELS_CIRCULAR_BUFFER_HPP
#define UT_RELEASE_KERNELS_CIRCULAR_BUFFER_HPP

#include "../../memory.hpp"
#include "../../operator.hpp"

namespace ut {
inline namespace UT_RELEASE {

struct CircularBuffer {
  struct Params {};

  template <class In, class Out, class State>
  UT_NOINLINE static void run(const Params&, Rows, In in, Out out, State state) {
    copy<State::row_size>(out.row(0), state.row(0));
    copy<In::row_size>(out.row(0) + State::row_size, in.row(0));
    copy<State::row_size>(state.row(0), out.row(0) + In::row_size);
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
