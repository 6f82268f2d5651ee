// Copies runs of input bytes into a tile. A run may start at any address and ARMv6-M has no
// unaligned loads, so it is copied a byte at a time.
#ifndef UT_RELEASE_MICRO_ARMV6M_GATHER_HPP
#define UT_RELEASE_MICRO_ARMV6M_GATHER_HPP

#include "../../compiler.hpp"
#include "available.h"

namespace ut {
inline namespace UT_RELEASE {
namespace armv6m {

// Hides from the compiler where a pointer came from. It would otherwise turn the loop into a call
// of memcpy, or fold its steps into offsets too large for a load or a store, and spill registers to
// hold those.
template <class T>
UT_INLINE void pin(T*& pointer) {
#if UT_ARMV6M
  __asm__("" : "+l"(pointer));
#else
  (void)pointer;
#endif
}

// Calls write(place, byte) for each of `Run` bytes. The places start at `to`, and are `Step` bytes
// apart. The offset of a store can reach `Reach` of them, 2 or 8, and then `to` has to move.
template <int Run, int Step, int Reach, class Write>
UT_INLINE void scatter(int8_t* to, const int8_t* from, const Write& write) {
  constexpr int unroll = Run < 16 ? Run : 16;
  const auto element = [&](int i) UT_INLINE_LAMBDA {
    write(to + i % Reach * Step, static_cast<uint8_t>(from[i]));
    if (i % Reach == Reach - 1) {
      to += Reach * Step;
      pin(to);
    }
  };
  const int8_t* const end = from + Run / unroll * unroll;
  pin(to);
  do {
    pin(from);
    repeat<unroll>(element);
    from += unroll;
  } while (Run >= 2 * unroll && from != end);
  repeat<Run % unroll>(element);
}

template <class Mover>
UT_NOINLINE void move_by_call(int8_t* to, const int8_t* from) {
  Mover::move(to, from);
}

// The convolution's loop writes out every run of a patch. To keep that loop within 1 KiB of code,
// only the runs of a small patch are inlined.
template <class Mover, int PatchBytes>
UT_INLINE void move_run(int8_t* to, const int8_t* from) {
  if (PatchBytes <= 40) {
    Mover::move(to, from);
  } else {
    move_by_call<Mover>(to, from);
  }
}

}  // namespace armv6m
}  // namespace UT_RELEASE
}  // namespace ut
#endif
