// The min/max scheme of early TensorFlow and uTensor, for applications. No kernel uses it.
//
// It gives the same bits as utcodegen.quant.MinMaxRange. It computes in double, which is slow on
// most cores.
#ifndef UT_RELEASE_MIN_MAX_HPP
#define UT_RELEASE_MIN_MAX_HPP

#include <stddef.h>
#include <stdint.h>

#include "limits.hpp"

namespace ut {
inline namespace UT_RELEASE {

// Describes codes of 8, 16 or 32 bits that divide [low, high] into 2^bits - 1 steps. The ends must
// be finite and in order. `low` is rounded to a whole number of steps from 0. An empty range gives
// the lowest code.
template <class Code>
struct MinMaxRange {
  static_assert(sizeof(Code) <= 4 && Limits<Code>::highest % 128 == 127,
                "codes are integers of 8, 16 or 32 bits");

  float low, high;

  // Returns the range of the codes that mean (code - zero_point) * scale.
  static MinMaxRange from_scale(float scale, int64_t zero_point) {
    const double level = static_cast<double>(scale);
    return {static_cast<float>(static_cast<double>(lowest - zero_point) * level),
            static_cast<float>(static_cast<double>(highest - zero_point) * level)};
  }

  // Returns the size of one step, which is the scale.
  float level() const { return static_cast<float>(width() / steps); }

  // Returns the code of 0. It lies outside the type if 0 lies outside the range.
  int64_t zero_point() const { return lowest - steps_from_0(low); }

  // Rounds halves away from 0. Infinities saturate and NaN counts as 0.
  Code quantize(float value) const {
    const int64_t code = quantize_unclamped(value);
    return static_cast<Code>(code < lowest ? lowest : code > highest ? highest : code);
  }

  int64_t quantize_unclamped(float value) const { return steps_from_0(value) + zero_point(); }

  float dequantize(Code code) const {
    if (!(low < high)) return low;
    return static_cast<float>(static_cast<double>(code - zero_point()) * width() / steps);
  }

  template <class Target>
  Target requantize(Code code, MinMaxRange<Target> target) const {
    return target.quantize(dequantize(code));
  }

  template <class Target>
  void requantize(const Code* codes, size_t count, MinMaxRange<Target> target, Target* out) const {
    for (size_t i = 0; i < count; ++i) out[i] = requantize(codes[i], target);
  }

  // Returns the range in which a product of two codes, each less its zero point, is itself a code.
  template <class Product = int32_t, class Other>
  MinMaxRange<Product> product(MinMaxRange<Other> other) const {
    return MinMaxRange<Product>::from_scale(level() * other.level(), 0);
  }

 private:
  static constexpr int64_t lowest = Limits<Code>::lowest, highest = Limits<Code>::highest;
  static constexpr double steps = static_cast<double>(highest - lowest);

  double width() const { return static_cast<double>(high) - static_cast<double>(low); }

  int64_t steps_from_0(float value) const {
    constexpr int64_t furthest = int64_t{1} << 61;  // This keeps sums within 64 bits.
    if (!(low < high)) return 0;
    const double real = static_cast<double>(value);
    // The order suits the width of the codes, so that the half step at the end of a symmetric range
    // stays exact.
    const double exact = sizeof(Code) == 4 ? real / width() * steps : real * steps / width();
    if (__builtin_fabs(exact) < static_cast<double>(furthest)) {
      const int64_t halves = static_cast<int64_t>(2 * exact);
      return halves - halves / 2;
    }
    return exact > 0 ? furthest : exact < 0 ? -furthest : 0;
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
