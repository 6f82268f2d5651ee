// Convolution's matrix product: 2 pixels x 4 channels, 14 instructions for 16 MACs.
// gemm.hpp has the layouts and the C++ twin.
//
//   r0  weights, at the last word read      r2, r3   a step of each pixel
//   r1  tile, likewise; later the output    r4, r5   a step of the weights
//   r6-r9  sums of the first pixel          r10-r12, lr  sums of the second
//
// A quad runs .Lhead steps, then a loop of .Lunroll steps for the rest. A lone last pixel, which
// only a layer with .Llone_pixel can have, has its own shorter code.
#include "scaling.inc"

.set .Lgemm_out, 0
.set .Lgemm_tile, 4
.set .Lgemm_tile_end, 8
.set .Lgemm_last_quad, 12
.set .Lgemm_weights, 16
.set .Lgemm_weights_end, 20
.set .Lgemm_pixels, 24
.set .Lgemm_shares, 28

// Adds one word of weights to one channel of each pixel. Both start from the second's sum.
.macro ut_gemm_mac pixels, first, word, sum, other
  .if \pixels == 1
    smlad \sum, r2, \word, \sum
  .elseif \first
    smlad \sum, r2, \word, \other
    smlad \other, r3, \word, \other
  .else
    smlad \sum, r2, \word, \sum
    smlad \other, r3, \word, \other
  .endif
.endm

