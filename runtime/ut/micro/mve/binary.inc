// ADD, SUB and MUL. binary.hpp has the C++ twins. Each routine is
//
//   void name(const void* params, const int8_t* a, const int8_t* b, int8_t* out, int count)
#include "common.inc"

// 4 elements in 9 instructions. VQSHRNB would save one, but GNU as 2.40 encodes it as VQRSHRNB.
.macro ut_mve_sum name:req, shift:req, low:req, high:req
  ut_set .Lshift, \shift
  ut_set .Llow, \low
  ut_set .Lhigh, \high

  ut_begin \name
  ldr r12, [sp]
  push {r4, lr}
  ldm r0, {r0, r4}
  dlstp.32 lr, r12
1:
  vldrb.u32 q1, [r2], #4
  vldrw.u32 q0, [r0, q1, uxtw #2]
  vldrb.s32 q1, [r1], #4
  vmla.s32 q0, q1, r4
  vshr.s32 q0, q0, #.Lshift
  ut_mve_narrow q0, q1
  vstrb.32 q0, [r3], #4
  letp lr, 1b
  pop {r4, pc}
  ut_end \name
.endm

// 4 elements in 12 instructions.
.macro ut_mve_product name:req, amplifies:req, keeps_negatives:req, rounds_once:req, to_even:req, \
    zero_point:req, low:req, high:req
  ut_set .Lamplifies, \amplifies
  ut_set .Lkeeps_negatives, \keeps_negatives
  ut_set .Lrounds_once, \rounds_once
  ut_set .Lto_even, \to_even
  ut_set .Lzero_point, \zero_point
  ut_set .Llow, \low
  ut_set .Lhigh, \high

  ut_begin \name
  ldr r12, [sp]
  push {r4-r6, lr}
  ldm r0, {r0, r4-r6}
  vdup.32 q2, r5
  vdup.32 q3, r6
  ut_mve_constant r6, .Lzero_point
  dlstp.32 lr, r12
1:
  vldrb.s32 q0, [r1], #4
  vsub.i32 q0, q0, r0
  vldrb.s32 q1, [r2], #4
  vsub.i32 q1, q1, r4
  vmul.i32 q0, q0, q1
  ut_mve_rescale q0, q2, q3, r6, q1
  ut_mve_narrow q0, q1
  vstrb.32 q0, [r3], #4
  letp lr, 1b
  pop {r4-r6, pc}
  ut_end \name
.endm
