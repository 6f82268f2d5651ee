// Functions of elements that are made of others. utcodegen/lowering/functors.py puts them together.
#ifndef UT_RELEASE_ELEMENTS_COMPOSE_HPP
#define UT_RELEASE_ELEMENTS_COMPOSE_HPP

#include "../compiler.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace element {

struct Identity {
  template <class T>
  UT_INLINE T operator()(T value) const {
    return value;
  }
};

// Applies `First`, and then `Next` to its result.
template <class First, class Next>
struct Then {
  First first;
  Next next;

  template <class... T>
  UT_INLINE auto operator()(T... values) const -> decltype(next(first(values...))) {
    return next(first(values...));
  }
};

// Each of two inputs goes through a function of its own, and the results are joined.
template <class First, class Second, class Join>
struct Each {
  First first;
  Second second;
  Join join;

  template <class A, class B>
  UT_INLINE auto operator()(A a, B b) const -> decltype(join(first(a), second(b))) {
    return join(first(a), second(b));
  }
};

// Applies one function to negative values and another to the rest. Only `Negative` sees a second
// input, such as the slope of a PReLU.
template <class Positive, class Negative>
struct BySign {
  Positive positive;
  Negative negative;

  template <class T, class... Slope>
  UT_INLINE auto operator()(T value, Slope... slope) const -> decltype(positive(value)) {
    return value < 0 ? negative(value, slope...) : positive(value);
  }
};

}  // namespace element
}  // namespace UT_RELEASE
}  // namespace ut
#endif
