// Scaling without the DSP extension, where SMULL stands in for SMMUL and SMMLA. The parameters, the
// other steps and the C++ twin are those of ../dsp/scaling.inc. The `direct` form is not used.
#ifndef UT_ARMV7M_SCALING_INC
#define UT_ARMV7M_SCALING_INC

#include "../dsp/scaling.inc"

// Turns `sum` into the output code. `low` and `high` are spare registers for the halves of the
// product. Only the form that rounds twice writes `high`.
.macro ut_armv7m_scale sum:req, multiplier:req, extra:req, low:req, high:req
  .if .Lfitted
    smull \low, \sum, \sum, \multiplier
    add \sum, \sum, \extra
    ut_clamp \sum, .Lshift, \low
  .else
    ut_amplify \sum, \extra, \low
    .if .Lrounds_once
      smull \low, \sum, \sum, \multiplier
      ut_lean_to_even \sum, \extra, \low
    .else
      // These three do what SMMLAR does in ut_scale. The top bit of the low half rounds.
      smull \low, \high, \sum, \multiplier
      add \sum, \sum, \high
      add \sum, \sum, \low, lsr #31
      ut_lean_from_zero \sum, \extra, \low
    .endif
    ut_shift_to_code \sum, \extra, \low
  .endif
.endm

#endif
