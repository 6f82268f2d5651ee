// Convolution's matrix product: 2 pixels x 4 channels, 14 instructions for 128 MACs.
// gemm.hpp has the layout and the C++ twin.
//
//   r0, r2, r4, r6     sums of the first pixel     r1      weights       r7   output
//   r8, r10, r12, lr   sums of the second          r3, r5  the patches   r11  pixels left
//   q0, q1  a step of each patch    q2, q3  weights    q4-q6  scales     r9   turns, or zero point
//
// Quads of channels are the outer loop, so that their scales stay in registers. A pair of pixels
// runs one step, a loop of .Lunroll steps, .Lturns times, and then the steps that remain. Loads
// go between multiplies, which lets the core overlap them.
#include "common.inc"

.set .Lmve_gemm_tile, 0
.set .Lmve_gemm_out, 4
.set .Lmve_gemm_pixels, 8
.set .Lmve_gemm_channel, 12
.set .Lmve_gemm_frame, 20

// The step that `closes` moves on to the next two patches, and back to the quad's first weights.
.macro ut_mve_gemm_step opens, closes
  ut_set .Lpatch_move, 16 + \closes * (2 * .Lpatch_step - 16 * .Lsteps)
  ut_set .Lweights_move, 16 - \closes * 64 * .Lsteps
  ut_mve_access vldrb.8, q0, r3, .Lpatch_move
  vldrw.u32 q2, [r1], #16
  ut_mve_dot \opens, r0, q0, q2
  ut_mve_access vldrb.8, q1, r5, .Lpatch_move
  ut_mve_dot \opens, r8, q1, q2
  vldrw.u32 q3, [r1], #16
  ut_mve_dot \opens, r2, q0, q3
  vldrw.u32 q2, [r1], #16
  ut_mve_dot \opens, r10, q1, q3
  ut_mve_dot \opens, r4, q0, q2
  ut_mve_access vldrw.u32, q3, r1, .Lweights_move, 508
  ut_mve_dot \opens, r12, q1, q2
  ut_mve_dot \opens, r6, q0, q3
  ut_mve_dot \opens, lr, q1, q3
.endm

// void name(const uint32_t* packed, const int8_t* tile, int8_t* out, int pixels)
.macro ut_mve_gemm name:req, depth:req, steps:req, channels:req, stride:req, patch_step:req, \
    unroll:req, turns:req, lone_pixel:req, amplifies:req, keeps_negatives:req, rounds_once:req, \
    to_even:req, zero_point:req, low:req, high:req
  ut_set .Ldepth, \depth
  ut_set .Lsteps, \steps
  ut_set .Lchannels, \channels
  ut_set .Lstride, \stride
  ut_set .Lpatch_step, \patch_step
  ut_set .Lunroll, \unroll
  ut_set .Lturns, \turns
  ut_set .Llone_pixel, \lone_pixel
  ut_set .Lamplifies, \amplifies
  ut_set .Lkeeps_negatives, \keeps_negatives
  ut_set .Lrounds_once, \rounds_once
  ut_set .Lto_even, \to_even
  ut_set .Lzero_point, \zero_point
  ut_set .Llow, \low
  ut_set .Lhigh, \high

  ut_mve_enter \name, .Lmve_gemm_frame
  mov r4, #0
  stm sp, {r1-r4}
  mov r7, r2
  mov r11, r3
  mov r3, r1
  mov r1, r0
  .if .Lchannels < 4
    ut_mve_first_lanes 32, .Lchannels, r0
  .endif
  ut_mve_constant r9, .Lzero_point
  b 2f
1:
  str r0, [sp, #.Lmve_gemm_channel]
  ldm sp, {r3, r7, r11}
  add r7, r0
  ut_mve_move r1, (64*.Lsteps)
2:
  ut_mve_load_scales r1
  ut_add r5, r3, .Lpatch_step, r5
3:
  ut_set .Lsteps_left, .Lsteps - 1 - .Lunroll * .Lturns
  ut_set .Lcloses, ((.Lsteps == 1) & 1)
  ut_mve_gemm_step 1, .Lcloses
  .if .Lturns
    ut_mve_constant r9, .Lturns
4:
    .rept .Lunroll
      ut_mve_gemm_step 0, 0
    .endr
    subs r9, #1
    bne 4b
    ut_mve_constant r9, .Lzero_point
  .endif
  .rept .Lsteps_left
    ut_set .Lsteps_left, .Lsteps_left - 1
    ut_set .Lcloses, ((.Lsteps_left == 0) & 1)
    ut_mve_gemm_step 0, .Lcloses
  .endr
  ut_mve_quad_codes q0, r0, r2, r4, r6, r9, q2
  subs r11, #2
  ut_mve_store_quad q0, r7, .Lstride
  .if .Llone_pixel
    bmi 5f
  .endif
  ut_mve_quad_codes q1, r8, r10, r12, lr, r9, q2
  ut_mve_store_quad q1, r7, .Lstride
  bne 3b
5:
  ldr r0, [sp, #.Lmve_gemm_channel]
  ut_mve_next_block r0, 4, r2, 1b
  ut_mve_leave \name, .Lmve_gemm_frame
.endm
