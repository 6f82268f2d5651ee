// The inner loop of portable::WidenedDots for the DSP extension. 16 MACs take 18 instructions.
#ifndef UT_RELEASE_MICRO_DSP_MATMUL_HPP
#define UT_RELEASE_MICRO_DSP_MATMUL_HPP

#include "widening.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace dsp {

struct MatMulLoop {
  static constexpr int step = 4;

  // Where element k of a step goes. Elements 0 and 2 share a word, because SXTB16 unpacks the
  // weights in that order.
  UT_INLINE static constexpr int place(int k) { return k % 2 * 2 + k / 2; }

  template <int Rows, int Lanes, int Depth, int Steps>
  UT_INLINE static void add(const int16_t* rows, const int8_t* weights, int32_t* sums) {
    repeat<Steps, 4>([&](int) UT_INLINE_LAMBDA {
      uint32_t even[Lanes], odd[Lanes];
      repeat<Lanes>([&](int c) UT_INLINE_LAMBDA { odd[c] = load<uint32_t>(weights + c * Depth); });
      repeat<Lanes>([&](int c) UT_INLINE_LAMBDA {
        even[c] = even_bytes(odd[c]);
        odd[c] = odd_bytes(odd[c]);
      });
      repeat<Rows>([&](int row) UT_INLINE_LAMBDA {
        const uint32_t first = load<uint32_t>(rows), second = load<uint32_t>(rows + 2);
        rows += step;
        repeat<Lanes>([&](int c) UT_INLINE_LAMBDA {
          int32_t& sum = sums[row * Lanes + c];
          const uint32_t half = add_dual_product(even[c], first, as_unsigned(sum));
          sum = as_signed(add_dual_product(odd[c], second, half));
        });
        // Without this barrier the compiler starts later steps early, and runs out of registers.
        __asm__ volatile("" ::"r"(sums[row * Lanes]), "r"(sums[row * Lanes + Lanes - 1])
                         : "memory");
      });
      weights += step;
    });
  }
};

}  // namespace dsp
}  // namespace UT_RELEASE
}  // namespace ut
#endif
