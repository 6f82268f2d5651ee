// Convolution's matrix product: 3 pixels x 2 channels, with two MACs in each MUL.
// gemm.hpp has the method, the layouts and the C++ twin.
//
//   r0  weights, at the last word read      r2-r4   a step of each pixel
//   r1  tile                                r5, r6  a step of each channel;  r7  spare
//   r8-r10  sums of the first channel       r11, r12, lr  sums of the second
//
// A pair of channels runs .Lhead steps, then a loop of .Lunroll steps for the rest. Pixels left
// over go through shorter code, .Ltail at a time. It is 0 for a layer that cannot have any.
#include "scaling.inc"

.set .Lm3_gemm_out, 0
.set .Lm3_gemm_out_end, 4
.set .Lm3_gemm_tile, 8
.set .Lm3_gemm_tile_end, 12
.set .Lm3_gemm_weights, 16
.set .Lm3_gemm_pixels, 20
.set .Lm3_gemm_frame, 28

.macro ut_m3_gemm_load register, advance
  ut_set .Lweights_at, .Lweights_at + 4
  .if \advance
    ldr \register, [r0, #.Lweights_at]!
    ut_set .Lweights_at, 0
  .else
    ldr \register, [r0, #.Lweights_at]
  .endif
.endm

// In the first step, every pixel starts from the sums in r8 and r11.
.macro ut_m3_gemm_mac first, input, even, odd
  mul r7, \input, r5
  muls \input, r6, \input
  .if \first
    add \even, r8, r7, asr #16
    add \odd, r11, \input, asr #16
  .else
    add \even, \even, r7, asr #16
    add \odd, \odd, \input, asr #16
  .endif
.endm

.macro ut_m3_gemm_step pixels, first, advance
  ldr r2, [r1, #.Ltile_at]
  .if \pixels > 1
    ldr r3, [r1, #(.Ltile_at + .Lpixel_bytes)]
  .endif
  .if \pixels > 2
    ldr r4, [r1, #(.Ltile_at + 2 * .Lpixel_bytes)]
  .endif
  ut_set .Ltile_at, .Ltile_at + .Lstep_bytes
  .if .Lwide
    ut_m3_gemm_load r5, 0
    ut_m3_gemm_load r6, \advance
  .else
    ut_m3_gemm_load r6, \advance
    and r5, r6, #0x00ff00ff
    subs r6, r6, r5
    sub r5, r5, #0x00800080
    asrs r6, r6, #8
    subs r6, #128
  .endif
  .if \pixels > 2
    ut_m3_gemm_mac \first, r4, r10, lr
  .endif
  .if \pixels > 1
    ut_m3_gemm_mac \first, r3, r9, r12
  .endif
  ut_m3_gemm_mac \first, r2, r8, r11
.endm

.macro ut_m3_gemm_steps pixels, count, opens
  ut_set .Lstep, 0
  ut_set .Ltile_at, 0
  .rept \count
    ut_set .Lfirst, (\opens && .Lstep == 0)
    ut_set .Lstep, .Lstep + 1
    ut_set .Ladvance, (.Lstep == \count)
    ut_m3_gemm_step \pixels, .Lfirst, .Ladvance
  .endr
  ut_add r1, r1, .Ltile_at, r7
.endm

// Adds a channel's outliers, with r1 past the first pixel's last step. Leaves the word after them in r5.
.macro ut_m3_gemm_outliers pixels, first, second, third
  ut_m3_gemm_load r5, .Loutliers
  .if .Loutliers
    cmp r5, #0
    bge 7f
6:
    add r7, r1, r5, asr #8
    sxtb r6, r5
    ldrh r2, [r7]
    .if \pixels > 1
      ldrh r3, [r7, #.Lpixel_bytes]
    .endif
    .if \pixels > 2
      ldrh r4, [r7, #(2 * .Lpixel_bytes)]
    .endif
    ldr r5, [r0, #4]!
    mla \first, r2, r6, \first
    .if \pixels > 1
      mla \second, r3, r6, \second
    .endif
    .if \pixels > 2
      mla \third, r4, r6, \third
    .endif
    cmp r5, #0
    blt 6b
7:
  .endif
.endm

.macro ut_m3_gemm_store sum, offset
  .if .Lfitted
    ut_m3_scale \sum, r5, r6, r4, r7
  .else
    ut_m3_scale \sum, r6, r5, r4, r7
  .endif
  strb \sum, [r2, #\offset]
.endm

.macro ut_m3_gemm_finish pixels, channel, first, second, third
  ut_m3_gemm_outliers \pixels, \first, \second, \third
  ldr r2, [sp, #.Lm3_gemm_out]
  .if \channel || .Lchannels % 2
    ldr r3, [sp, #.Lm3_gemm_out_end]
  .endif
  ut_m3_gemm_load r6, \channel
  ut_m3_gemm_store \first, \channel
  .if \pixels > 1
    ut_m3_gemm_store \second, (.Lstride+\channel)
  .endif
  .if \pixels > 2
    ut_m3_gemm_store \third, (2*.Lstride+\channel)
  .endif
.endm

// Every channel for the pixels at r1, into r2. Leaves r1 and r2 at the pixels that follow.
.macro ut_m3_gemm_pixels pixels, head, unroll
  str r3, [sp, #.Lm3_gemm_pixels]
  str r1, [sp, #.Lm3_gemm_tile]
  .if \head < .Lsteps
    ut_add r4, r1, (.Lstep_bytes*.Lsteps), r4
    str r4, [sp, #.Lm3_gemm_tile_end]
  .endif
  ut_set .Lwritten, .Lchannels / 2 * 2
  ut_add r4, r2, .Lwritten, r4
  str r4, [sp, #.Lm3_gemm_out_end]
  ldr r0, [sp, #.Lm3_gemm_weights]
2:
  ut_set .Lweights_at, 0
  str r2, [sp, #.Lm3_gemm_out]
  ldr r1, [sp, #.Lm3_gemm_tile]
  ut_m3_gemm_load r8, 0
  ut_m3_gemm_load r11, 0
  ut_m3_gemm_steps \pixels, \head, 1
  .if \head < .Lsteps
3:
    ut_m3_gemm_steps \pixels, \unroll, 0
    ldr r2, [sp, #.Lm3_gemm_tile_end]
    cmp r1, r2
    bne 3b
  .endif
  ut_m3_gemm_finish \pixels, 0, r8, r9, r10
  .if .Lchannels % 2
    cmp r2, r3
    beq 8f
  .endif
  ut_m3_gemm_finish \pixels, 1, r11, r12, lr
  adds r2, #2
  .if .Lchannels % 2
    b 2b
  .else
    cmp r2, r3
    bne 2b
  .endif
8:
  ldr r1, [sp, #.Lm3_gemm_tile]
  ldr r3, [sp, #.Lm3_gemm_pixels]
  ut_add r2, r2, (\pixels*.Lstride-.Lwritten), r4
  ut_add r1, r1, (\pixels*.Lpixel_bytes), r4
.endm

// void name(const uint32_t* weights, const int8_t* tile, int8_t* out, int pixels)
.macro ut_m3_gemm name:req, steps:req, channels:req, stride:req, step_bytes:req, pixel_bytes:req, \
    wide:req, outliers:req, head:req, unroll:req, tail:req, tail_head:req, tail_unroll:req, \
    code_bytes:req, is_signed:req, fitted:req, direct:req, rounds_once:req, to_even:req, \
    shift:req, zero_point:req, keeps_negatives:req, amplifies:req, needs_temp:req, low:req, \
    high:req
  ut_set .Lsteps, \steps
  ut_set .Lchannels, \channels
  ut_set .Lstride, \stride
  ut_set .Lstep_bytes, \step_bytes
  ut_set .Lpixel_bytes, \pixel_bytes
  ut_set .Lwide, \wide
  ut_set .Loutliers, \outliers
  ut_set .Lhead, \head
  ut_set .Lunroll, \unroll
  ut_set .Ltail, \tail
  ut_set .Ltail_head, \tail_head
  ut_set .Ltail_unroll, \tail_unroll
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
  sub sp, #.Lm3_gemm_frame
  subs r0, #4
  str r0, [sp, #.Lm3_gemm_weights]
  subs r3, #3
  .if .Ltail
    blt 4f
  .endif
1:
  ut_m3_gemm_pixels 3, .Lhead, .Lunroll
  subs r3, #3
  bge 1b
  .if .Ltail
4:
    adds r3, #3
    beq 9f
5:
    ut_m3_gemm_pixels .Ltail, .Ltail_head, .Ltail_unroll
    subs r3, #.Ltail
    bne 5b
9:
  .endif
  add sp, #.Lm3_gemm_frame
  pop {r4-r11, pc}
  ut_end \name
.endm
