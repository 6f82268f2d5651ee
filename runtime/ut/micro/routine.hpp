// The choice between an assembly routine and its twin.
//
// A twin is the same computation in C++, on the same packed weights and with the same arguments.
// It runs wherever the routine cannot, as in a build for the host.
#ifndef UT_RELEASE_MICRO_ROUTINE_HPP
#define UT_RELEASE_MICRO_ROUTINE_HPP

#include "../compiler.hpp"

namespace ut {
inline namespace UT_RELEASE {

// `run` calls Spec::routine() if `CanAssemble`, and Kernel::twin otherwise. The other one is never
// named, so the twin takes no flash and the missing routine is no link error, even at -O0.
template <bool CanAssemble, class Spec, class Kernel>
struct RoutineOrTwin {
  template <class... Arguments>
  UT_INLINE static void run(Arguments... arguments) {
    Spec::routine()(arguments...);
  }
};

template <class Spec, class Kernel>
struct RoutineOrTwin<false, Spec, Kernel> {
  template <class... Arguments>
  UT_INLINE static void run(Arguments... arguments) {
    Kernel::twin(arguments...);
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
