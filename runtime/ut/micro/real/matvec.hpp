// Multiplies a matrix of floats or int8 codes by a vector of Spec::depth floats. It is called as
// portable/matvec.hpp is. Spec::split is 1 to multiply and add in separate instructions.
//
// Packed by  utcodegen/isa/portable/matvec.py
#ifndef UT_RELEASE_MICRO_REAL_MATVEC_HPP
#define UT_RELEASE_MICRO_REAL_MATVEC_HPP

#include "lanes.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace real {

template <class Spec, class Weight>
struct MatVec {
  using Sum = float;

  struct Params {
    const Weight* weights;  // [quad][Spec::depth][4]
    const float* endings;   // Each quad has 4 offsets and, if Spec::scaled, 4 scales.
  };

  UT_NOINLINE static void run(const Params& params, const float* in, int first, int quads,
                              Sum* sums) {
    using Quad = Lanes<4>;
    const Weight* weights = params.weights + 4 * first * Spec::depth;
    const float* endings = params.endings + 4 * first * (1 + Spec::scaled);
    for (int quad = 0; quad < quads; ++quad) {
      Quad result = Quad::take(endings), codes = {};
      Quad& totals = Spec::scaled ? codes : result;
      unroll<Spec::depth, 8>([&](int i) UT_INLINE_LAMBDA {
        totals.template add_product<Spec::split>(Quad::take(weights), in[i]);
      });
      if (Spec::scaled) result.template add_product<Spec::split>(codes, Quad::take(endings));
      result.put(sums + 4 * quad);
    }
  }
};

}  // namespace real
}  // namespace UT_RELEASE
}  // namespace ut
#endif
