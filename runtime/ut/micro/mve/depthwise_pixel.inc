// One pixel of a depthwise convolution: 16 channels x 2 taps in 23 instructions.
// depthwise.hpp has the layout and the C++ twin.
//
//   r0  packed weights    r2  output     r4  the block's first channel    r6  zero point
//   r1  tap pointers      r3  a tap      r5  the next tap pointer         q0-q3  sums
//
// Widening multiplies take even or odd lanes, so q0-q3 hold channels 4i, 4i + 2, 4i + 1 and 4i + 3.
// Narrowing puts them back in order. With .Lpaired, two products are added before they are widened.
#include "common.inc"

.macro ut_mve_pixel_load vector
  ldr r3, [r5], #4
  add r3, r4
  .if .Lchannels < 16
    vpst
    vldrbt.8 \vector, [r3]
  .else
    vldrb.8 \vector, [r3]
  .endif
.endm

.macro ut_mve_pixel_widen products, even, odd
  vmovlb.s16 q6, \products
  vadd.i32 \even, \even, q6
  vmovlt.s16 q6, \products
  vadd.i32 \odd, \odd, q6
.endm

.macro ut_mve_pixel_taps count
  ut_mve_pixel_load q5
  vldrw.u32 q6, [r0], #16
  vmullb.s8 q4, q5, q6
  vmullt.s8 q5, q5, q6
  .if \count == 2
    // No register is free for a product, so it replaces the weights, which are loaded twice.
    ut_mve_pixel_load q7
    vldrw.u32 q6, [r0]
    vmullb.s8 q6, q7, q6
    vadd.i16 q4, q4, q6
    vldrw.u32 q6, [r0], #16
    vmullt.s8 q6, q7, q6
    vadd.i16 q5, q5, q6
  .endif
  ut_mve_pixel_widen q4, q0, q1
  ut_mve_pixel_widen q5, q2, q3
.endm

// void name(const uint32_t* packed, const int8_t* const* taps, int8_t* out)
.macro ut_mve_depthwise_pixel name:req, taps:req, channels:req, paired:req, unroll:req, turns:req, \
    amplifies:req, keeps_negatives:req, rounds_once:req, to_even:req, zero_point:req, low:req, \
    high:req
  ut_set .Ltaps, \taps
  ut_set .Lchannels, \channels
  ut_set .Lpaired, \paired
  ut_set .Lunroll, \unroll
  ut_set .Lturns, \turns
  ut_set .Lamplifies, \amplifies
  ut_set .Lkeeps_negatives, \keeps_negatives
  ut_set .Lrounds_once, \rounds_once
  ut_set .Lto_even, \to_even
  ut_set .Lzero_point, \zero_point
  ut_set .Llow, \low
  ut_set .Lhigh, \high

  ut_mve_enter \name, 4
  mov r4, #0
  ut_mve_constant r6, .Lzero_point
  .if .Lchannels < 16
    ut_mve_first_lanes 8, .Lchannels, r3
  .endif
1:
  mov r5, r1
  .irp sums, q0, q1, q2, q3
    vldrw.u32 \sums, [r0], #16
  .endr
  ut_set .Ltogether, 1 + .Lpaired
  .if .Lturns
    ut_mve_constant lr, .Lturns
2:
    .rept .Lunroll
      ut_mve_pixel_taps .Ltogether
    .endr
    le lr, 2b
  .endif
  .rept .Ltaps / .Ltogether - .Lunroll * .Lturns
    ut_mve_pixel_taps .Ltogether
  .endr
  .if .Ltaps % .Ltogether
    ut_mve_pixel_taps 1
  .endif
  .irp sums, q0, q1, q2, q3
    vldrw.u32 q5, [r0], #16
    vldrw.u32 q6, [r0], #16
    ut_mve_rescale \sums, q5, q6, r6, q4
  .endr
  vqmovnb.s32 q0, q0
  vqmovnt.s32 q0, q1
  vqmovnb.s32 q2, q2
  vqmovnt.s32 q2, q3
  vqmovnb.s16 q0, q0
  vqmovnt.s16 q0, q2
  ut_mve_limit q0, q4
  add r3, r2, r4
  .if .Lchannels < 16
    vpst
    vstrbt.8 q0, [r3]
  .else
    vstrb.8 q0, [r3]
  .endif
  ut_mve_next_block r4, 16, r3, 1b
  ut_mve_leave \name, 4
.endm
