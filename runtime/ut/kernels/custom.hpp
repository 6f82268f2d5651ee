// Calls a user's kernel on whole tensors in their own shapes.
//
// Lowered by  utcodegen/lowering/rules/custom.py
// Reads       everything, as one row
// Writes      everything
// Scratch     none
#ifndef UT_RELEASE_KERNELS_CUSTOM_HPP
#define UT_RELEASE_KERNELS_CUSTOM_HPP

#include "../operator.hpp"

namespace ut {
inline namespace UT_RELEASE {

template <class Kernel>
struct Custom {
  using Params = typename Kernel::Params;

  template <class... Views>
  UT_NOINLINE static void run(const Params& params, Rows, Views... views) {
    Kernel::run(params, only_row(views)...);
  }

 private:
  template <class T, int... Dims>
  static Tensor<T, Dims...> only_row(Tensor<T, 1, Dims...> view) {
    return {view.data};
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
