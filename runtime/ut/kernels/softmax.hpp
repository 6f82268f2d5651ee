// Softmax and its logarithm on 8-bit codes, for normalize.hpp. Qm.n has n fractional bits.
#ifndef UT_RELEASE_KERNELS_SOFTMAX_HPP
#define UT_RELEASE_KERNELS_SOFTMAX_HPP

#include "../inverses.hpp"
#include "../limits.hpp"

namespace ut {
inline namespace UT_RELEASE {

template <class Code>
UT_INLINE int32_t greatest_code(const Code* codes, int count) {
  int32_t maximum = Limits<Code>::lowest;
  for (int i = 0; i < count; ++i) maximum = greater(maximum, codes[i]);
  return maximum;
}

// A table of exponentials in Q0.31. The index is how far a code lies below the greatest.
struct Powers {
  const int32_t* table;
  int16_t last;  // All greater distances take the power at this index.

  UT_INLINE int32_t operator()(int32_t distance) const { return table[lesser(distance, last)]; }

  // Returns the sum of the powers in Q12.19. It stops adding once the sum reaches `enough`.
  template <class Code>
  UT_INLINE int32_t total(const Code* codes, int count, int32_t maximum, int32_t enough) const {
    int32_t sum = 0;
    for (int i = 0; i < count && sum < enough; ++i) {
      sum += shift_right_rounding((*this)(maximum - codes[i]), 12);
    }
    return sum;
  }
};

struct Softmax {
  Powers powers;

  template <class Code, class Share>
  static void apply(Softmax self, const Code* in, Share* out, int depth) {
    constexpr int bits = 8 * sizeof(Share);
    const int32_t maximum = greatest_code(in, depth);
    // From 512 on, every 8-bit share rounds to 0, so the sum can stop short of overflow.
    const int32_t total = self.powers.total(in, depth, maximum, bits == 8 ? 512 << 19 : INT32_MAX);
    const int spare_bits = __builtin_clz(as_unsigned(total));
    const int32_t scale = reciprocal_q31(as_unsigned(total) << spare_bits);
    for (int i = 0; i < depth; ++i) {
      const int32_t share = multiply_q31(scale, self.powers(maximum - in[i]));
      const int32_t steps = shift_right_rounding(share, 43 - bits - spare_bits);
      out[i] = static_cast<Share>(lesser(steps + Limits<Share>::lowest, Limits<Share>::highest));
    }
  }
};

struct LogSoftmax {
  Powers powers;
  int32_t multiplier;  // With the shift, this turns a difference of codes into Q5.26.
  int8_t shift;
  int16_t reach;  // Any greater difference gives the lowest code. Its exponent could overflow.

  template <class Code>
  static void apply(LogSoftmax self, const Code* in, Code* out, int depth) {
    const int32_t maximum = greatest_code(in, depth);
    const int32_t log_total = logarithm(self.powers.total(in, depth, maximum, INT32_MAX));
    for (int i = 0; i < depth; ++i) {
      int32_t steps = -255;  // Each step is 1/16.
      if (maximum - in[i] <= self.reach) {
        const int32_t exponent = rescale(in[i] - maximum, self.multiplier, self.shift);
        steps = clamp(shift_right_rounding(exponent - log_total, 22), -255, 0);
      }
      out[i] = static_cast<Code>(steps + Limits<Code>::highest);
    }
  }

 private:
  // Takes x >= 1 in Q12.19, and returns its logarithm in Q5.26. utcodegen/fixed/logarithm.py
  // explains the steps.
  static int32_t logarithm(int32_t x) {
    constexpr int32_t root_half = 1518500250, centre = 1805811301, log_two = 1488522236;
    const int spare = __builtin_clz(as_unsigned(x));
    const int spare_below = __builtin_clz(as_unsigned(multiply_q31(x, root_half))) - 1;
    const uint32_t turned = 2 * as_unsigned(multiply_q31(x << (spare - 1), root_half));
    const uint32_t straight = as_unsigned(x) << spare_below;
    const int32_t r = as_signed(turned < straight ? turned : straight);
    const int32_t quarter_octaves = greater(49 - 4 * spare, 47 - 4 * spare_below);

    const int32_t mid = as_signed((as_unsigned(r) + as_unsigned(centre) + 1) >> 1);
    const int32_t q = 2 * (r - centre), square = multiply_q31(q, q);
    const int32_t above = multiply_q31(q, r) + multiply_q31(multiply_q31(q, square), 117049297);
    const int32_t below = multiply_q31(mid, 1057819769 + q + multiply_q31(square, 127690142)) +
                          multiply_q31(q, 638450708);
    const int32_t scale = reciprocal_q31(0x80000000u + as_unsigned(below));
    return 2 * (multiply_q31(quarter_octaves * (1 << 23), log_two) +
                multiply_q31(shift_right_rounding(above, 6), scale));
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
