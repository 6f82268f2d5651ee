// A convolution's matrix product, for a pair of pixels and a quad of channels at a time. A step
// takes 16 elements of each pixel's patch, and its 128 MACs take 14 instructions. gemm.hpp has the
// layout and the C++ twin.
#include "common.inc"

// void name(const uint32_t* packed, const int8_t* tile, int8_t* out, int pixels)
.macro ut_mve_gemm name:req, depth:req, steps:req, channels:req, stride:req, patch_step:req, \
    unroll:req, turns:req, lone_pixel:req, UT_MVE_SCALING_PARAMETERS
  ut_set .Ldepth, \depth            // The elements of a patch. Only the C++ reads this.
  ut_set .Lsteps, \steps            // The steps in a patch: `depth` / 16, rounded up.
  ut_set .Lchannels, \channels      // The output channels that one call computes.
  ut_set .Lstride, \stride          // The bytes from one output pixel to the next.
  ut_set .Lpatch_step, \patch_step  // The bytes from one patch to the next in the tile.
  ut_set .Lunroll, \unroll          // The steps in one turn of the loop.
  ut_set .Lturns, \turns            // Its turns, or 0. The first and last step are outside it.
  ut_set .Llone_pixel, \lone_pixel  // 1 if `pixels` may be odd, which leaves half of the last pair.
  ut_mve_declare_scaling UT_MVE_SCALING_ARGUMENTS

  // Registers. The pixels of a pair are a and b.
  ut_register sum_a0, r0        // The sums of each pixel, by channel.
  ut_register sum_a1, r2
  ut_register sum_a2, r4
  ut_register sum_a3, r6
  ut_register sum_b0, r8
  ut_register sum_b1, r10
  ut_register sum_b2, r12
  ut_register sum_b3, lr
  ut_register packed, r1        // The next vector of the packed scales and weights.
  ut_register patch_a, r3       // The next step of each pixel's patch.
  ut_register patch_b, r5
  ut_register out, r7           // This quad's place in the next output pixel.
  ut_register zero_point, r9
  ut_register turns_left, r9    // The loop borrows this register.
  ut_register pixels_left, r11
  ut_register codes_a, q0       // A step of each patch, and at the end that pixel's results.
  ut_register codes_b, q1
  ut_register weights_even, q2  // A step of one channel's weights. The channels take these in turn.
  ut_register weights_odd, q3
  ut_register starts, q4        // The quad's scales.
  ut_register multipliers, q5
  ut_register shifts, q6
  // After the steps:
  ut_register spare_vector, q2
  // Between quads:
  ut_register channel, r0  // The quad's first channel.

  // The stack frame. One STM fills it, and one LDM reads the three arguments back.
  ut_set .Lslot_tile, 0
  ut_set .Lslot_out, 4
  ut_set .Lslot_pixels, 8
  ut_set .Lslot_channel, 12  // `channel`, while a sum has its register.
  ut_set .Lframe, 20

  ut_begin \name
  ut_mve_enter .Lframe
  mov r4, #0
  stm sp, {r1-r4}
  mov out, r2
  mov pixels_left, r3
  mov patch_a, r1
  mov packed, r0
  .if .Lchannels < 4
    ut_mve_first_lanes 32, .Lchannels, r0
  .endif
  ut_mve_constant zero_point, .Lzero_point
  b 2f
1:  // Every quad but the first goes back to the first pixel, and past the weights that are done.
  str channel, [sp, #.Lslot_channel]
  ldm sp, {patch_a, out, pixels_left}
  add out, channel
  ut_mve_move packed, (64*.Lsteps)
2:  // For each quad. They are the outer loop, so that their scales stay in registers.
  ut_mve_load_scales packed
  ut_add patch_b, patch_a, .Lpatch_step, patch_b
3:  // For each pair of pixels: the first step, the loop, and then the steps that remain.
  ut_set .Lsteps_left, .Lsteps - 1 - .Lunroll * .Lturns
  ut_set .Lis_last, ((.Lsteps == 1) & 1)  // To the assembler, true is -1.
  ut_mve_gemm_step is_first=1, is_last=.Lis_last
  .if .Lturns
    ut_mve_constant turns_left, .Lturns
4:
    .rept .Lunroll
      ut_mve_gemm_step is_first=0, is_last=0
    .endr
    subs turns_left, #1
    bne 4b
    ut_mve_constant zero_point, .Lzero_point
  .endif
  .rept .Lsteps_left
    ut_set .Lsteps_left, .Lsteps_left - 1
    ut_set .Lis_last, ((.Lsteps_left == 0) & 1)
    ut_mve_gemm_step is_first=0, is_last=.Lis_last
  .endr

  ut_mve_quad_codes codes_a, sum_a0, sum_a1, sum_a2, sum_a3, zero_point, spare_vector
  // Both branches below read these flags. A negative count means that there is no pixel b.
  subs pixels_left, #2
  ut_mve_store_quad codes_a, out, .Lstride
  .if .Llone_pixel
    bmi 5f
  .endif
  ut_mve_quad_codes codes_b, sum_b0, sum_b1, sum_b2, sum_b3, zero_point, spare_vector
  ut_mve_store_quad codes_b, out, .Lstride
  bne 3b
5:
  ldr channel, [sp, #.Lslot_channel]
  ut_mve_next_block channel, 4, r2, 1b
  ut_mve_leave .Lframe
  ut_end \name
.endm

// Adds 16 elements of both patches to the eight sums. The loads go between the multiplies, which
// lets the core overlap them.
//
// The first step starts the sums. The last one moves on to the next two patches, and back to the
// quad's first weights. What it reads past the end of a patch meets weights of 0.
.macro ut_mve_gemm_step is_first:req, is_last:req
  ut_set .Lpatch_move, 16 + \is_last * (2 * .Lpatch_step - 16 * .Lsteps)
  ut_set .Lweights_move, 16 - \is_last * 64 * .Lsteps
  ut_mve_access vldrb.8, codes_a, patch_a, .Lpatch_move
  vldrw.u32 weights_even, [packed], #16
  ut_mve_dot \is_first, sum_a0, codes_a, weights_even
  ut_mve_access vldrb.8, codes_b, patch_b, .Lpatch_move
  ut_mve_dot \is_first, sum_b0, codes_b, weights_even
  vldrw.u32 weights_odd, [packed], #16
  ut_mve_dot \is_first, sum_a1, codes_a, weights_odd
  vldrw.u32 weights_even, [packed], #16
  ut_mve_dot \is_first, sum_b1, codes_b, weights_odd
  ut_mve_dot \is_first, sum_a2, codes_a, weights_even
  ut_mve_access vldrw.u32, weights_odd, packed, .Lweights_move, reach=508
  ut_mve_dot \is_first, sum_b2, codes_b, weights_even
  ut_mve_dot \is_first, sum_a3, codes_a, weights_odd
  ut_mve_dot \is_first, sum_b3, codes_b, weights_odd
.endm
