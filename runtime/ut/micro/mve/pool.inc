// The sum or the maximum over windows, .Llanes channels at a time. pool.hpp has the C++ twin.
//
//   r7-r12  the fields of Windows    r1  output    r2  the block's offset in a row    r3  a tap
//   r4  the block's first channel    r5  the next row pointer    r6  rows left    q0  totals
//
// A maximum has 16 lanes. A sum has 8 if it fits in halfwords, and otherwise 4.
#include "common.inc"

.macro ut_mve_pool_access plain, predicated, size, vector, step
  .if .Lchannels < .Llanes
    vpst
    ut_mve_access \predicated\().\size, \vector, r3, \step
  .else
    ut_mve_access \plain\().\size, \vector, r3, \step
  .endif
.endm

.macro ut_mve_pool_rescale sums
  ut_mve_constant r3, .Lstart
  vadd.i32 \sums, \sums, r3
  ut_mve_rescale \sums, q2, q3, r0, q4
.endm

.macro ut_mve_pool_windows bits
  .if .Lchannels < .Llanes
    ut_mve_first_lanes \bits, .Lchannels, r3
  .endif
1:
  mov r4, #0
2:
  .if \bits == 8
    vmov.i8 q0, #128
  .else
    vmov.i8 q0, #0
  .endif
  mov r5, r7
  mov r6, r9
  add r2, r8, r4
3:
  ldr r3, [r5], #4
  add r3, r2
  dls lr, r10
4:
  ut_mve_pool_access vldrb, vldrbt, s\bits, q1, .Lchannels
  .if \bits == 8
    vmax.s8 q0, q0, q1
  .else
    vadd.i\bits q0, q0, q1
  .endif
  le lr, 4b
  subs r6, #1
  bne 3b
  .if \bits == 8
    ut_mve_limit q0, q1
  .elseif \bits == 16
    vmovlt.s16 q1, q0
    vmovlb.s16 q0, q0
    ut_mve_pool_rescale q0
    ut_mve_pool_rescale q1
    vqmovnb.s32 q0, q0
    vqmovnt.s32 q0, q1
    vqmovnb.s16 q0, q0
    ut_mve_limit q0, q1
  .else
    ut_mve_pool_rescale q0
    ut_mve_narrow q0, q1
  .endif
  add r3, r1, r4
  ut_mve_pool_access vstrb, vstrbt, \bits, q0, 0
  ut_mve_next_block r4, .Llanes, r3, 2b
  ut_mve_move r1, .Lchannels
  ut_mve_move r8, .Lwindow_step
  subs r11, #1
  bne 1b
.endm

// void name(const Windows* windows, int8_t* out)
.macro ut_mve_pool name:req, channels:req, lanes:req, window_step:req, amplifies:req, \
    keeps_negatives:req, rounds_once:req, to_even:req, zero_point:req, low:req, high:req, \
    start:req, shift:req, divides:req
  ut_set .Lchannels, \channels
  ut_set .Llanes, \lanes
  ut_set .Lwindow_step, \window_step
  ut_set .Lamplifies, \amplifies
  ut_set .Lkeeps_negatives, \keeps_negatives
  ut_set .Lrounds_once, \rounds_once
  ut_set .Lto_even, \to_even
  ut_set .Lzero_point, \zero_point
  ut_set .Llow, \low
  ut_set .Lhigh, \high
  ut_set .Lstart, \start
  ut_set .Lshift, \shift
  ut_set .Ldivides, \divides

  ut_mve_enter \name, 4
  ldm r0, {r7-r12}
  .if .Llanes == 16
    ut_mve_pool_windows 8
  .else
    vdup.32 q2, r12
    ut_mve_constant r0, .Lshift
    vdup.32 q3, r0
    ut_mve_constant r0, .Lzero_point
    .if .Llanes == 8
      ut_mve_pool_windows 16
    .else
      ut_mve_pool_windows 32
    .endif
  .endif
  ut_mve_leave \name, 4
.endm
