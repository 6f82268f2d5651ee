// Evaluates a function of a 16-bit code by linear interpolation in a table of 513 samples.
#ifndef UT_RELEASE_INTERPOLATION_HPP
#define UT_RELEASE_INTERPOLATION_HPP

#include "compiler.hpp"

namespace ut {
inline namespace UT_RELEASE {

UT_INLINE int16_t interpolate(const int16_t* table, int32_t code) {
  const int16_t* const sample = table + 256 + (code >> 7);
  const int32_t slope = sample[1] - sample[0];
  return static_cast<int16_t>(sample[0] + ((slope * (code & 127) + 64) >> 7));
}

}  // namespace UT_RELEASE
}  // namespace ut
#endif
