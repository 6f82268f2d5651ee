// SVDF, in which each filter computes one feature of the input and then a weighted sum of its
// latest few features. A row is one batch.
//
// Lowered by  utcodegen/lowering/rules/recurrent/svdf.py
// Reads       all of input row y for output row y
// Writes      row by row, and its state in place
// Scratch     none
#ifndef UT_RELEASE_KERNELS_SVDF_HPP
#define UT_RELEASE_KERNELS_SVDF_HPP

#include "../../operator.hpp"
#include "../../ratio.hpp"

namespace ut {
inline namespace UT_RELEASE {

// Requantizes the two sums. Spec has state_multiplier, state_shift and state_zero_point for a
// feature, and output_multiplier, output_shift and zero_point for an output. The activation clamps
// an output between `low` and `high`.
template <class Spec, class T>
struct IntegerSvdf {
  using ToState = Ratio<Spec::state_multiplier, Spec::state_shift, Spec::state_zero_point>;
  using ToOutput = Ratio<Spec::output_multiplier, Spec::output_shift, Spec::zero_point>;

  template <class Sum>
  UT_INLINE T feature(Sum sum) const {
    return static_cast<T>(ToState::template code<T>(sum));
  }

  template <class Sum>
  UT_INLINE int8_t output(Sum sum) const {
    int32_t code = ToOutput::template code<int8_t>(sum);
    if (Spec::low > INT8_MIN) code = greater(code, Spec::low);
    return static_cast<int8_t>(Spec::high < INT8_MAX ? lesser(code, Spec::high) : code);
  }
};

struct FloatSvdf {
  float low, high;

  UT_INLINE float feature(float sum) const { return sum; }
  UT_INLINE float output(float sum) const { return sum < low ? low : sum > high ? high : sum; }
};

// One filter's latest features, oldest first.
template <class T, int Length>
struct History {
  using Element = T;
  static constexpr int length = Length;

  // Drops the oldest feature, appends `newest`, and adds the weighted features to `sum`.
  template <class Sum>
  UT_INLINE static Sum advance(T* features, T newest, const T* weights, Sum sum) {
    repeat<Length - 1, 8>([&](int i) UT_INLINE_LAMBDA {
      const T feature = features[i + 1];
      sum += static_cast<Sum>(feature * weights[i]);
      features[i] = feature;
    });
    features[Length - 1] = newest;
    return sum + static_cast<Sum>(newest * weights[Length - 1]);
  }
};

template <int Rank, class Features, class Memory, class Scaling, class Sum>
struct Svdf {
  struct Params {
    typename Features::Params features;
    const typename Memory::Element* time_weights;
    const Sum* offsets;
    Scaling scaling;
  };

  template <class In, class Out, class State>
  UT_NOINLINE static void run(const Params& params, Rows rows, In in, Out out, State state) {
    constexpr int quads = (Out::row_size * Rank + 3) / 4, block = lesser(quads, 8);
    for (int y = rows.begin; y < rows.end; ++y) {
      auto history = state.row(y);
      auto weights = params.time_weights;
      const Sum* const offsets = params.offsets;
      const auto result = out.row(y);
      typename Features::Sum sums[4 * block];
      for (int unit = 0; unit < Out::row_size; ++unit) {
        Sum total = offsets[unit];
        for (int r = 0; r < Rank; ++r, history += Memory::length, weights += Memory::length) {
          const unsigned filter = unit * Rank + r, slot = filter % (4 * block);
          if (slot == 0) {
            const int first = filter / 4;
            Features::run(params.features, in.row(y), first, lesser(block, quads - first), sums);
          }
          total = Memory::advance(history, params.scaling.feature(sums[slot]), weights, total);
        }
        result[unit] = params.scaling.output(total);
      }
    }
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
