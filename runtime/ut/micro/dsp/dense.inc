// A dense layer: 1 row x 4 channels, 19 instructions for 16 MACs.
// gemm.hpp has the layouts and the C++ twin.
//
//   r0  weights, at the last word read      r2, r7  four codes of the input, widened
//   r1  input                               r3-r6   two steps of the weights
//   r8-r11  sums                            r12     where the input loop ends;  lr  spare
//
// A quad runs a loop of .Lunroll times four codes, .Lturns times, and then the codes that remain.
// With .Lbanks, each turn moves the odd channels' sums to the stack before they overflow.
#ifndef UT_DSP_DENSE_INC
#define UT_DSP_DENSE_INC

#include "scaling.inc"

.set .Ldense_out, 0
.set .Ldense_in, 4
.set .Ldense_last_quad, 8
.set .Ldense_scales, 12
.set .Ldense_weights_end, 16
.set .Ldense_banked, 20
.set .Ldense_share, 28

.macro ut_dense_mac input, word, even, odd
  .if .Lpaired
    smlad \odd, \input, \word, \odd
  .else
    sxtb16 lr, \word, ror #8
    smlad \odd, \input, lr, \odd
  .endif
  sxtb16 \word, \word
  smlad \even, \input, \word, \even
.endm

// One word holds a whole step of int4 weights.
.macro ut_dense_nibbles input, word
  uxtb16 lr, \word
  uxtb16 \word, \word, ror #8
  smlad r9, \input, lr, r9
  and lr, lr, #0x000f000f
  smlad r11, \input, \word, r11
  and \word, \word, #0x000f000f
  smlad r8, \input, lr, r8
  smlad r10, \input, \word, r10
.endm

