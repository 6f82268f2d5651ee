// Functions of elements that have no scale. Integers wrap.
#ifndef UT_RELEASE_ELEMENTS_PLAIN_HPP
#define UT_RELEASE_ELEMENTS_PLAIN_HPP

#include "../float_math.hpp"
#include "../limits.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace element {

// Converts a value to a type in which overflow is defined.
template <class T>
UT_INLINE uint32_t wrapping(T value) {
  return static_cast<uint32_t>(value);
}
UT_INLINE uint64_t wrapping(int64_t value) { return static_cast<uint64_t>(value); }
UT_INLINE float wrapping(float value) { return value; }

#define UT_BINARY(Name, Result, formula)          \
  struct Name {                                   \
    template <class T>                            \
    UT_INLINE Result operator()(T a, T b) const { \
      return static_cast<Result>(formula);        \
    }                                             \
  }

UT_BINARY(Add, T, wrapping(a) + wrapping(b));
UT_BINARY(Sub, T, wrapping(a) - wrapping(b));
UT_BINARY(Mul, T, wrapping(a) * wrapping(b));
UT_BINARY(Maximum, T, a > b ? a : b);
UT_BINARY(Minimum, T, a < b ? a : b);
UT_BINARY(Equal, bool, a == b);
UT_BINARY(NotEqual, bool, a != b);
UT_BINARY(Greater, bool, a > b);
UT_BINARY(GreaterEqual, bool, a >= b);
UT_BINARY(Less, bool, a < b);
UT_BINARY(LessEqual, bool, a <= b);
UT_BINARY(LogicalAnd, bool, a&& b);
UT_BINARY(LogicalOr, bool, a || b);
#undef UT_BINARY

struct LogicalNot {
  UT_INLINE bool operator()(bool value) const { return !value; }
};

struct Neg {
  template <class T>
  UT_INLINE T operator()(T value) const {
    return static_cast<T>(-wrapping(value));
  }
};

struct Abs {
  template <class T>
  UT_INLINE T operator()(T value) const {
    return value < 0 ? Neg()(value) : value;
  }
  UT_INLINE float operator()(float value) const { return math::magnitude(value); }
};

struct Sign {
  template <class T>
  UT_INLINE T operator()(T value) const {
    return value > 0 ? 1 : value < 0 ? -1 : value;
  }
};

struct Square {
  template <class T>
  UT_INLINE T operator()(T value) const {
    return Mul()(value, value);
  }
};

// NaN passes through unchanged.
template <class T>
struct Clamp {
  T low, high;

  template <class Wide>
  UT_INLINE T operator()(Wide value) const {
    return value < low ? low : value > high ? high : static_cast<T>(value);
  }
};

struct Division {
  template <class T>
  UT_INLINE static bool accepts(T divisor) {
    return divisor != 0;
  }
};

struct Div : Division {
  template <class T>
  UT_INLINE T operator()(T a, T b) const {
    return b == -1 ? Neg()(a) : static_cast<T>(a / b);
  }
  UT_INLINE float operator()(float a, float b) const { return a / b; }
};

struct FloorDiv : Division {
  template <class T>
  UT_INLINE T operator()(T a, T b) const {
    const T quotient = Div()(a, b);
    return static_cast<T>(quotient - ((a < 0) != (b < 0) && Mul()(quotient, b) != a));
  }
};

struct FloorMod : Division {
  template <class T>
  UT_INLINE T operator()(T a, T b) const {
    return Sub()(a, Mul()(FloorDiv()(a, b), b));
  }
};

struct Pow {
  UT_INLINE static bool accepts(int32_t exponent) { return exponent >= 0; }

  UT_INLINE int32_t operator()(int32_t base, int32_t exponent) const {
    int32_t result = 1;
    for (; exponent; exponent >>= 1, base = Square()(base)) {
      if (exponent & 1) result = Mul()(result, base);
    }
    return result;
  }
};

template <class To>
struct Cast {
  template <class From>
  UT_INLINE To operator()(From value) const {
    return static_cast<To>(value);
  }
};

// Converts a float to an integer, rounding towards zero. Beyond the range it saturates, and NaN
// gives 0.
template <class To>
struct Truncate {
  UT_INLINE To operator()(float value) const {
    if (value >= static_cast<float>(Limits<To>::highest)) return Limits<To>::highest;
    if (value > static_cast<float>(Limits<To>::lowest)) return static_cast<To>(value);
    return value < 0.0f ? To{Limits<To>::lowest} : 0;
  }
};

}  // namespace element
}  // namespace UT_RELEASE
}  // namespace ut
#endif
