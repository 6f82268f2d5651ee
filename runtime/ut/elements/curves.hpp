// Quantized functions that TFLite Micro works out in fixed point, for each element.
#ifndef UT_RELEASE_ELEMENTS_CURVES_HPP
#define UT_RELEASE_ELEMENTS_CURVES_HPP

#include "../inverses.hpp"
#include "../sigmoid.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace element {

template <bool Tanh, int Shift>
struct Sigmoid {
  Sigmoid16 curve;
  int32_t multiplier;

  UT_INLINE int16_t operator()(int32_t code) const {
    const int32_t x = (code * multiplier + as_signed(1u << Shift >> 1)) >> Shift;
    return Tanh ? curve.tanh(x) : curve.logistic(x);
  }
};

// Takes a code whose zero point is 0. Codes of 0 and below give the highest code.
template <int Shift>
struct Rsqrt {
  int32_t multiplier;

  UT_INLINE int16_t operator()(int32_t code) const {
    if (code <= 0) return INT16_MAX;
    int shift = 0;
    const int32_t root = code > 1 ? inverse_root(code, shift) : INT32_MAX;
    const int32_t scaled = rescale(1, root, shift + 20);  // at most 2^20
    const int32_t steps = Shift > 10 ? narrowed(rescale_wide(scaled, multiplier, Shift))
                                     : rescale(scaled, multiplier, Shift);
    return static_cast<int16_t>(lesser(steps, INT16_MAX));
  }
};

// Computes a / b * multiplier * 2^(Shift - 31). A divisor of 0 gives a result beyond any code,
// except that 0 / 0 gives 0.
template <int Shift>
struct Quotient {
  int32_t multiplier;

  UT_INLINE int32_t operator()(int32_t a, int32_t b) const {
    if (a == 0 || b == 0) return clamp(a, -1, 1) * (1 << 30);
    if (b < 0) a = -a, b = -b;
    const int a_spare = __builtin_clz(as_unsigned(a ^ (a >> 31)) << 1 | 1);
    const int b_spare = __builtin_clz(as_unsigned(b));
    const int32_t inverse = reciprocal_q31(as_unsigned(b) << b_spare);
    const int32_t quotient = multiply_q31(as_signed(as_unsigned(a) << a_spare), inverse);
    const int shift = Shift + b_spare - 31 - a_spare;
    return shift < -31 ? 0 : rescale(quotient, multiplier, lesser(shift, -1));
  }
};

}  // namespace element
}  // namespace UT_RELEASE
}  // namespace ut
#endif
