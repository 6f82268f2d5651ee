// Copies bytes through Helium's vector registers.
#ifndef UT_RELEASE_MICRO_MVE_COPY_HPP
#define UT_RELEASE_MICRO_MVE_COPY_HPP

#include "../../memory.hpp"
#include "available.h"

namespace ut {
inline namespace UT_RELEASE {
namespace mve {

// Copies 16 bytes, and moves both pointers past them. It is in assembly because GCC 12 would copy a
// word at a time.
UT_INLINE void copy_vector(int8_t*& to, const int8_t*& from) {
#if UT_MVE
  __asm__ volatile("vldrb.8 q0, [%1], #16\n\tvstrb.8 q0, [%0], #16"
                   : "+r"(to), "+r"(from)
                   :
                   : "d0", "d1", "memory");
#else
  copy<16>(to, from);
  to += 16;
  from += 16;
#endif
}

// Copies `Bytes` bytes between ranges that do not overlap. Where more than a word is left after the
// whole vectors, one more vector ends at the last byte, and copies some bytes again.
template <int Bytes>
UT_INLINE void copy_apart(int8_t* to, const int8_t* from) {
  repeat<Bytes / 16, 8>([&](int) UT_INLINE_LAMBDA { copy_vector(to, from); });
  constexpr int rest = Bytes % 16;
  if (Bytes > 16 && rest > 4) {
    to -= 16 - rest;
    from -= 16 - rest;
    copy_vector(to, from);
  } else {
    copy<rest>(to, from);
  }
}

// Does the same for a length that is known only at run time. It must be above 0.
UT_INLINE void copy_apart(int8_t* to, const int8_t* from, int bytes) {
#if UT_MVE
  __asm__ volatile(
      "dlstp.8 lr, %2\n"
      "1:\n\t"
      "vldrb.8 q0, [%1], #16\n\t"
      "vstrb.8 q0, [%0], #16\n\t"
      "letp lr, 1b"
      : "+&r"(to), "+&r"(from)
      : "r"(bytes)
      : "lr", "d0", "d1", "memory");
#else
  for (int i = 0; i < bytes; ++i) to[i] = from[i];
#endif
}

}  // namespace mve
}  // namespace UT_RELEASE
}  // namespace ut
#endif
