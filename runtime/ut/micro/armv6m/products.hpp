// The inner loop of portable/gemm.hpp on ARMv6-M, for layers that the other kernels of this folder
// do not take, such as int16, int4 and uint8. A compiler keeps that loop's sums on the stack on
// this core. products.inc is faster because it keeps them in the high registers.
//
// Lowered by  utcodegen/isa/armv6m/products.py
#ifndef UT_RELEASE_MICRO_ARMV6M_PRODUCTS_HPP
#define UT_RELEASE_MICRO_ARMV6M_PRODUCTS_HPP

#include "../portable/gemm.hpp"
#include "../routine.hpp"
#include "available.h"

namespace ut {
inline namespace UT_RELEASE {

namespace armv6m {

using ProductsRoutine = void(const void* weights, const void* patch, const void* end,
                             uint32_t* sums);

template <class Spec>
struct Products {
  static constexpr int pixels = 1, channels = 4;

  template <int Pixels, int Channels, int Depth, int Count, class T, class Weight>
  UT_INLINE static void add(uint32_t* lanes, const T* in, const Weight* weights) {
    // The routine takes four filters and whole turns of 8 codes. The portable loop takes the rest.
    constexpr int done = UT_ARMV6M && Channels == channels ? Count / 8 * 8 : 0;
    RoutineOrTwin<(done > 0), Spec, Products>::run(weights, in, in + done, lanes);
    portable::Products::add<Pixels, Channels, Depth, Count - done>(
        lanes, in + done, weights + stored_size<Weight>(done));
  }

  // This is chosen only when `done` is 0. The portable loop above then does all the work.
  UT_INLINE static void twin(const void*, const void*, const void*, uint32_t*) {}
};

}  // namespace armv6m

}  // namespace UT_RELEASE
}  // namespace ut
#endif
