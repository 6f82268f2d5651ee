// The constants of a layer for the plain C++ microkernels, which run on every core.
//
// Packed by  utcodegen/lowering/plain_filters.py
#ifndef UT_RELEASE_MICRO_PORTABLE_FILTERS_HPP
#define UT_RELEASE_MICRO_PORTABLE_FILTERS_HPP

#include "../../sums.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace portable {

// Products are summed in 32-bit lanes, which join the Sum after every Spec::chunk of them.
template <class Spec, class T, class Weight, class SumType>
struct Filters {
  using Code = T;
  using Sum = SumType;

  const Weight* weights;  // [channel][Spec::depth], less Spec::weight_offset; rows are whole bytes
  const Sum* biases;      // less the input's zero point times the sum of the weights
  const int32_t* multipliers;
  const int8_t* shifts;
  CodeRange<T> output;

  // The elements of `weights` that hold this many weights.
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
