// A ring buffer that holds the last few rows of a tensor, for layers that take turns row by row.
#ifndef UT_RELEASE_RING_HPP
#define UT_RELEASE_RING_HPP

#include "compiler.hpp"
#include "tensor.hpp"

namespace ut {
inline namespace UT_RELEASE {

// Kernels cannot tell this from the `Whole` tensor, as long as they reach rows through row(y).
template <class Whole, int Slots>
struct Ring {
  static constexpr int height = Whole::height, row_size = Whole::row_size;

  ElementOf<Whole>* data;

  UT_INLINE ElementOf<Whole>* row(int y) const { return data + slot(y) * row_size; }
  UT_INLINE int contiguous_end(int y) const { return lesser(y - slot(y) + Slots, height); }

 private:
  UT_INLINE static int slot(int y) {
#if defined(__thumb__) && !defined(__thumb2__)
    // Cortex-M0 has no divider. This reciprocal is exact while y * Slots < 2^16.
    if (height <= 0xffff / Slots) {
      return y - static_cast<int>(static_cast<unsigned>(y) * (0xffff / Slots + 1) >> 16) * Slots;
    }
#endif
    return static_cast<int>(static_cast<unsigned>(y) % Slots);
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
