// A nest of loops, fixed at compile time, that steps through two arrays at once.
#ifndef UT_RELEASE_LOOP_NEST_HPP
#define UT_RELEASE_LOOP_NEST_HPP

#include "compiler.hpp"

namespace ut {
inline namespace UT_RELEASE {

// One loop of `Count` turns. Each turn moves `StepA` elements on in the first array, and `StepB` in
// the second.
template <int Count, int StepA, int StepB = 0>
struct Axis {};

// `each` calls body(a, b) with the offset in each array. The outermost axis comes first.
template <class... Axes>
struct Nest {
  template <int Unroll = 8, class Body>
  UT_INLINE static void each(int a, int b, const Body& body) {
    body(a, b);
  }
};

template <int Count, int StepA, int StepB, class... Inner>
struct Nest<Axis<Count, StepA, StepB>, Inner...> {
  template <int Unroll = 8, class Body>
  UT_INLINE static void each(int a, int b, const Body& body) {
    repeat<Count, sizeof...(Inner) ? 1 : Unroll>([&](int i) UT_INLINE_LAMBDA {
      Nest<Inner...>::template each<Unroll>(a + i * StepA, b + i * StepB, body);
    });
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
