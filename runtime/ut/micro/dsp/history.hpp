// The History of kernels/recurrent/svdf.hpp for the DSP extension. It shifts and weighs a whole
// word of features at a time, so `Length` features must fill a whole number of words.
#ifndef UT_RELEASE_MICRO_DSP_HISTORY_HPP
#define UT_RELEASE_MICRO_DSP_HISTORY_HPP

#include "widening.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace dsp {

template <class T, int Length>
struct History {
  using Element = T;
  static constexpr int length = Length;

  UT_INLINE static uint32_t advance(T* features, T newest, const T* weights, uint32_t sum) {
    constexpr int bits = 8 * sizeof(T), lanes = 32 / bits, last = Length - lanes;
    const auto take = [&](int i, uint32_t word) UT_INLINE_LAMBDA {
      const uint32_t factors = load<uint32_t>(weights + i);
      store(features + i, word);
      if (lanes == 4) sum = add_dual_product(odd_bytes(word), odd_bytes(factors), sum);
      sum = lanes == 4 ? add_dual_product(even_bytes(word), even_bytes(factors), sum)
                       : add_dual_product(word, factors, sum);
    };
    repeat<last / lanes, 16>(
        [&](int i) UT_INLINE_LAMBDA { take(i * lanes, load<uint32_t>(features + i * lanes + 1)); });
    take(last, load<uint32_t>(features + last) >> bits | as_unsigned(newest) << (32 - bits));
    return sum;
  }
};

}  // namespace dsp
}  // namespace UT_RELEASE
}  // namespace ut
#endif
