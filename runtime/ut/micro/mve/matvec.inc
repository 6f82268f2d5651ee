// A matrix times a vector, to 32-bit sums that are not requantized. Each quad of rows is one pass
// of dense.inc. matvec.hpp has the layout and the C++ twin.
#include "dense.inc"

// void name(const uint32_t* weights, const int8_t* in, uint32_t* sums, uint32_t* end)
//
// The parameters are those of a pass, with `channels` 4 and `quads` 1. It has no stack frame.
.macro ut_mve_matvec name:req, depth:req, channels:req, quads:req, steps:req, unroll:req, turns:req
  ut_mve_declare_dense_pass \depth, \steps, \channels, \quads, \unroll, \turns

  // Registers, beside those of a pass.
  ut_register out_end, r5
  ut_register out, r7      // Where the next four sums go.
  ut_register sums, q0     // After a pass, its four sums.
  ut_register offsets, q1  // After a pass, the constant that is added to each.

  ut_begin \name
  push {r4-r7, r9, lr}
  mov out_end, r3
  mov out, r2
  mov in, r1
  mov packed, r0
  ut_mve_dense_mask_last_step
1:  // For each quad of rows.
  ut_mve_dense_pass
  vldrw.u32 offsets, [packed], #16
  vmov sums[2], sums[0], sum_0, sum_2
  vmov sums[3], sums[1], sum_1, sum_3
  vadd.i32 sums, sums, offsets
  vstrw.32 sums, [out], #16
  cmp out, out_end
  bne 1b
  pop {r4-r7, r9, pc}
  ut_end \name
.endm
