// The constants of a layer for the plain C++ microkernels, which run on every core.
//
// Packed by  utcodegen/lowering/plain_filters.py
#ifndef UT_RELEASE_MICRO_PORTABLE_FILTERS_HPP
#define UT_RELEASE_MICRO_PORTABLE_FILTERS_HPP

#include "../../sums.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace portable {

// Products are summed in 32-bit lanes, which join the `Sum` before they can overflow. Spec has:
//
//   depth          The weights of one output channel.
//   chunk          The most products that one lane may sum.
//   weight_offset  What was subtracted from each weight to store it.
//   per_channel    1 if each channel has its own multiplier and shift.
//   rounding       How sums are rescaled, as a `Rounding` of sums.hpp.
template <class Spec, class T, class Weight, class SumType>
struct Filters {
  using Code = T;
  using Sum = SumType;

  // These are [channel][Spec::depth], less Spec::weight_offset. Each channel starts on a byte.
  const Weight* weights;
  const Sum* biases;  // Each is reduced by the input's zero point times the sum of its weights.
  const int32_t* multipliers;
  const int8_t* shifts;
  CodeRange<T> output;

  // Returns how many elements of `weights` hold this many weights.
  UT_INLINE static constexpr int stored(int count) { return stored_size<Weight>(count); }

  UT_INLINE T finish(int channel, uint32_t lane, Sum earlier = 0) const {
    const int scale = Spec::per_channel ? channel : 0;
    const Sum sum = add_lane(add_sums(earlier, biases[channel]), lane);
    return output.code(scaled_sum<Spec::rounding>(sum, multipliers[scale], shifts[scale]));
  }
};

}  // namespace portable
}  // namespace UT_RELEASE
}  // namespace ut
#endif
