// One unit of a float LSTM.
#ifndef UT_RELEASE_KERNELS_LSTM_FLOAT_HPP
#define UT_RELEASE_KERNELS_LSTM_FLOAT_HPP

#include "../../float_math.hpp"

namespace ut {
inline namespace UT_RELEASE {

struct FloatUnit {
  float clip;

  // Takes the gates' sums, updates the cell, and returns the new hidden value.
  UT_INLINE float step(const float* x, const float* h, float& cell) const {
    const float added = math::sigmoid(x[0] + h[0]) * math::tanh(x[2] + h[2]);
    const float next = math::sigmoid(x[1] + h[1]) * cell + added;
    cell = next < -clip ? -clip : next > clip ? clip : next;
    return math::sigmoid(x[3] + h[3]) * math::tanh(cell);
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
