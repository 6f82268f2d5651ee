// Depthwise convolution of one pixel, four channels at a time: 7 cycles a MAC.
// depthwise.hpp has the layout and the C++ twin.
//
//   r0  weights, less the first channel's index     r2, r3  an input and a weight     r8-r11  sums
//   r1  a tap                                       r4-r7   the channels' indices
//   r12  the table of taps;  lr  where its loop ends
#include "scaling.inc"

.set .Lm0_pixel_taps, 0
.set .Lm0_pixel_out, 4
.set .Lm0_pixel_channel, 8
.set .Lm0_pixel_frame, 12

.macro ut_m0_pixel_mac sum, index
  ldrsb r2, [r1, \index]
  ldrsb r3, [r0, \index]
  muls r2, r3, r2
  ut_m0_sum \sum, r2, .Lfirst
.endm

.macro ut_m0_pixel_taps count, first
  ut_set .Lfirst, \first
  ut_set .Ltap_at, 0
  .rept \count
    mov r1, r12
    ldr r1, [r1, #.Ltap_at]
    ut_m0_pixel_mac r8, r4
    ut_m0_pixel_mac r9, r5
    ut_m0_pixel_mac r10, r6
    ut_m0_pixel_mac r11, r7
    adds r0, #4
    ut_set .Lfirst, 0
    ut_set .Ltap_at, .Ltap_at + 4
  .endr
  .if .Lhead < .Ltaps
    movs r1, #.Ltap_at
    add r12, r1
  .endif
.endm

.macro ut_m0_pixel_finish lane, sum
  ldm r0!, {r2-r5}
  add r2, \sum
  ut_m0_scale \lane
  strb r7, [r1, #\lane]
  adds r0, #8
.endm

// void name(const uint32_t* weights, const int8_t* const* taps, int8_t* out)
.macro ut_m0_depthwise_pixel name:req, taps:req, channels:req, head:req, unroll:req, \
    doubt_bits:req, rounds_once:req, zero_point:req, low:req, high:req
  ut_set .Ltaps, \taps
  ut_set .Lchannels, \channels
  ut_set .Lhead, \head
  ut_set .Lunroll, \unroll
  ut_set .Ldoubt_bits, \doubt_bits
  ut_set .Lrounds_once, \rounds_once
  ut_set .Lzero_point, \zero_point
  ut_set .Llow, \low
  ut_set .Lhigh, \high

  ut_begin \name
  ut_m0_enter .Lm0_pixel_frame
  str r1, [sp, #.Lm0_pixel_taps]
  str r2, [sp, #.Lm0_pixel_out]
  movs r4, #0
1:
  str r4, [sp, #.Lm0_pixel_channel]
  adds r5, r4, #1
  adds r6, r4, #2
  adds r7, r4, #3
  subs r0, r0, r4
  ldr r1, [sp, #.Lm0_pixel_taps]
  mov r12, r1
  .if .Lhead < .Ltaps
    ut_m0_add r1, (4*.Ltaps), r2
    mov lr, r1
  .endif
  ut_m0_pixel_taps .Lhead, 1
  .if .Lhead < .Ltaps
2:
    ut_m0_pixel_taps .Lunroll, 0
    cmp r12, lr
    bne 2b
  .endif
  adds r0, r0, r4
  ldr r1, [sp, #.Lm0_pixel_out]
  adds r1, r1, r4
  ut_m0_pixel_finish 0, r8
  ut_m0_pixel_finish 1, r9
  ut_m0_pixel_finish 2, r10
  ut_m0_pixel_finish 3, r11
  ldr r4, [sp, #.Lm0_pixel_channel]
  ut_m0_set r5, (.Lchannels-4)
  cmp r4, r5
  beq 4f
  adds r4, #4
  .if .Lchannels % 4
    cmp r4, r5
    bls 3f
    movs r4, r5
3:
  .endif
  b 1b
4:
  ut_m0_leave .Lm0_pixel_frame
  .irp lane, 0, 1, 2, 3
    ut_m0_scale_aside \lane
  .endr
  ut_end \name
.endm
