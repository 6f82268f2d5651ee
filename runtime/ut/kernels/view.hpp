// A slice or a concatenation whose tensors the plan has put in place, so that nothing moves.
// It stays a call so that it has a line in a trace and in a profile.
//
// Lowered by  utcodegen/lowering/rules/layout.py
#ifndef UT_RELEASE_KERNELS_VIEW_HPP
#define UT_RELEASE_KERNELS_VIEW_HPP

#include "../operator.hpp"

namespace ut {
inline namespace UT_RELEASE {

struct View {
  struct Params {};

  template <class... Views>
  UT_INLINE static void run(const Params&, Rows, Views...) {
    mark();
  }

 private:
  UT_NOINLINE static void mark() { compiler_barrier(); }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
