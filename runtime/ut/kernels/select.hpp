// Takes each element from one of two inputs. All three inputs broadcast, each by its own Nest.
//
// Lowered by  utcodegen/lowering/rules/binary.py
// Reads       row y of each input, or its only row; each element before its result is written
// Writes      element by element
// Scratch     none
#ifndef UT_RELEASE_KERNELS_SELECT_HPP
#define UT_RELEASE_KERNELS_SELECT_HPP

#include "../loop_nest.hpp"
#include "../operator.hpp"

namespace ut {
inline namespace UT_RELEASE {

// Returns the offset in a Nest's first array during turn `i`, out of the `Turns` that it makes in
// all.
template <int Turns>
UT_INLINE int offset_in(Nest<>, unsigned) {
  return 0;
}

template <int Turns, int Count, int Step, class... Inner>
UT_INLINE int offset_in(Nest<Axis<Count, Step>, Inner...>, unsigned i) {
  constexpr int inner = Turns / Count;
  return static_cast<int>(i / inner) * Step + offset_in<inner>(Nest<Inner...>(), i % inner);
}

template <class ConditionLoops, class ALoops, class BLoops>
struct Select {
  struct Params {};

  template <class Condition, class A, class B, class Out>
  UT_NOINLINE static void run(const Params&, Rows rows, Condition condition, A a, B b, Out out) {
    constexpr int size = Out::row_size;
    for (int y = rows.begin; y < rows.end; ++y) {
      const auto* const takes_a = condition.row(Condition::height == 1 ? 0 : y);
      const auto* const a_row = a.row(A::height == 1 ? 0 : y);
      const auto* const b_row = b.row(B::height == 1 ? 0 : y);
      auto* const results = out.row(y);
      for (unsigned i = 0; i < size; ++i) {
        results[i] = takes_a[offset_in<size>(ConditionLoops(), i)]
                         ? a_row[offset_in<size>(ALoops(), i)]
                         : b_row[offset_in<size>(BLoops(), i)];
      }
    }
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
