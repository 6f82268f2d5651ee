// One pixel of a depthwise convolution in plain C++, for any depth multiplier.
#ifndef UT_RELEASE_MICRO_PORTABLE_DEPTHWISE_HPP
#define UT_RELEASE_MICRO_PORTABLE_DEPTHWISE_HPP

#include "filters.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace portable {

// There are Spec::channels outputs, Spec::multiplier for each input channel. filters.hpp explains
// the other fields of Spec.
template <class Spec, class Filters>
struct DepthwisePixel {
  using Params = Filters;
  using T = typename Filters::Code;

  UT_NOINLINE static void run(const Params& filters, const T* const* taps, T* out) {
    auto weights = filters.weights;
    for (int c = 0, source = 0; c < Spec::channels; ++source) {
      for (int copy = 0; copy < Spec::multiplier; ++copy, ++c) {
        typename Filters::Sum earlier = 0;
        uint32_t lane = 0;
        each_weight<Spec::depth, Spec::depth == 9 ? 9 : 8>(
            weights, [&](int tap, decltype(weights) at, int index) UT_INLINE_LAMBDA {
              if (Spec::chunk < Spec::depth) {
                earlier = add_lane(earlier, lane);
                lane = 0;
              }
              lane += as_unsigned(taps[tap][source] * (weight_at(at, index) + Spec::weight_offset));
            });
        out[c] = filters.finish(c, lane, earlier);
        weights += Filters::stored(Spec::depth);
      }
    }
  }
};

}  // namespace portable
}  // namespace UT_RELEASE
}  // namespace ut
#endif
