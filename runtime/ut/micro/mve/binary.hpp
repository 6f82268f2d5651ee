// Elementwise ADD, SUB and MUL on Helium. This file calls binary.inc, and has its C++ twins.
//
// A row of an input is either as long as the output's, or is `Run` elements that are broadcast:
// they repeat along the output's row.
//
// Lowered by  utcodegen/isa/mve/binary.py
// Reads       row y of each input, or its only row; each element before its result is written
// Writes      element by element
// Scratch     none
#ifndef UT_RELEASE_MICRO_MVE_BINARY_HPP
#define UT_RELEASE_MICRO_MVE_BINARY_HPP

#include "../../operator.hpp"
#include "../routine.hpp"
#include "scaling.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace mve {

using BinaryRoutine = void(const void* params, const int8_t* a, const int8_t* b, int8_t* out,
                           int count);

// MUL of one pair of codes. ut_mve_product loads the members in this order.
template <class Spec>
struct Product {
  int32_t a_zero_point, b_zero_point;
  uint32_t multiplier, shift;

  UT_INLINE int8_t operator()(int8_t a, int8_t b) const {
    return scale<Spec>(as_unsigned((a - a_zero_point) * (b - b_zero_point)), multiplier, shift);
  }
};

// `Function` computes one element in C++: it is Product, or FittedSum for ADD and SUB. The Spec's
// routine reads the same members, and computes the same.
template <template <class> class Function, class Spec, int Run>
struct Binary {
  using Params = Function<Spec>;

  template <class A, class B, class Out>
  UT_NOINLINE static void run(const Params& params, Rows rows, A a, B b, Out out) {
    for (int y = rows.begin; y < rows.end; ++y) {
      const int8_t* const a_row = a.row(A::height == 1 ? 0 : y);
      const int8_t* const b_row = b.row(B::height == 1 ? 0 : y);
      int8_t* const results = out.row(y);
      for (int at = 0; at < Out::row_size; at += Run) {
        RoutineOrTwin<UT_MVE, Spec, Binary>::run(&params, a_row + (A::row_size == Run ? 0 : at),
                                                 b_row + (B::row_size == Run ? 0 : at),
                                                 results + at, Run);
      }
    }
  }

  UT_INLINE static void twin(const Params* function, const int8_t* a, const int8_t* b, int8_t* out,
                             int count) {
    for (int i = 0; i < count; ++i) out[i] = (*function)(a[i], b[i]);
  }
};

}  // namespace mve
}  // namespace UT_RELEASE
}  // namespace ut
#endif
