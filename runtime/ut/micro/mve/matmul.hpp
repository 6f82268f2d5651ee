// The inner loop of portable::WidenedDots on Helium, where 32 MACs take 8 instructions. It is
// inline assembly, and so has no routine in an .inc file.
#ifndef UT_RELEASE_MICRO_MVE_MATMUL_HPP
#define UT_RELEASE_MICRO_MVE_MATMUL_HPP

#include "../../sums.hpp"
#include "available.h"

namespace ut {
inline namespace UT_RELEASE {
namespace mve {

struct MatMulLoop {
  static constexpr int step = 8;

  UT_INLINE static constexpr int place(int k) { return k; }

  template <int Rows, int Lanes, int Depth, int Steps>
  UT_INLINE static void add(const int16_t* rows, const int8_t* weights, int32_t* sums) {
#if UT_MVE
    typedef int16_t Vector __attribute__((vector_size(16)));
    const int8_t* filters[Lanes];
    repeat<Lanes>([&](int c) UT_INLINE_LAMBDA { filters[c] = weights + c * Depth; });
    repeat<Steps, 4>([&](int) UT_INLINE_LAMBDA {
      Vector w[Lanes], x;
      repeat<Lanes>([&](int c) UT_INLINE_LAMBDA {
        __asm__("vldrb.s16 %q0, [%1], #8" : "=w"(w[c]), "+l"(filters[c]) : : "memory");
      });
      repeat<Rows>([&](int row) UT_INLINE_LAMBDA {
        __asm__("vldrh.u16 %q0, [%1], #16" : "=w"(x), "+r"(rows) : : "memory");
        repeat<Lanes>([&](int c) UT_INLINE_LAMBDA {
          __asm__("vmlava.s16 %0, %q1, %q2" : "+Te"(sums[row * Lanes + c]) : "w"(x), "w"(w[c]));
        });
      });
    });
#else
    for (int k = 0; k < Steps * step; ++k) {
      for (int i = 0; i < Rows * Lanes; ++i) {
        const int32_t x = rows[(k / step * Rows + i / Lanes) * step + k % step];
        sums[i] = add_sums(sums[i], x * weights[i % Lanes * Depth + k]);
      }
    }
#endif
  }
};

}  // namespace mve
}  // namespace UT_RELEASE
}  // namespace ut
#endif
