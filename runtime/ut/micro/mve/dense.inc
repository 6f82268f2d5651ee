// A dense layer: 1 row x 8 channels, 17 instructions for 128 MACs, or 4 channels if .Lquads is 1.
// gemm.hpp has the layout and the C++ twin.
//
//   r0, r2, r4, r6     sums of the first quad     r1  packed weights    r7   output
//   r8, r10, r12, lr   sums of the second         r3  input             r9   turns, or spare
//   q0  a step of the input    q1, q2  weights    r5  zero point        r11  passes left
//
// A pass runs one step, a loop of .Lunroll steps, .Lturns times, and then the steps that remain.
#ifndef UT_MVE_DENSE_INC
#define UT_MVE_DENSE_INC

#include "common.inc"

.set .Lmve_dense_last_quad, 0
.set .Lmve_dense_frame, 4

.macro ut_mve_dense_quad opens, a, b, c, d
  vldrw.u32 q1, [r1], #16
  ut_mve_dot \opens, \a, q0, q1
  vldrw.u32 q2, [r1], #16
  ut_mve_dot \opens, \b, q0, q2
  vldrw.u32 q1, [r1], #16
  ut_mve_dot \opens, \c, q0, q1
  vldrw.u32 q2, [r1], #16
  ut_mve_dot \opens, \d, q0, q2
.endm

// The step that `closes` reads only the bytes that are left, and returns to the first.
.macro ut_mve_dense_step opens, closes
  ut_set .Lin_move, 16 - \closes * 16 * .Lsteps
  .if \closes && (.Ldepth % 16) != 0
    .if .Lchannels < 4
      ut_mve_first_lanes 8, (.Ldepth%16), r9
    .endif
    vpst
    ut_mve_access vldrbt.8, q0, r3, .Lin_move
  .else
    ut_mve_access vldrb.8, q0, r3, .Lin_move
  .endif
  ut_mve_dense_quad \opens, r0, r2, r4, r6
  .if .Lquads == 2
    ut_mve_dense_quad \opens, r8, r10, r12, lr
  .endif
.endm

.macro ut_mve_dense_steps
  ut_set .Lsteps_left, .Lsteps - 1 - .Lunroll * .Lturns
  ut_set .Lcloses, ((.Lsteps == 1) & 1)
  ut_mve_dense_step 1, .Lcloses
  .if .Lturns
    ut_mve_constant r9, .Lturns
2:
    .rept .Lunroll
      ut_mve_dense_step 0, 0
    .endr
    subs r9, #1
    bne 2b
  .endif
  .rept .Lsteps_left
    ut_set .Lsteps_left, .Lsteps_left - 1
    ut_set .Lcloses, ((.Lsteps_left == 0) & 1)
    ut_mve_dense_step 0, .Lcloses
  .endr
.endm

.macro ut_mve_dense_finish a, b, c, d
  .if .Lshared_scales
    vldrw.u32 q4, [r1], #16
  .else
    ut_mve_load_scales r1
  .endif
  ut_mve_quad_codes q0, \a, \b, \c, \d, r5, q1
  .if .Lchannels < 4
    ut_mve_first_lanes 32, .Lchannels, r9
  .elseif .Lchannels % 4
    ldr r9, [sp, #.Lmve_dense_last_quad]
    cmp r7, r9
    it hi
    movhi r7, r9
  .endif
  ut_mve_store_quad q0, r7, 4
.endm

// void name(const uint32_t* packed, const int8_t* in, int8_t* out)
.macro ut_mve_dense name:req, depth:req, steps:req, channels:req, quads:req, shared_scales:req, \
    unroll:req, turns:req, amplifies:req, keeps_negatives:req, rounds_once:req, to_even:req, \
    zero_point:req, low:req, high:req
  ut_set .Ldepth, \depth
  ut_set .Lsteps, \steps
  ut_set .Lchannels, \channels
  ut_set .Lquads, \quads
  ut_set .Lshared_scales, \shared_scales
  ut_set .Lunroll, \unroll
  ut_set .Lturns, \turns
  ut_set .Lamplifies, \amplifies
  ut_set .Lkeeps_negatives, \keeps_negatives
  ut_set .Lrounds_once, \rounds_once
  ut_set .Lto_even, \to_even
  ut_set .Lzero_point, \zero_point
  ut_set .Llow, \low
  ut_set .Lhigh, \high

  ut_mve_enter \name, .Lmve_dense_frame
  mov r7, r2
  mov r3, r1
  mov r1, r0
  .if .Lchannels > 4 && (.Lchannels % 4) != 0
    ut_add r0, r7, (.Lchannels-4), r0
    str r0, [sp, #.Lmve_dense_last_quad]
  .endif
  .if .Ldepth % 16
    ut_mve_first_lanes 8, (.Ldepth%16), r9
  .endif
  .if .Lshared_scales
    vldrw.u32 q5, [r1], #16
    vldrw.u32 q6, [r1], #16
  .endif
  ut_mve_constant r5, .Lzero_point
  ut_mve_constant r11, ((.Lchannels+3)/4/.Lquads)
1:
  ut_mve_dense_steps
  ut_mve_dense_finish r0, r2, r4, r6
  .if .Lquads == 2
    ut_mve_dense_finish r8, r10, r12, lr
  .endif
  subs r11, #1
  bne 1b
  ut_mve_leave \name, .Lmve_dense_frame
.endm

#endif
