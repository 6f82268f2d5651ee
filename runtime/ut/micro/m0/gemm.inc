// A matrix product: 6 pixels x 1 channel, 15 cycles for 6 MACs.
// gemm.hpp has the layouts and the C++ twin.
//
//   r0  the channel's words        r2  from the tile to the weights      r4-r7   a step of the tile
//   r1  the tile                   r3  a weight                          r8-r11  sums
//   r12  where the loop ends
//
// The weights of a channel lie as far apart as the steps of the tile, so r1 walks both.
#include "scaling.inc"

.set .Lm0_gemm_step_bytes, 16

.set .Lm0_gemm_totals, 0
.set .Lm0_gemm_tile, 24
.set .Lm0_gemm_out, 28
.set .Lm0_gemm_out_end, 32
.set .Lm0_gemm_pixels, 36
.set .Lm0_gemm_frame, 44

.macro ut_m0_gemm_steps count, triples, first=0
  ut_set .Lfirst, \first
  .rept \count
    ldrsb r3, [r1, r2]
    .if \triples == 2
      ldm r1!, {r4-r7}
      muls r6, r3, r6
      muls r7, r3, r7
      ut_m0_sum r10, r6, .Lfirst
      ut_m0_sum r11, r7, .Lfirst
    .else
      ldm r1!, {r4, r5}
      adds r1, #8
    .endif
    muls r4, r3, r4
    muls r5, r3, r5
    ut_m0_sum r8, r4, .Lfirst
    ut_m0_sum r9, r5, .Lfirst
    ut_set .Lfirst, 0
  .endr
.endm

.macro ut_m0_gemm_loop unroll, triples
8:
  ut_m0_gemm_steps \unroll, \triples
  cmp r1, r12
  bne 8b
.endm

