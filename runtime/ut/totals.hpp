// The running totals of some neighbouring channels, which share the cost of walking the terms.
#ifndef UT_RELEASE_TOTALS_HPP
#define UT_RELEASE_TOTALS_HPP

#include "folds.hpp"
#include "memory.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace fold {

template <class Fold, int Channels>
class Totals {
 public:
  static constexpr bool is_one_word = false;  // Totals in one word take little code to unroll.

  UT_INLINE Totals() {
    repeat<Channels>([&](int c) UT_INLINE_LAMBDA { totals_[c] = Fold::start(); });
  }

  // A caller that knows at compile time which terms are the first may say so.
  template <class Term>
  UT_INLINE void add(const Fold& fold, const Term* terms, bool /*first*/ = false) {
    repeat<Channels>([&](int c) UT_INLINE_LAMBDA { totals_[c] = fold.add(totals_[c], terms[c]); });
  }

  template <class Finish, class Result>
  UT_INLINE void write(const Finish& finish, int count, Result* results) const {
    repeat<Channels>([&](int c) UT_INLINE_LAMBDA {
      results[c] = static_cast<Result>(finish(totals_[c], count));
    });
  }

 private:
  typename Fold::Total totals_[Channels];
};

#if defined(__ARM_FEATURE_SIMD32) && defined(__ARM_FEATURE_UNALIGNED)
// The DSP extension compares four bytes at once.
template <>
class Totals<Maximum<int8_t>, 4> {
 public:
  static constexpr bool is_one_word = true;

  UT_INLINE void add(Maximum<int8_t>, const int8_t* codes, bool first = false) {
    const uint32_t four = load<uint32_t>(codes);
    best_ = first ? four : pick(best_, four, false);
  }

  UT_INLINE void write(Same<int8_t>, int /*count*/, int8_t* results) const {
    store(results, best_);
  }

  template <int32_t Low, int32_t High>
  UT_INLINE void write(Clamped<Same<int8_t>, Low, High>, int /*count*/, int8_t* results) const {
    constexpr uint32_t low = in_each_byte(greater(Low, -128)),
                       high = in_each_byte(lesser(High, 127));
    const uint32_t raised = Low > -128 ? pick(best_, low, false) : best_;
    store(results, High < 127 ? pick(raised, high, true) : raised);
  }

 private:
  UT_INLINE static uint32_t pick(uint32_t a, uint32_t b, bool least) {
    uint32_t picked;
    __asm__("ssub8 %0, %1, %2\n\tsel %0, %3, %4"
            : "=&r"(picked)
            : "r"(a), "r"(b), "r"(least ? b : a), "r"(least ? a : b)
            : "cc");
    return picked;
  }

  uint32_t best_ = in_each_byte(-128);
};

// It also adds two bytes to two halfwords.
template <>
class Totals<ShortSum, 4> {
 public:
  static constexpr bool is_one_word = false;

  UT_INLINE void add(ShortSum, const int8_t* codes, bool /*first*/ = false) {
    const uint32_t four = load<uint32_t>(codes);
    __asm__("sxtab16 %0, %1, %2" : "=r"(even_) : "r"(even_), "r"(four));
    __asm__("sxtab16 %0, %1, %2, ror #8" : "=r"(odd_) : "r"(odd_), "r"(four));
  }

  template <class Finish>
  UT_INLINE void write(const Finish& finish, int count, int8_t* results) const {
    repeat<4>([&](int c) UT_INLINE_LAMBDA {
      const int32_t sum = static_cast<int16_t>((c % 2 ? odd_ : even_) >> (c / 2 * 16));
      results[c] = static_cast<int8_t>(finish(as_unsigned(sum), count));
    });
  }

 private:
  uint32_t even_ = 0, odd_ = 0;
};
#endif

}  // namespace fold
}  // namespace UT_RELEASE
}  // namespace ut
#endif
