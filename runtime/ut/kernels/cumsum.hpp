// Running sums along one axis. A row holds one or more blocks, and each is summed by itself.
//
// Lowered by  utcodegen/lowering/rules/sequence.py
// Reads       all of input row y for output row y
// Writes      row by row
// Scratch     none
#ifndef UT_RELEASE_KERNELS_CUMSUM_HPP
#define UT_RELEASE_KERNELS_CUMSUM_HPP

#include "../folds.hpp"
#include "../operator.hpp"

namespace ut {
inline namespace UT_RELEASE {

// Sums codes less their zero point. It adds fractional bits, which the rescaling then rounds.
template <class Sum, int FractionBits>
struct RaisedSum {
  using Total = Sum;
  int16_t zero_point;

  UT_INLINE static Total start() { return 0; }
  UT_INLINE Total add(Total total, int32_t code) const {
    return total + (code - zero_point) * (1 << FractionBits);
  }
};

// Spec has:
//
//   length     The size of the summed axis.
//   channels   The elements from one term of a sum to the next.
//   exclusive  1 if each sum leaves out the term at its own position.
//   reverse    1 if the sums run from the end of the axis.
template <class Spec, class Fold, class Finish>
struct CumulativeSum {
  struct Params {
    Fold fold;
    Finish finish;
  };

  template <class In, class Out>
  UT_NOINLINE static void run(const Params params, Rows rows, In in, Out out) {
    constexpr int block = Spec::length * Spec::channels;
    for (int y = rows.begin; y < rows.end; ++y) {
      for (int first = 0; first < In::row_size; first += block) {
        for (int c = first; c < first + Spec::channels; ++c) {
          scan(params, in.row(y) + c, out.row(y) + c);
        }
      }
    }
  }

 private:
  template <class T>
  UT_INLINE static void scan(const Params& params, const T* terms, T* results) {
    auto total = Fold::start();
    for (int n = 0; n < Spec::length; ++n) {
      const int i = (Spec::reverse ? Spec::length - 1 - n : n) * Spec::channels;
      const auto next = params.fold.add(total, terms[i]);
      results[i] = static_cast<T>(params.finish(Spec::exclusive ? total : next, n));
      total = next;
    }
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
