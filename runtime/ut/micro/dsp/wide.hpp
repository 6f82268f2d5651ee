// The inner loop of portable/gemm.hpp for the DSP extension. It serves int16 layers whose sums or
// scaling need more than the 32 bits that the assembly routines work with.
//
// Packed by  utcodegen/isa/dsp/wide.py
//
// Each whole group of four weights is stored in the order 0, 2, 1, 3, which SXTB16 undoes.
#ifndef UT_RELEASE_MICRO_DSP_WIDE_HPP
#define UT_RELEASE_MICRO_DSP_WIDE_HPP

#include "../portable/gemm.hpp"
#include "widening.hpp"

namespace ut {
inline namespace UT_RELEASE {

namespace dsp {

struct DualProducts {
  static constexpr int pixels = 2, channels = 2;

  template <int Pixels, int Channels, int Depth, int Count>
  UT_INLINE static void add(uint32_t* lanes, const int16_t* in, const int8_t* weights) {
    repeat<Count / 4, 4>([&](int four) UT_INLINE_LAMBDA {
      Steps codes[Pixels];
      repeat<Pixels>([&](int p)
                         UT_INLINE_LAMBDA { codes[p] = load_four(in + p * Depth + 4 * four); });
      repeat<Channels>([&](int c) UT_INLINE_LAMBDA {
        const Steps filter = widened(load_four(weights + c * Depth + 4 * four), weights);
        repeat<Pixels>([&](int p) UT_INLINE_LAMBDA {
          uint32_t& lane = lanes[p * Channels + c];
          lane = add_dual_product(filter.first, codes[p].first, lane);
          lane = add_dual_product(filter.second, codes[p].second, lane);
        });
      });
      compiler_barrier();  // Loading further ahead would only spill registers.
    });
    constexpr int done = Count / 4 * 4;
    portable::Products::add<Pixels, Channels, Depth, Count % 4>(lanes, in + done, weights + done);
  }
};

}  // namespace dsp

}  // namespace UT_RELEASE
}  // namespace ut
#endif
