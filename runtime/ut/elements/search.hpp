// Quantizes to a byte without floating point, for cores that would divide in software.
//
// Lowered by  utcodegen/lowering/rules/convert.py
#ifndef UT_RELEASE_ELEMENTS_SEARCH_HPP
#define UT_RELEASE_ELEMENTS_SEARCH_HPP

#include "../memory.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace element {

template <class Code>
struct Search {
  // Entry i is the key of the least float that gives the i-th lowest code. Entry 0 is never read.
  const int32_t* thresholds;
  Code lowest;

  UT_INLINE Code operator()(float real) const {
    // A key is the float's sign and magnitude as an integer, so keys are in the floats' order.
    const int32_t bits = load<int32_t>(&real), magnitude = bits & 0x7fffffff;
    const int32_t key = magnitude > 0x7f800000 ? 0 : bits < 0 ? -magnitude : magnitude;
    const int32_t* reached = thresholds;
    repeat<8>([&](int level) UT_INLINE_LAMBDA {
      if (key >= reached[128 >> level]) reached += 128 >> level;
    });
    return static_cast<Code>(lowest + (reached - thresholds));
  }
};

}  // namespace element
}  // namespace UT_RELEASE
}  // namespace ut
#endif