// Four codes from `index` on. ut_dense_widen must follow.
.macro ut_dense_load index
  .if .Lcode_bytes == 2
    ldr r7, [r1, #(2 * \index)]
    ldr r2, [r1, #(2 * \index + 4)]
  .else
    ldr r2, [r1, #\index]
  .endif
.endm

.macro ut_dense_widen
  .if .Lcode_bytes == 1
    ut_widen r7, r2
    ut_widen r2, r2, 8
  .endif
.endm

.macro ut_dense_four index, advance
  ut_dense_load \index
  ldr r3, [r0, #(.Lweights_at + 4)]
  .if .Lweight_bits == 8
    ldr r4, [r0, #(.Lweights_at + 8)]
    ldr r5, [r0, #(.Lweights_at + 12)]
  .endif
  ut_set .Lweights_at, .Lweights_at + 2 * .Lweight_bits
  .if \advance
    ldr r6, [r0, #.Lweights_at]!
    ut_set .Lweights_at, 0
  .else
    ldr r6, [r0, #.Lweights_at]
  .endif
  ut_dense_widen
  .if .Lweight_bits == 8
    ut_dense_mac r7, r3, r8, r9
    ut_dense_mac r7, r4, r10, r11
    ut_dense_mac r2, r5, r8, r9
    ut_dense_mac r2, r6, r10, r11
  .else
    ut_dense_nibbles r7, r3
    ut_dense_nibbles r2, r6
  .endif
.endm

// `count` codes of input. The last four overlap those before if they do not divide by 4.
.macro ut_dense_words count
  ut_set .Lweights_at, 0
  ut_set .Lin_at, 0
  .rept (\count + 3) / 4
    .if .Lin_at + 4 >= \count
      ut_dense_four (\count-4), 1
    .else
      ut_dense_four .Lin_at, 0
    .endif
    ut_set .Lin_at, .Lin_at + 4
  .endr
.endm

.macro ut_dense_sum_four index
  ut_dense_load \index
  ut_dense_widen
  smlad r4, r7, r5, r4
  smlad r4, r2, r5, r4
.endm

// What .Lweight_offset adds to every sum, onto the stack.
.macro ut_dense_find_share
  movs r4, #0
  movw r5, #(.Lweight_offset & 0xffff)
  movt r5, #(.Lweight_offset & 0xffff)
  ut_add r3, r1, (.Ldepth/4*4*.Lcode_bytes), r3
3:
  ut_dense_sum_four 0
  adds r1, #(4 * .Lcode_bytes)
  cmp r1, r3
  bne 3b
  .if .Ldepth % 4
    ut_dense_sum_four (.Ldepth%4-4)
  .endif
  str r4, [sp, #.Ldense_share]
.endm

// Adds the odd channels' sums so far to those on the stack, into `first` and `second`.
.macro ut_dense_withdraw first, second
  ldr r2, [sp, #.Ldense_banked]
  ldr r3, [sp, #(.Ldense_banked + 4)]
  sub r9, r9, r8
  sub r11, r11, r10
  add \first, r2, r9, asr #.Lweight_bits
  add \second, r3, r11, asr #.Lweight_bits
.endm

// A paired sum that equals the even channel's holds nothing of the odd one.
.macro ut_dense_bank first, second
  str \first, [sp, #.Ldense_banked]
  str \second, [sp, #(.Ldense_banked + 4)]
  mov r9, r8
  mov r11, r10
.endm

.macro ut_dense_store channel, sum, multiplier, extra
  .if \channel < .Lchannels
    ut_amplify \sum, \extra, lr
    ut_scale \sum, \multiplier, \extra, lr, 0
    ut_store \sum, r1, (\channel*.Lcode_bytes)
  .endif
.endm

// void name(const uint32_t* weights, const void* in, void* out)
.macro ut_dsp_dense name:req, depth:req, channels:req, weight_bits:req, weight_offset:req, \
    paired:req, banks:req, shared_scales:req, unroll:req, turns:req, odd_shift:req, \
    code_bytes:req, is_signed:req, fitted:req, direct:req, rounds_once:req, to_even:req, \
    shift:req, zero_point:req, keeps_negatives:req, amplifies:req, needs_temp:req, low:req, \
    high:req
  ut_set .Ldepth, \depth
  ut_set .Lchannels, \channels
  ut_set .Lweight_bits, \weight_bits
  ut_set .Lweight_offset, \weight_offset
  ut_set .Lpaired, \paired
  ut_set .Lbanks, \banks
  ut_set .Lshared_scales, \shared_scales
  ut_set .Lunroll, \unroll
  ut_set .Lturns, \turns
  ut_set .Lodd_shift, \odd_shift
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
  ut_set .Ldense_frame, .Ldense_share
  .if .Lweight_offset
    ut_set .Ldense_frame, .Ldense_share + 8
  .endif
  push {r4-r11, lr}
  sub sp, #.Ldense_frame
  str r1, [sp, #.Ldense_in]
  str r2, [sp, #.Ldense_out]
  ut_add r4, r2, ((.Lchannels-4)*.Lcode_bytes), r4
  str r4, [sp, #.Ldense_last_quad]
  ut_add r12, r1, (4*.Lunroll*.Lturns*.Lcode_bytes), r12
  .if .Lweight_offset
    ut_dense_find_share
  .endif
  ut_set .Lquad_bytes, 16 + 2 * .Lweight_bits * ((.Ldepth + 3) / 4)
  .if .Lshared_scales
    str r0, [sp, #.Ldense_scales]
    adds r0, #28
  .else
    ut_set .Lquad_bytes, .Lquad_bytes + 32
    subs r0, #4
  .endif
  ut_add r4, r0, (((.Lchannels+3)/4)*.Lquad_bytes), r4
  str r4, [sp, #.Ldense_weights_end]
1:
  ldr r1, [sp, #.Ldense_in]
  ldr r8, [r0, #4]
  ldr r9, [r0, #8]
  ldr r10, [r0, #12]
  ldr r11, [r0, #16]!
  .if .Lweight_offset
    ldr r2, [sp, #.Ldense_share]
    ut_odd_share r3, r2, (.Lpaired&&.Lbanks==0)
    add r8, r8, r2
    add r9, r9, r3
    add r10, r10, r2
    add r11, r11, r3
  .endif
  .if .Lbanks
    ut_dense_bank r9, r11
  .endif
  .if .Lturns
2:
    ut_dense_words (4*.Lunroll)
    .if .Lbanks
      ut_dense_withdraw r2, r3
      ut_dense_bank r2, r3
    .endif
    adds r1, #(4 * .Lunroll * .Lcode_bytes)
    cmp r1, r12
    bne 2b
  .endif
  ut_dense_words (.Ldepth-4*.Lunroll*.Lturns)
  .if .Lbanks
    ut_dense_withdraw r9, r11
  .else
    ut_unpair r9, r8
    ut_unpair r11, r10
  .endif
  .if .Lshared_scales
    ldr r6, [sp, #.Ldense_scales]
    ldr r1, [sp, #.Ldense_out]
    ldr r7, [sp, #.Ldense_weights_end]
    ldr r2, [r6]
    ldr r3, [r6, #4]
    ut_dense_store 0, r8, r2, r3
    ut_dense_store 1, r9, r2, r3
    ut_dense_store 2, r10, r2, r3
    ut_dense_store 3, r11, r2, r3
  .else
    ldr r1, [sp, #.Ldense_out]
    ldr r7, [sp, #.Ldense_weights_end]
    ldr r2, [r0, #4]
    ldr r3, [r0, #8]
    ldr r4, [r0, #12]
    ldr r5, [r0, #16]
    ut_dense_store 0, r8, r2, r3
    ut_dense_store 1, r9, r4, r5
    ldr r2, [r0, #20]
    ldr r3, [r0, #24]
    ldr r4, [r0, #28]
    ldr r5, [r0, #32]!
    ut_dense_store 2, r10, r2, r3
    ut_dense_store 3, r11, r4, r5
  .endif
  ut_next_quad r1, .Ldense_last_quad, r2
  str r1, [sp, #.Ldense_out]
  cmp r0, r7
  bne 1b
  add sp, #.Ldense_frame
  pop {r4-r11, pc}
  ut_end \name
.endm

#endif
