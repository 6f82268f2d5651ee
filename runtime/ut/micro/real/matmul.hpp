// Multiplies float rows by a matrix that is not packed, for kernels/weighted/matmul.hpp. A row has
// Spec::depth elements. tile.hpp explains the other fields of Spec.
#ifndef UT_RELEASE_MICRO_REAL_MATMUL_HPP
#define UT_RELEASE_MICRO_REAL_MATMUL_HPP

#include "tile.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace real {

template <class Spec>
struct MatMul {
  using Params = Bounds;

  template <int Count, class Weight>
  UT_NOINLINE static void run(const Bounds& bounds, const float* x, const Weight* weights,
                              const float* biases, float* out) {
    using Block = Lanes<Spec::lanes>;
    for (int block = 0; block < Blocks<Spec>::count; ++block) {
      const int channel = Blocks<Spec>::start(block);
      const Weight* const w = weights + channel * Spec::depth;
      Tile<Spec, Count> tile(Block::at(biases + channel));
      unroll<Spec::depth, Spec::unroll>([&](int i) UT_INLINE_LAMBDA {
        tile.add(Block::template at<Spec::depth>(w + i), x + i, Spec::depth);
      });
      tile.finish(bounds, out + channel, Spec::channels);
    }
  }
};

}  // namespace real
}  // namespace UT_RELEASE
}  // namespace ut
#endif
