// A matrix times a vector, to raw sums: the steps and the registers of dense.inc, with one quad.
// matvec.hpp has the layout and the C++ twin.
#include "dense.inc"

// void name(const uint32_t* weights, const int8_t* in, uint32_t* sums, uint32_t* end)
.macro ut_mve_matvec name:req, depth:req, channels:req, quads:req, steps:req, unroll:req, \
    turns:req
  ut_set .Ldepth, \depth
  ut_set .Lchannels, \channels
  ut_set .Lquads, \quads
  ut_set .Lsteps, \steps
  ut_set .Lunroll, \unroll
  ut_set .Lturns, \turns

  ut_begin \name
  push {r4-r7, r9, lr}
  mov r5, r3
  mov r7, r2
  mov r3, r1
  mov r1, r0
  .if .Ldepth % 16
    ut_mve_first_lanes 8, (.Ldepth%16), r9
  .endif
1:
  ut_mve_dense_steps
  vldrw.u32 q1, [r1], #16
  vmov q0[2], q0[0], r0, r4
  vmov q0[3], q0[1], r2, r6
  vadd.i32 q0, q0, q1
  vstrw.32 q0, [r7], #16
  cmp r7, r5
  bne 1b
  pop {r4-r7, r9, pc}
  ut_end \name
.endm