.macro ut_gemm_load register, pointer, at, advance
  ut_set \at, \at + 4
  .if \advance
    ldr \register, [\pointer, #\at]!
    ut_set \at, 0
  .else
    ldr \register, [\pointer, #\at]
  .endif
.endm

.macro ut_gemm_step pixels, first, advance
  ut_set .Ltile_at, .Ltile_at + .Lstep_bytes - 4
  .if \pixels == 2
    ldr r3, [r1, #(.Ltile_at + 4 + .Lpixel_bytes)]
  .endif
  ut_gemm_load r4, r0, .Lweights_at, (\advance&&.Lweight_bits==4)
  ut_gemm_load r2, r1, .Ltile_at, \advance
  .if .Lweight_bits == 4
    uxtb16 r5, r4
    uxtb16 r4, r4, ror #8
    ut_gemm_mac \pixels, \first, r5, r7, r11
    and r5, r5, #0x000f000f
    ut_gemm_mac \pixels, \first, r4, r9, lr
    and r4, r4, #0x000f000f
    ut_gemm_mac \pixels, \first, r5, r6, r10
    ut_gemm_mac \pixels, \first, r4, r8, r12
  .elseif .Lpaired
    ut_gemm_load r5, r0, .Lweights_at, \advance
    ut_gemm_mac \pixels, \first, r4, r7, r11
    sxtb16 r4, r4
    ut_gemm_mac \pixels, \first, r5, r9, lr
    sxtb16 r5, r5
    ut_gemm_mac \pixels, \first, r4, r6, r10
    ut_gemm_mac \pixels, \first, r5, r8, r12
  .else
    sxtb16 r5, r4
    sxtb16 r4, r4, ror #8
    ut_gemm_mac \pixels, \first, r5, r6, r10
    ut_gemm_mac \pixels, \first, r4, r7, r11
    ut_gemm_load r4, r0, .Lweights_at, \advance
    sxtb16 r5, r4
    sxtb16 r4, r4, ror #8
    ut_gemm_mac \pixels, \first, r5, r8, r12
    ut_gemm_mac \pixels, \first, r4, r9, lr
  .endif
.endm

// The same for a core that issues two instructions at once. Loads go between the multiplies,
// where they are free, and each step but the last loads for the next.
.macro ut_gemm_dual_issue_step first, leads, trails, advance
  ut_set .Ltile_at, .Ltile_at + .Lstep_bytes
  .if \leads
    ldr r4, [r0, #(.Lweights_at + 4)]
    ldr r2, [r1, #.Ltile_at]
    ldr r3, [r1, #(.Ltile_at + .Lpixel_bytes)]
  .endif
  ut_set .Lweights_at, .Lweights_at + 4
  .if \first
    smlad r7, r2, r4, r11
  .else
    smlad r7, r2, r4, r7
  .endif
  ut_gemm_load r5, r0, .Lweights_at, \advance
  smlad r11, r3, r4, r11
  sxtb16 r4, r4
  ut_gemm_mac 2, \first, r5, r9, lr
  sxtb16 r5, r5
  ut_gemm_mac 2, \first, r4, r6, r10
  .if \trails
    ut_gemm_mac 2, \first, r5, r8, r12
    .if \advance
      add r1, r1, #.Ltile_at
      ut_set .Ltile_at, 0
    .endif
  .else
    ldr r4, [r0, #(.Lweights_at + 4)]
    .if \first
      smlad r8, r2, r5, r12
    .else
      smlad r8, r2, r5, r8
    .endif
    ldr r2, [r1, #(.Ltile_at + .Lstep_bytes)]
    smlad r12, r3, r5, r12
    ldr r3, [r1, #(.Ltile_at + .Lstep_bytes + .Lpixel_bytes)]
  .endif
.endm

.macro ut_gemm_steps pixels, count, opens, advances
  ut_set .Lstep, 0
  .rept \count
    ut_set .Lfirst, (\opens && .Lstep == 0)
    ut_set .Lstep, .Lstep + 1
    ut_set .Ladvance, (\advances && .Lstep == \count)
    .if .Ldual_issue && .Lpaired && .Lweight_bits == 8 && \pixels == 2
      ut_gemm_dual_issue_step .Lfirst, (.Lstep==1), (.Lstep==\count), .Ladvance
    .else
      ut_gemm_step \pixels, .Lfirst, .Ladvance
    .endif
  .endr
.endm

.macro ut_gemm_store pixels, channel, sum, other, multiplier, extra, temp, shift
  .if \channel < .Lchannels
    ut_amplify \sum, \extra, \temp
    ut_scale \sum, \multiplier, \extra, \temp, \shift
    ut_store \sum, r1, (\channel*.Lcode_bytes)
    .if \pixels == 2
      ut_amplify \other, \extra, \temp
      ut_scale \other, \multiplier, \extra, \temp, \shift
      ut_store \other, r1, ((.Lstride+\channel)*.Lcode_bytes)
    .endif
  .endif
.endm

// Two channels. All four words load together unless the scaling needs a spare register.
.macro ut_gemm_finish pixels, channel, even, odd, other_even, other_odd
  ut_gemm_load r2, r0, .Lweights_at, 0
  ut_gemm_load r3, r0, .Lweights_at, 0
  .if .Lneeds_temp == 0
    ut_gemm_load r4, r0, .Lweights_at, 0
    ut_gemm_load r5, r0, .Lweights_at, \channel
  .endif
  ut_unpair \odd, \even
  .if \pixels == 2
    ut_unpair \other_odd, \other_even
  .endif
  ut_gemm_store \pixels, \channel, \even, \other_even, r2, r3, r4, .Lshift
  .if .Lneeds_temp
    ut_gemm_load r4, r0, .Lweights_at, 0
    ut_gemm_load r5, r0, .Lweights_at, \channel
  .endif
  ut_gemm_store \pixels, (\channel+1), \odd, \other_odd, r4, r5, r2, .Lodd_shift
.endm

.macro ut_gemm_sum_steps pixels, count
  ut_set .Ltile_at, 0
  .rept \count
    ut_set .Ltile_at, .Ltile_at + .Lstep_bytes
    ldr r6, [r10, #.Ltile_at]
    .if \pixels == 2
      ldr r7, [r10, #(.Ltile_at + .Lpixel_bytes)]
      smlad r5, r7, r8, r5
    .endif
    smlad r4, r6, r8, r4
  .endr
.endm

// What .Lweight_offset adds to every sum of each pixel at r1, onto the stack.
.macro ut_gemm_find_shares pixels
  mov r10, r1
  movs r4, #0
  movs r5, #0
  movw r8, #(.Lweight_offset & 0xffff)
  movt r8, #(.Lweight_offset & 0xffff)
  .if .Lsteps >= 8
    movw r9, #(.Lsteps / 8)
6:
    ut_gemm_sum_steps \pixels, 8
    add r10, r10, #.Ltile_at
    subs r9, r9, #1
    bne 6b
  .endif
  ut_gemm_sum_steps \pixels, (.Lsteps%8)
  str r4, [sp, #.Lgemm_shares]
  str r5, [sp, #(.Lgemm_shares + 4)]
.endm

// Both pixels start from the second's sums, plus their own shares in r2-r5.
.macro ut_gemm_start pixels, even, odd, other_even, other_odd
  .if \pixels == 2
    add \even, \other_even, r2
    add \odd, \other_odd, r4
    add \other_even, \other_even, r3
    add \other_odd, \other_odd, r5
  .else
    add \even, \even, r2
    add \odd, \odd, r4
  .endif
.endm

.macro ut_gemm_add_shares pixels
  ldr r2, [sp, #.Lgemm_shares]
  ldr r3, [sp, #(.Lgemm_shares + 4)]
  ut_odd_share r4, r2, .Lpaired
  ut_odd_share r5, r3, .Lpaired
  ut_gemm_start \pixels, r6, r7, r10, r11
  ut_gemm_start \pixels, r8, r9, r12, lr
.endm

// Every quad for the pixels at r1, into r2. Leaves r1 just past the last quad's outputs.
.macro ut_gemm_pixels pixels, head, unroll
  str r1, [sp, #.Lgemm_tile]
  str r2, [sp, #.Lgemm_out]
  .if \head < .Lsteps
    ut_add r4, r1, (.Lstep_bytes*.Lsteps), r4
    str r4, [sp, #.Lgemm_tile_end]
  .endif
  .if .Lchannels > 4 && (.Lchannels % 4) != 0
    ut_add r4, r2, ((.Lchannels-4)*.Lcode_bytes), r4
    str r4, [sp, #.Lgemm_last_quad]
  .endif
  .if .Lweight_offset
    ut_gemm_find_shares \pixels
  .endif
2:
  ut_set .Lweights_at, 0
  ut_set .Ltile_at, 0
  ldr r1, [sp, #.Lgemm_tile]
  .if \pixels == 2
    .irp sum, r10, r11, r12, lr
      ut_gemm_load \sum, r0, .Lweights_at, 0
    .endr
  .else
    .irp sum, r6, r7, r8, r9
      ut_gemm_load \sum, r0, .Lweights_at, 0
    .endr
  .endif
  .if .Lweight_offset
    ut_gemm_add_shares \pixels
  .endif
  ut_gemm_steps \pixels, \head, (.Lweight_offset==0), (\head<.Lsteps)
  .if \head < .Lsteps
3:
    ut_gemm_steps \pixels, \unroll, 0, 1
    ldr r2, [sp, #.Lgemm_tile_end]
    cmp r1, r2
    bne 3b
  .endif
  ldr r1, [sp, #.Lgemm_out]
  ut_gemm_finish \pixels, 0, r6, r7, r10, r11
  ldr r6, [sp, #.Lgemm_weights_end]
  ut_gemm_finish \pixels, 2, r8, r9, r12, lr
  ut_next_quad r1, .Lgemm_last_quad, r2
  .if .Lchannels > 4
    str r1, [sp, #.Lgemm_out]
    cmp r0, r6
    bne 2b
  .endif
.endm

// void name(const uint32_t* weights, const int8_t* tile, void* out, int pixels)
.macro ut_dsp_gemm name:req, steps:req, step_bytes:req, pixel_bytes:req, pair_bytes:req, \
    channels:req, stride:req, weight_bits:req, weight_offset:req, paired:req, dual_issue:req, \
    head:req, unroll:req, lone_pixel:req, lone_head:req, lone_unroll:req, odd_shift:req, \
    code_bytes:req, is_signed:req, fitted:req, direct:req, rounds_once:req, to_even:req, \
    shift:req, zero_point:req, keeps_negatives:req, amplifies:req, needs_temp:req, low:req, \
    high:req
  ut_set .Lsteps, \steps
  ut_set .Lstep_bytes, \step_bytes
  ut_set .Lpixel_bytes, \pixel_bytes
  ut_set .Lpair_bytes, \pair_bytes
  ut_set .Lchannels, \channels
  ut_set .Lstride, \stride
  ut_set .Lweight_bits, \weight_bits
  ut_set .Lweight_offset, \weight_offset
  ut_set .Lpaired, \paired
  ut_set .Ldual_issue, \dual_issue
  ut_set .Lhead, \head
  ut_set .Lunroll, \unroll
  ut_set .Llone_pixel, \lone_pixel
  ut_set .Llone_head, \lone_head
  ut_set .Llone_unroll, \lone_unroll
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
  ut_set .Lgemm_frame, .Lgemm_shares
  .if .Lweight_offset
    ut_set .Lgemm_frame, .Lgemm_shares + 8
  .endif
  push {r4-r11, lr}
  sub sp, #.Lgemm_frame
  subs r0, #4
  subs r1, #.Lstep_bytes
  str r0, [sp, #.Lgemm_weights]
  ut_add r4, r0, (((.Lchannels+3)/4)*(48+.Lweight_bits*.Lsteps)), r4
  str r4, [sp, #.Lgemm_weights_end]
  subs r3, #2
  .if .Llone_pixel
    blt 4f
  .endif
1:
  str r3, [sp, #.Lgemm_pixels]
  ut_gemm_pixels 2, .Lhead, .Lunroll
  .if .Lchannels <= 4
    ut_set .Lwritten, 4
  .elseif .Lchannels % 4
    ut_set .Lwritten, .Lchannels - 4
  .else
    ut_set .Lwritten, .Lchannels
  .endif
  ut_add r2, r1, ((2*.Lstride-.Lwritten)*.Lcode_bytes), r2
  ldr r1, [sp, #.Lgemm_tile]
  ldr r0, [sp, #.Lgemm_weights]
  ldr r3, [sp, #.Lgemm_pixels]
  ut_add r1, r1, .Lpair_bytes, r4
  subs r3, #2
  bge 1b
  .if .Llone_pixel
    adds r3, #2
    beq 5f
4:
    ut_gemm_pixels 1, .Llone_head, .Llone_unroll
5:
  .endif
  add sp, #.Lgemm_frame
  pop {r4-r11, pc}
  ut_end \name
.endm
