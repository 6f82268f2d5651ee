// The range of each element type. The runtime does without the C++ library, and so without
// <limits>.
#ifndef UT_RELEASE_LIMITS_HPP
#define UT_RELEASE_LIMITS_HPP

#include <stdint.h>

namespace ut {
inline namespace UT_RELEASE {

template <class T>
struct Limits {
  static constexpr bool is_signed = static_cast<T>(-1) < 0;
  static constexpr T highest = static_cast<T>(UINT64_MAX >> (64 - 8 * sizeof(T) + is_signed));
  static constexpr T lowest = static_cast<T>(~highest);
};

template <>
struct Limits<bool> {
  static constexpr bool highest = true, lowest = false;
};

template <>
struct Limits<float> {
  static constexpr float highest = __builtin_inff(), lowest = -highest;
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
