// One unit of an integer LSTM. A gate enters its sigmoid or tanh as Q3.12, and leaves as Q0.15.
#ifndef UT_RELEASE_KERNELS_LSTM_INTEGER_HPP
#define UT_RELEASE_KERNELS_LSTM_INTEGER_HPP

#include "../../ratio.hpp"
#include "../../sigmoid.hpp"

namespace ut {
inline namespace UT_RELEASE {

// Rescales and adds a gate's two sums. Spec has input_multiplier and input_shift for the sum over
// the input, and hidden_multiplier and hidden_shift for the sum over the hidden state.
template <class Spec>
struct Gate {
  using FromInput = Ratio<Spec::input_multiplier, Spec::input_shift>;
  using FromHidden = Ratio<Spec::hidden_multiplier, Spec::hidden_shift>;

  // The result is in the units that Sigmoid16 takes.
  template <class Sum>
  UT_INLINE static int32_t level(Sum from_input, Sum from_hidden) {
    return 3 * saturate_as<int16_t>(FromInput::template code<int16_t>(from_input) +
                                    FromHidden::template code<int16_t>(from_hidden));
  }
};

// Spec has:
//
//   cell_multiplier, cell_shift      Rescale what the input gate adds to the cell.
//   low, high                        The bounds of the cell.
//   tanh_gain, tanh_shift            Rescale the cell for its tanh.
//   hidden_multiplier, hidden_shift  Rescale the output gate's result.
//   zero_point                       The zero point of the hidden state.
template <class Spec, class T, class Input, class Forget, class Cell, class Output>
struct IntegerUnit {
  using FromQ15 = Ratio<1 << 30, -14>;
  using ToCell = Ratio<Spec::cell_multiplier, Spec::cell_shift>;
  using ToHidden = Ratio<Spec::hidden_multiplier, Spec::hidden_shift, Spec::zero_point>;

  Sigmoid16 curves;

  // Takes the gates' sums, updates the cell, and returns the new hidden value.
  template <class Sum>
  UT_INLINE T step(const Sum* x, const Sum* h, int16_t& cell) const {
    const int32_t admit = curves.logistic(Gate<Input>::level(x[0], h[0]));
    const int32_t candidate = curves.tanh(Gate<Cell>::level(x[2], h[2]));
    const int32_t added = ToCell::template code<int16_t>(as_unsigned(admit * candidate));
    const int32_t keep = curves.logistic(Gate<Forget>::level(x[1], h[1]));
    const int32_t kept = FromQ15::code<int16_t>(as_unsigned(keep * cell));
    const int32_t next = clamp(kept + added, Spec::low, Spec::high);
    cell = static_cast<int16_t>(next);

    const int32_t level =
        (next * Spec::tanh_gain + (1 << Spec::tanh_shift >> 1)) >> Spec::tanh_shift;
    const int32_t show = curves.logistic(Gate<Output>::level(x[3], h[3]));
    return static_cast<T>(ToHidden::template code<T>(as_unsigned(show * curves.tanh(level))));
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
