// The fixed-point reciprocal and inverse square root. Qm.n has n fractional bits.
#ifndef UT_RELEASE_INVERSES_HPP
#define UT_RELEASE_INVERSES_HPP

#include "fixed_point.hpp"

namespace ut {
inline namespace UT_RELEASE {

// Returns 1 / x in Q0.31, for an x in [1, 2) with 31 fractional bits. It applies Newton's iteration
// to x / 2, in Q2.29.
inline int32_t reciprocal_q31(uint32_t x) {
  constexpr int32_t one = 1 << 29, intercept = 1515870810, slope = -1010580540;  // 48/17, -32/17
  const int32_t half = as_signed(x >> 1);
  int32_t estimate = intercept + multiply_q31(half, slope);
  for (int i = 0; i < 3; ++i) {
    estimate += 4 * multiply_q31(estimate, one - multiply_q31(half, estimate));
  }
  return estimate >= 2 * one ? INT32_MAX : 2 * estimate;
}

// Returns 1 / sqrt(x) as a multiplier and a shift <= 0. It applies Newton's iteration in Q3.28.
inline int32_t inverse_root(int32_t x, int& shift) {
  const int pairs = (__builtin_clz(as_unsigned(x)) - 1) / 2 - 1;
  const int32_t scaled = pairs < 0 ? x >> 2 : x << 2 * pairs;  // in [2^27, 2^29)
  const int32_t half = shift_right_rounding(scaled >> 1, 1);
  int32_t root = 1 << 28;
  for (int i = 0; i < 5; ++i) {
    const int32_t cube = 64 * multiply_q31(multiply_q31(root, root), root);
    root = 8 * (multiply_q31(3 << 27, root) - multiply_q31(half, cube));
  }
  root = multiply_q31(root, 1518500250);  // sqrt(1/2)
  shift = lesser(pairs - 11, 0);
  return root << greater(pairs - 11, 0);
}

}  // namespace UT_RELEASE
}  // namespace ut
#endif
