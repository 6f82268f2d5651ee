// A dense layer: 1 row x 4 channels, 33 cycles for 16 MACs if .Lnarrow and otherwise 43.
// dense.hpp has the two methods, the layouts and the C++ twin.
//
//   r0  weights, at the last word read      r2, r3  a word of the input      r12  0x00ff00ff
//   r1  input                               r4-r7   its weights              lr   spare
//   r8-r11  sums
//
// A quad runs a loop of .Lunroll input words, .Lturns times, and then the words that remain.
#include "scaling.inc"

.set .Lm3_dense_out, 0
.set .Lm3_dense_out_end, 4
.set .Lm3_dense_in, 8
.set .Lm3_dense_loop_end, 12
.set .Lm3_dense_excess, 16
.set .Lm3_dense_multiplier, 20
.set .Lm3_dense_extra, 24
.set .Lm3_dense_frame, 28

// One channel's weights for the four inputs.
.macro ut_m3_dense_narrow word, sum
  and lr, \word, r12
  and \word, r12, \word, lsr #8
  mul lr, lr, r3
  muls \word, r2, \word
  add \sum, \sum, lr, lsr #16
  add \sum, \sum, \word, lsr #16
.endm

// One input's weights for the four channels.
.macro ut_m3_dense_lanes word, byte
  ubfx r3, r2, #(8 * \byte), #8
  and lr, \word, r12
  and \word, r12, \word, lsr #8
  mul lr, lr, r3
  muls \word, r3, \word
  add r8, lr
  add r9, \word
  add r10, r10, lr, lsr #16
  add r11, r11, \word, lsr #16
.endm

.macro ut_m3_dense_word offset, advance
  ldr r2, [r1, #\offset]
  ldr r4, [r0, #(.Lweights_at + 4)]
  ldr r5, [r0, #(.Lweights_at + 8)]
  ldr r6, [r0, #(.Lweights_at + 12)]
  ut_set .Lweights_at, .Lweights_at + 16
  .if \advance
    ldr r7, [r0, #.Lweights_at]!
  .else
    ldr r7, [r0, #.Lweights_at]
  .endif
  eor r2, r2, #0x80808080
  .if .Lnarrow
    and r3, r2, r12
    and r2, r12, r2, lsr #8
    ut_m3_dense_narrow r4, r8
    ut_m3_dense_narrow r5, r9
    ut_m3_dense_narrow r6, r10
    ut_m3_dense_narrow r7, r11
  .else
    ut_m3_dense_lanes r4, 0
    ut_m3_dense_lanes r5, 1
    ut_m3_dense_lanes r6, 2
    ut_m3_dense_lanes r7, 3
  .endif
.endm

// `bytes` of input. The last word overlaps the one before if they do not divide by 4.
.macro ut_m3_dense_words bytes
  ut_set .Lweights_at, 0
  ut_set .Lin_at, 0
  .rept (\bytes + 3) / 4
    .if .Lin_at + 4 >= \bytes
      ut_m3_dense_word (\bytes-4), 1
    .else
      ut_m3_dense_word .Lin_at, 0
    .endif
    ut_set .Lin_at, .Lin_at + 4
  .endr
  .if \bytes
    adds r1, #\bytes
  .endif
.endm

// With r1 at the end of the input, r2 the output, r3 its end, and lr the excess.
.macro ut_m3_dense_finish channel, sum
  ldr r4, [r0, #4]!
  .if .Loutliers
    cmp r4, #0
    bge 4f
3:
    asrs r5, r4, #10
    sbfx r6, r4, #0, #10
    ldrsb r5, [r1, r5]
    ldr r4, [r0, #4]!
    mla \sum, r5, r6, \sum
    cmp r4, #0
    blt 3b
4:
  .endif
  .if .Lshared_scales
    ldr r5, [sp, #.Lm3_dense_multiplier]
    ldr r6, [sp, #.Lm3_dense_extra]
  .else
    ldr r5, [r0, #4]
    ldr r6, [r0, #8]!
  .endif
  add \sum, r4
  sub \sum, \sum, lr
  ut_m3_scale \sum, r5, r6, r4, r7
  strb \sum, [r2], #1
  .if \channel == (.Lchannels - 1) % 4
    cmp r2, r3
    .if \channel < 3
      beq 5f
    .endif
  .endif
.endm

// void name(const uint32_t* weights, const int8_t* in, int8_t* out, uint32_t excess)
.macro ut_m3_dense name:req, depth:req, channels:req, narrow:req, weight_offset:req, outliers:req, \
    shared_scales:req, unroll:req, turns:req, code_bytes:req, is_signed:req, fitted:req, \
    direct:req, rounds_once:req, to_even:req, shift:req, zero_point:req, keeps_negatives:req, \
    amplifies:req, needs_temp:req, low:req, high:req
  ut_set .Ldepth, \depth
  ut_set .Lchannels, \channels
  ut_set .Lnarrow, \narrow
  ut_set .Lweight_offset, \weight_offset
  ut_set .Loutliers, \outliers
  ut_set .Lshared_scales, \shared_scales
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
  sub sp, #.Lm3_dense_frame
  str r1, [sp, #.Lm3_dense_in]
  str r3, [sp, #.Lm3_dense_excess]
  ut_add r4, r2, .Lchannels, r4
  str r4, [sp, #.Lm3_dense_out_end]
  ut_add r4, r1, (4*.Lunroll*.Lturns), r4
  str r4, [sp, #.Lm3_dense_loop_end]
  .if .Lshared_scales
    ldm r0!, {r4, r5}
    str r4, [sp, #.Lm3_dense_multiplier]
    str r5, [sp, #.Lm3_dense_extra]
  .endif
  subs r0, #4
  mov r12, #0x00ff00ff
1:
  str r2, [sp, #.Lm3_dense_out]
  .irp sum, r8, r9, r10, r11
    mov \sum, #0
  .endr
  ldr r1, [sp, #.Lm3_dense_in]
  .if .Lturns
2:
    ut_m3_dense_words (4*.Lunroll)
    ldr r2, [sp, #.Lm3_dense_loop_end]
    cmp r1, r2
    bne 2b
  .endif
  ut_set .Lremaining, .Ldepth - 4 * .Lunroll * .Lturns
  ut_m3_dense_words .Lremaining
  .if .Lnarrow == 0
    sub r8, r8, r10, lsl #16
    sub r9, r9, r11, lsl #16
  .endif
  ldr r2, [sp, #.Lm3_dense_out]
  ldr r3, [sp, #.Lm3_dense_out_end]
  ldr lr, [sp, #.Lm3_dense_excess]
  ut_m3_dense_finish 0, r8
  ut_m3_dense_finish 1, r9
  ut_m3_dense_finish 2, r10
  ut_m3_dense_finish 3, r11
  .if .Lchannels % 4
    b 1b
  .else
    bne 1b
  .endif
5:
  add sp, #.Lm3_dense_frame
  pop {r4-r11, pc}
  ut_end \name
.endm
