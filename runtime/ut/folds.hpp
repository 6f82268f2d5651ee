// The two halves of a reduction. A fold gathers terms into a total, and a finish turns the total
// into the result. A mean, for example, is the fold Sum and the finish Quotient.
//
// A fold has `Total`, `start()` and `add(total, term)`. A finish is called with the total and the
// number of terms.
#ifndef UT_RELEASE_FOLDS_HPP
#define UT_RELEASE_FOLDS_HPP

#include "limits.hpp"
#include "sums.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace fold {

// An integer total that might overflow is unsigned, so that it wraps.
template <class T>
struct Sum {
  using Total = T;
  UT_INLINE static T start() { return 0; }
  template <class Term>
  UT_INLINE static T add(T total, Term term) {
    return total + static_cast<T>(term);
  }
};

// Sums int8 codes that are so few that their total fits 16 bits.
struct ShortSum : Sum<int32_t> {};

template <class T>
struct Product {
  using Total = T;
  UT_INLINE static T start() { return 1; }
  template <class Term>
  UT_INLINE static T add(T total, Term term) {
    return total * static_cast<T>(term);
  }
};

// Maximum and Minimum both ignore NaN.
template <class T>
struct Maximum {
  using Total = decltype(+T());
  UT_INLINE static Total start() { return Limits<T>::lowest; }
  UT_INLINE static bool beats(Total term, Total best) { return term > best; }
  UT_INLINE static Total add(Total best, Total term) { return beats(term, best) ? term : best; }
};

template <class T>
struct Minimum {
  using Total = decltype(+T());
  UT_INLINE static Total start() { return Limits<T>::highest; }
  UT_INLINE static bool beats(Total term, Total best) { return term < best; }
  UT_INLINE static Total add(Total best, Total term) { return beats(term, best) ? term : best; }
};

// Finds the position at which the maximum or the minimum first occurs.
template <class Extreme>
struct Search {
  struct Total {
    typename Extreme::Total best;
    int32_t position, seen;
  };
  UT_INLINE static Total start() { return {Extreme::start(), 0, 0}; }
  UT_INLINE static Total add(Total total, typename Extreme::Total term) {
    return Extreme::beats(term, total.best) ? Total{term, total.seen, total.seen + 1}
                                            : Total{total.best, total.position, total.seen + 1};
  }
};

// Multiplies quantized terms. The scale factor is spread evenly over them, which keeps the product
// in range.
struct ScaledProduct {
  int16_t zero_point, factor;
  int8_t right_shift;

  struct Total {
    int32_t product;
    bool started;
  };
  UT_INLINE static Total start() { return {0, false}; }
  UT_INLINE Total add(Total total, int32_t code) const {
    const int32_t term = code - zero_point;
    return {total.started ? scaled(static_cast<int64_t>(total.product) * term) : term, true};
  }
  UT_INLINE int32_t scaled(int64_t value) const { return rescale_sum(value, factor, right_shift); }
};

template <class T>
struct Same {
  template <class Total>
  UT_INLINE T operator()(Total total, int /*count*/) const {
    return static_cast<T>(total);
  }
};

struct Position {
  template <class Total>
  UT_INLINE int32_t operator()(Total total, int /*count*/) const {
    return total.position;
  }
};

// Integers round towards zero.
template <class T>
struct Quotient {
  template <class Total>
  UT_INLINE T operator()(Total total, int count) const {
    return static_cast<T>(total) / static_cast<T>(count);
  }
};

// Halves round away from zero.
struct RoundedQuotient {
  UT_INLINE int32_t operator()(uint32_t total, int count) const {
    const int32_t sum = as_signed(total);
    return (sum > 0 ? sum + count / 2 : sum - count / 2) / count;
  }
};

template <class Code>
UT_INLINE int32_t to_code(int32_t steps, int32_t zero_point) {
  const int32_t code = add_sums(steps, zero_point);
  return clamp(code, Limits<Code>::lowest, Limits<Code>::highest);
}

// Rescales a sum of codes to the output's scale. `Sum` is int64_t where 32 bits could overflow.
template <class Code, class Sum>
struct Rescaled {
  Sum offset;  // This takes the input's zero points out of the sum.
  int32_t multiplier;
  int16_t zero_point;
  int8_t shift;

  template <class Total>
  UT_INLINE int32_t operator()(Total total, int /*count*/) const {
    const Sum sum = add_sums(static_cast<Sum>(total), offset);
    return to_code<Code>(scaled_sum<Rounding::twice>(sum, multiplier, shift), zero_point);
  }
};

// Multiplies the mean of the codes by Factor / 2^Right, and rounds halves to even.
template <class Code, int32_t InZero, uint32_t Factor, int Right, int32_t OutZero>
struct ScaledMean {
  UT_INLINE int32_t operator()(uint32_t total, int count) const {
    const int32_t steps = as_signed(total) - count * InZero;
    const uint64_t product = static_cast<uint64_t>(as_unsigned(greater(steps, -steps))) * Factor;
    // This is below 2^31, since the operator limits the window and the ratio.
    const uint32_t doubled = static_cast<uint32_t>(2 * product >> Right);
    const uint32_t raised = doubled + as_unsigned(count), divisor = 2 * as_unsigned(count);
    const bool is_half = raised % divisor == 0 && !(2 * product & ((UINT64_C(1) << Right) - 1));
    const int32_t size = as_signed(raised / divisor & ~as_unsigned(is_half));
    const int32_t code = (steps < 0 ? -size : size) + OutZero;
    return Factor == 1 && !Right && InZero == OutZero ? code : to_code<Code>(code, 0);
  }
};

template <class Code>
struct ProductCode {
  ScaledProduct scaling;
  int16_t zero_point;

  UT_INLINE int32_t operator()(ScaledProduct::Total total, int /*count*/) const {
    return to_code<Code>(scaling.scaled(total.product), zero_point);
  }
};

// Applies a fused activation after `Finish`. INT32_MIN and INT32_MAX stand for no bound.
template <class Finish, int32_t Low, int32_t High>
struct Clamped {
  template <class Total>
  UT_INLINE auto operator()(Total total, int count) const -> decltype(Finish()(total, count)) {
    auto result = Finish()(total, count);
    if (Low > INT32_MIN && result < Low) result = static_cast<decltype(result)>(Low);
    if (High < INT32_MAX && result > High) result = static_cast<decltype(result)>(High);
    return result;
  }
};

}  // namespace fold
}  // namespace UT_RELEASE
}  // namespace ut
#endif
