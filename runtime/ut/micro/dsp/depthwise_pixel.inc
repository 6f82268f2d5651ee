// One pixel of a depthwise convolution: 4 channels x 2 taps in 18 instructions.
// depthwise.hpp has the layout and the C++ twin.
//
//   r0  weights          r2, r3  the two taps      r8      spare
//   r1  tap pointers     r4-r7   their weights     r9-r12  sums;  lr  the quad's offset in a pixel
//
// A quad runs a loop of .Lunroll tap pairs, .Lturns times, and then the taps that remain.
#include "scaling.inc"

.set .Lpixel_out, 0
.set .Lpixel_taps, 4
.set .Lpixel_taps_end, 8
.set .Lpixel_last_quad, 12
.set .Lpixel_weights_end, 16
.set .Lpixel_frame, 20

.macro ut_pixel_byte_pair
  ldr r2, [r2, lr]
  ldr r3, [r3, lr]
  .if .Lnibbles
    ldr r7, [r0], #4
    ut_unpack_nibbles r4, r5, r6, r7
  .else
    ldr r5, [r0, #4]
    ldr r6, [r0, #8]
    ldr r7, [r0, #12]
    ldr r4, [r0], #16
  .endif
  pkhbt r8, r2, r3, lsl #16
  pkhtb r3, r3, r2, asr #16
  ut_widen r2, r8
  ut_widen r8, r8, 8
  smlad r9, r2, r4, r9
  smlad r10, r8, r5, r10
  ut_widen r2, r3
  ut_widen r3, r3, 8
  smlad r11, r2, r6, r11
  smlad r12, r3, r7, r12
.endm

// Two channels of each tap, against the weights in r6 and r7.
.macro ut_pixel_two_channels first, second, sum, next_sum
  pkhbt r8, \first, \second, lsl #16
  pkhtb \second, \second, \first, asr #16
  smlad \sum, r8, r6, \sum
  smlad \next_sum, \second, r7, \next_sum
.endm

.macro ut_pixel_halfword_pair
  add r2, lr
  add r3, lr
  ldr r4, [r2]
  ldr r5, [r3]
  ldr r2, [r2, #4]
  ldr r3, [r3, #4]
  ldr r6, [r0]
  ldr r7, [r0, #4]
  ut_pixel_two_channels r4, r5, r9, r10
  ldr r6, [r0, #8]
  ldr r7, [r0, #12]
  adds r0, #16
  ut_pixel_two_channels r2, r3, r11, r12
.endm

.macro ut_pixel_pairs count
  ut_set .Ltap_at, 0
  .rept \count
    ldr r2, [r1, #.Ltap_at]
    ldr r3, [r1, #(.Ltap_at + 4)]
    .if .Lcode_bytes == 2
      ut_pixel_halfword_pair
    .else
      ut_pixel_byte_pair
    .endif
    ut_set .Ltap_at, .Ltap_at + 8
  .endr
.endm

.macro ut_pixel_odd_tap
  ldr r2, [r1, #.Ltap_at]
  .if .Lcode_bytes == 2
    ldr r5, [r0, #4]
    ldr r4, [r0], #8
    add r2, lr
    ldr r3, [r2, #4]
    ldr r2, [r2]
    smlabb r9, r2, r4, r9
    smlatb r10, r2, r5, r10
    smlabt r11, r3, r4, r11
    smlatt r12, r3, r5, r12
  .else
    ldr r5, [r0, #(4 - 4 * .Lnibbles)]
    ldr r2, [r2, lr]
    .if .Lnibbles
      adds r0, #4
      and r4, r5, #0xf000f000
      lsls r5, r5, #4
      and r5, r5, #0xf000f000
    .else
      ldr r4, [r0], #8
    .endif
    ut_widen r3, r2, 8
    ut_widen r2, r2
    smlabb r9, r2, r4, r9
    smlabb r10, r3, r5, r10
    smlatt r11, r2, r4, r11
    smlatt r12, r3, r5, r12
  .endif
.endm

.macro ut_pixel_store channel, sum, multiplier, extra
  ut_remove_gain \sum
  ut_amplify \sum, \extra, r8
  ut_scale \sum, \multiplier, \extra, r8, .Lshift
  ut_store \sum, r2, (\channel*.Lmultiplier*.Lcode_bytes)
.endm

// void name(const uint32_t* weights, const void* taps, void* out)
.macro ut_dsp_depthwise_pixel name:req, taps:req, channels:req, multiplier:req, copy_words:req, \
    unroll:req, turns:req, nibbles:req, code_bytes:req, is_signed:req, fitted:req, direct:req, \
    rounds_once:req, to_even:req, shift:req, zero_point:req, keeps_negatives:req, amplifies:req, \
    needs_temp:req, low:req, high:req
  ut_set .Ltaps, \taps
  ut_set .Lchannels, \channels
  ut_set .Lmultiplier, \multiplier
  ut_set .Lcopy_words, \copy_words
  ut_set .Lunroll, \unroll
  ut_set .Lturns, \turns
  ut_set .Lnibbles, \nibbles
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
  sub sp, #.Lpixel_frame
  str r2, [sp, #.Lpixel_out]
  ut_add r4, r0, (4*.Lcopy_words), r4
  str r4, [sp, #.Lpixel_weights_end]
  mov lr, #0
  .if .Lturns
    str r1, [sp, #.Lpixel_taps]
    ut_add r4, r1, (8*.Lunroll*.Lturns), r4
    str r4, [sp, #.Lpixel_taps_end]
  .endif
  .if .Lchannels % 4
    ut_add r4, lr, ((.Lchannels-4)*.Lcode_bytes), r4
    str r4, [sp, #.Lpixel_last_quad]
  .endif
1:
  ldm r0!, {r9-r12}
  .if .Lturns
    ldr r1, [sp, #.Lpixel_taps]
2:
    ut_pixel_pairs .Lunroll
    ldr r2, [sp, #.Lpixel_taps_end]
    adds r1, #(8 * .Lunroll)
    cmp r1, r2
    bne 2b
  .endif
  ut_pixel_pairs (.Ltaps/2-.Lunroll*.Lturns)
  .if .Ltaps % 2
    ut_pixel_odd_tap
  .endif
  ldr r2, [sp, #.Lpixel_out]
  ldr r3, [sp, #.Lpixel_weights_end]
  ldr r5, [r0, #4]
  ldr r6, [r0, #8]
  ldr r7, [r0, #12]
  ldr r4, [r0], #16
  .if .Lmultiplier == 1
    add r2, lr
  .else
    movw r8, #.Lmultiplier
    mla r2, lr, r8, r2
  .endif
  ut_pixel_store 0, r9, r4, r5
  ut_pixel_store 1, r10, r6, r7
  ldm r0!, {r4-r7}
  ut_pixel_store 2, r11, r4, r5
  ut_pixel_store 3, r12, r6, r7
  ut_next_quad lr, .Lpixel_last_quad, r2
  cmp r0, r3
  bne 1b
  add sp, #.Lpixel_frame
  pop {r4-r11, pc}
  ut_end \name
.endm
