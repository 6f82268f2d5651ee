// One pixel of a depthwise convolution, 4 channels at a time.
// depthwise.hpp has the layout and the C++ twin.
//
//   r0  weights          r3-r5           a tap's weights     r8-r11  sums
//   r1  tap pointers     r6, r7, lr, r2  its inputs          r12     the quad's first channel
//
// A quad runs a loop of .Lunroll taps, .Lturns times, and then the taps that remain.
#include "scaling.inc"

.set .Lm3_pixel_out, 0
.set .Lm3_pixel_taps, 4
.set .Lm3_pixel_taps_end, 8
.set .Lm3_pixel_last_quad, 12
.set .Lm3_pixel_weights_end, 16
.set .Lm3_pixel_frame, 20

.macro ut_m3_pixel_taps count
  ut_set .Ltap_at, 0
  .rept \count
    ldr r2, [r1, #.Ltap_at]
    ldrsb r3, [r0, #.Ltap_at]
    ldrsb r4, [r0, #(.Ltap_at + 1)]
    ldrsb r5, [r0, #(.Ltap_at + 2)]
    add r2, r12
    ldrsb r6, [r2]
    ldrsb r7, [r2, #1]
    ldrsb lr, [r2, #2]
    ldrsb r2, [r2, #3]
    mla r8, r6, r3, r8
    ldrsb r3, [r0, #(.Ltap_at + 3)]
    mla r9, r7, r4, r9
    mla r10, lr, r5, r10
    mla r11, r2, r3, r11
    ut_set .Ltap_at, .Ltap_at + 4
  .endr
  .if \count
    adds r0, #.Ltap_at
  .endif
.endm

.macro ut_m3_pixel_finish channel, even, odd
  ldm r0!, {r3-r6}
  ut_m3_scale \even, r3, r4, r7, lr
  strb \even, [r2, #\channel]
  ut_m3_scale \odd, r5, r6, r7, lr
  strb \odd, [r2, #(\channel + 1)]
.endm

// void name(const uint32_t* weights, const int8_t* const* taps, int8_t* out)
.macro ut_m3_depthwise_pixel name:req, taps:req, channels:req, unroll:req, turns:req, \
    code_bytes:req, is_signed:req, fitted:req, direct:req, rounds_once:req, to_even:req, \
    shift:req, zero_point:req, keeps_negatives:req, amplifies:req, needs_temp:req, low:req, \
    high:req
  ut_set .Ltaps, \taps
  ut_set .Lchannels, \channels
  ut_set .Lunroll, \unroll
  ut_set .Lturns, \turns
  ut_set .Lcode_bytes, \code_bytes
  ut_set .Lis_signed, \is_signed
  ut_set .Lfitted, \fitted
  ut_set .Ldirect, \direct
  ut_set .Lrounds_once, \rounds_once
  ut_set .Lto_even, \to_even
  ut_set .Lshift, \shift
  ut_set .Lzero_point, \zero_point
  ut_set .Lkeeps_negatives, \keeps_negatives
  ut_set .Lamplifies, \amplifies
  ut_set .Lneeds_temp, \needs_temp
  ut_set .Llow, \low
  ut_set .Lhigh, \high

  ut_begin \name
  push {r4-r11, lr}
  sub sp, #.Lm3_pixel_frame
  str r2, [sp, #.Lm3_pixel_out]
  ut_add r4, r0, (((.Lchannels+3)/4)*(48+4*.Ltaps)), r4
  str r4, [sp, #.Lm3_pixel_weights_end]
  mov r12, #0
  .if .Lturns
    str r1, [sp, #.Lm3_pixel_taps]
    ut_add r4, r1, (4*.Lunroll*.Lturns), r4
    str r4, [sp, #.Lm3_pixel_taps_end]
  .endif
  .if .Lchannels % 4
    ut_add r4, r12, (.Lchannels-4), r4
    str r4, [sp, #.Lm3_pixel_last_quad]
  .endif
1:
  ldm r0!, {r8-r11}
  .if .Lturns
    ldr r1, [sp, #.Lm3_pixel_taps]
2:
    ut_m3_pixel_taps .Lunroll
    ldr r2, [sp, #.Lm3_pixel_taps_end]
    adds r1, #(4 * .Lunroll)
    cmp r1, r2
    bne 2b
  .endif
  ut_m3_pixel_taps (.Ltaps-.Lunroll*.Lturns)
  ldr r2, [sp, #.Lm3_pixel_out]
  add r2, r12
  ut_m3_pixel_finish 0, r8, r9
  ut_m3_pixel_finish 2, r10, r11
  ut_next_quad r12, .Lm3_pixel_last_quad, r2
  ldr r2, [sp, #.Lm3_pixel_weights_end]
  cmp r0, r2
  bne 1b
  add sp, #.Lm3_pixel_frame
  pop {r4-r11, pc}
  ut_end \name
.endm