.macro ut_m0_gemm_start_channel
  ldr r1, [sp, #.Lm0_gemm_tile]
  ldm r0!, {r2}
  adds r2, r2, r0
  subs r2, r2, r1
.endm

// Sets the flags to "equal" after the last channel.
.macro ut_m0_gemm_end_channel
  adds r0, #8
  ldr r1, [sp, #.Lm0_gemm_out_end]
  ut_m0_advance .Lm0_gemm_out, 1, r2
  cmp r1, r2
.endm

// Takes two sums apart, and runs `use` on the sum of each pixel. r5 must survive `use`.
.macro ut_m0_gemm_split first, second, use, a, b, c
  mov r5, \first
  lsls r6, r5, #11
  asrs r6, r6, #11
  subs r5, r5, r6
  \use \b, r6
  lsrs r5, r5, #11
  mov r7, \second
  subs r6, r7, r5
  lsls r6, r6, #11
  asrs r6, r6, #11
  subs r5, r7, r6
  \use \c, r6
  asrs r5, r5, #10
  \use \a, r5
.endm

.macro ut_m0_gemm_finish pixel, sum
  adds r2, \sum, r3
  ut_m0_scale \pixel, lr, r4, r12
  ut_m0_store (\pixel*.Lstride)
.endm

.macro ut_m0_gemm_total pixel, sum
  ldr r7, [sp, #(.Lm0_gemm_totals + 4 * \pixel)]
  adds r7, r7, \sum
  str r7, [sp, #(.Lm0_gemm_totals + 4 * \pixel)]
.endm

// A full tile whose sums fit their fields: they go from the registers to the output.
.macro ut_m0_gemm_direct
1:
  ut_m0_gemm_start_channel
  .if .Ldirect_head < .Ldepth
    ut_m0_set r3, (.Ldepth*.Lm0_gemm_step_bytes)
    adds r3, r3, r1
    mov r12, r3
  .endif
  ut_m0_gemm_steps .Ldirect_head, 2, 1
  .if .Ldirect_head < .Ldepth
    ut_m0_gemm_loop .Ldirect_unroll, 2
  .endif
  ldm r0!, {r2-r5}
  mov lr, r3
  mov r12, r5
  movs r3, r2
  ldr r1, [sp, #.Lm0_gemm_out]
  ut_set .Lout_at, 0
  ut_m0_gemm_split r8, r9, ut_m0_gemm_finish, 0, 1, 2
  b 2f
  .irp pixel, 0, 1, 2
    ut_m0_scale_aside \pixel
  .endr
2:
  ut_m0_gemm_split r10, r11, ut_m0_gemm_finish, 3, 4, 5
  ut_m0_gemm_end_channel
  ut_m0_far_bne 1b
  ut_m0_leave .Lm0_gemm_frame
  .irp pixel, 3, 4, 5
    ut_m0_scale_aside \pixel
  .endr
.endm

// Any tile. The sums are taken apart and added to totals in the frame after .Lhead + .Lchunk
// steps, and then after every .Lchunk.
.macro ut_m0_gemm_chunked
1:
  ldr r3, [r0, #4]
  .irp pixel, 0, 1, 2, 3, 4, 5
    str r3, [sp, #(.Lm0_gemm_totals + 4 * \pixel)]
  .endr
  ut_m0_gemm_start_channel
  ut_m0_set r3, (.Ldepth*.Lm0_gemm_step_bytes)
  adds r3, r3, r1
  mov lr, r3
  .if .Lhead
    ut_m0_gemm_steps .Lhead, 2, 1
    b 3f
  .endif
2:
  movs r3, #0
  .irp sum, r8, r9, r10, r11
    mov \sum, r3
  .endr
3:
  ut_m0_set r3, (.Lchunk*.Lm0_gemm_step_bytes)
  adds r3, r3, r1
  mov r12, r3
  .if .Lhead + .Lchunk < .Ldepth
    cmp r3, lr
    bls 4f
    mov r12, lr
4:
  .endif
  ldr r3, [sp, #.Lm0_gemm_pixels]
  cmp r3, #3
  bhi 5f
  ut_m0_gemm_loop .Lunroll, 1
  b 6f
5:
  ut_m0_gemm_loop .Lunroll, 2
  ut_m0_gemm_split r10, r11, ut_m0_gemm_total, 3, 4, 5
6:
  ut_m0_gemm_split r8, r9, ut_m0_gemm_total, 0, 1, 2
  .if .Lhead + .Lchunk < .Ldepth
    cmp r1, lr
    ut_m0_far_bne 2b
  .endif

  ldm r0!, {r2-r5}
  mov r8, r5
  ldr r1, [sp, #.Lm0_gemm_out]
  add r5, sp, #.Lm0_gemm_totals
  ldr r2, [sp, #.Lm0_gemm_pixels]
  lsls r2, r2, #2
  adds r2, r2, r5
  mov r9, r2
7:
  ldm r5!, {r2}
  ut_m0_scale 0, r3, r4, r8
  strb r7, [r1]
  ut_m0_add r1, .Lstride, r6
  cmp r5, r9
  bne 7b
  ut_m0_gemm_end_channel
  ut_m0_far_bne 1b
  ut_m0_leave .Lm0_gemm_frame
  ut_m0_scale_aside 0
.endm

// void name(const uint32_t* channels, const int8_t* tile, int8_t* out, int pixels)
.macro ut_m0_gemm name:req, depth:req, channels:req, stride:req, direct_head:req, \
    direct_unroll:req, head:req, unroll:req, chunk:req, doubt_bits:req, rounds_once:req, \
    zero_point:req, low:req, high:req
  ut_set .Ldepth, \depth
  ut_set .Lchannels, \channels
  ut_set .Lstride, \stride
  ut_set .Ldirect_head, \direct_head
  ut_set .Ldirect_unroll, \direct_unroll
  ut_set .Lhead, \head
  ut_set .Lunroll, \unroll
  ut_set .Lchunk, \chunk
  ut_set .Ldoubt_bits, \doubt_bits
  ut_set .Lrounds_once, \rounds_once
  ut_set .Lzero_point, \zero_point
  ut_set .Llow, \low
  ut_set .Lhigh, \high

  ut_begin \name
  ut_m0_enter .Lm0_gemm_frame
  str r1, [sp, #.Lm0_gemm_tile]
  str r2, [sp, #.Lm0_gemm_out]
  ut_m0_add r2, .Lchannels, r4
  str r2, [sp, #.Lm0_gemm_out_end]
  .if .Ldirect_head
    cmp r3, #6
    ut_m0_far_bne 9f
    ut_m0_gemm_direct
9:
  .endif
  str r3, [sp, #.Lm0_gemm_pixels]
  ut_m0_gemm_chunked
  ut_end \name
.endm
