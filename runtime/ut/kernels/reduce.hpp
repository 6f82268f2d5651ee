// A reduction over any axes. The loops of `Kept` walk the output pixels of a row, and those of
// `Reduced` walk the `Count` terms of each. A pixel has `Channels` adjacent results, whose terms
// are adjacent too.
//
// Lowered by  utcodegen/lowering/rules/reduce.py
// Reads       all of input row y for output row y
// Writes      row by row
// Scratch     none
#ifndef UT_RELEASE_KERNELS_REDUCE_HPP
#define UT_RELEASE_KERNELS_REDUCE_HPP

#include "../loop_nest.hpp"
#include "../operator.hpp"
#include "../totals.hpp"

namespace ut {
inline namespace UT_RELEASE {

template <class Fold, class Finish, class Kept, class Reduced, int Count, int Channels>
struct Reduce {
  struct Params {
    Fold fold;
    Finish finish;
  };

  template <class In, class Out>
  UT_NOINLINE static void run(const Params& params, Rows rows, In in, Out out) {
    for (int y = rows.begin; y < rows.end; ++y) {
      const auto* const terms = in.row(y);
      auto* results = out.row(y);
      Kept::each(0, 0, [&](int first, int) {
        pixel(params, terms + first, results);
        results += Channels;
      });
    }
  }

 private:
  template <class Term, class Result>
  UT_NOINLINE static void pixel(const Params params, const Term* terms, Result* results) {
    constexpr int blocked = Channels / 4 * 4;
    for (int c = 0; c < blocked; c += 4) reduce<4>(params, terms + c, results + c);
    for (int c = blocked; c < Channels; ++c) reduce<1>(params, terms + c, results + c);
  }

  template <int Block, class Term, class Result>
  UT_INLINE static void reduce(const Params& params, const Term* terms, Result* results) {
    fold::Totals<Fold, Block> totals;
    Reduced::each(0, 0, [&](int i, int) UT_INLINE_LAMBDA { totals.add(params.fold, terms + i); });
    totals.write(params.finish, Count, results);
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
