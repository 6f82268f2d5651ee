// A dense layer. Each pass over the input computes one or two quads of channels. A step takes 16
// inputs, and with two quads its 128 MACs take 17 instructions. gemm.hpp has the layout and the
// C++ twin.
#ifndef UT_MVE_DENSE_INC
#define UT_MVE_DENSE_INC

#include "common.inc"

// Declares the parameters and the registers of a pass, which matvec.inc also uses.
.macro ut_mve_declare_dense_pass depth:req, steps:req, channels:req, quads:req, unroll:req, \
    turns:req
  ut_set .Ldepth, \depth        // The number of inputs.
  ut_set .Lsteps, \steps        // The steps in a pass: `depth` / 16, rounded up.
  ut_set .Lchannels, \channels  // The number of outputs.
  ut_set .Lquads, \quads        // The quads in a pass, 1 or 2.
  ut_set .Lunroll, \unroll      // The steps in one turn of the loop.
  ut_set .Lturns, \turns        // Its turns, or 0 for no loop. The first and last step are outside.

  ut_register sum_0, r0         // The sums of the first quad.
  ut_register sum_1, r2
  ut_register sum_2, r4
  ut_register sum_3, r6
  ut_register sum_4, r8         // The sums of the second quad, if there is one.
  ut_register sum_5, r10
  ut_register sum_6, r12
  ut_register sum_7, lr
  ut_register packed, r1        // The next vector of the packed weights and scales.
  ut_register in, r3            // The next step of the input.
  ut_register turns_left, r9
  ut_register spare, r9         // Outside the loop.
  ut_register inputs, q0        // A step of the input.
  ut_register weights_even, q1  // A step of one channel's weights. The channels take these in turn.
  ut_register weights_odd, q2
.endm

// void name(const uint32_t* packed, const int8_t* in, int8_t* out)
.macro ut_mve_dense name:req, depth:req, steps:req, channels:req, quads:req, shared_scales:req, \
    unroll:req, turns:req, UT_MVE_SCALING_PARAMETERS
  ut_set .Lshared_scales, \shared_scales  // 1 if all channels have one multiplier and one shift.
  ut_mve_declare_dense_pass \depth, \steps, \channels, \quads, \unroll, \turns
  ut_mve_declare_scaling UT_MVE_SCALING_ARGUMENTS

  // Registers, beside those of a pass.
  ut_register zero_point, r5
  ut_register out, r7           // Where the next quad goes.
  ut_register passes_left, r11
  ut_register codes, q0         // After a pass, a quad's results.
  ut_register spare_vector, q1  // After a pass.
  ut_register starts, q4        // A quad's scales.
  ut_register multipliers, q5
  ut_register shifts, q6

  // The stack frame.
  ut_set .Lslot_last_quad, 0  // Where the last quad goes, if it overlaps the one before.
  ut_set .Lframe, 4

  ut_begin \name
  ut_mve_enter .Lframe
  mov out, r2
  mov in, r1
  mov packed, r0
  .if .Lchannels > 4 && (.Lchannels % 4) != 0
    ut_add r0, out, (.Lchannels-4), r0
    str r0, [sp, #.Lslot_last_quad]
  .endif
  ut_mve_dense_mask_last_step
  .if .Lshared_scales
    vldrw.u32 multipliers, [packed], #16
    vldrw.u32 shifts, [packed], #16
  .endif
  ut_mve_constant zero_point, .Lzero_point
  ut_mve_constant passes_left, ((.Lchannels+3)/4/.Lquads)
1:
  ut_mve_dense_pass
  ut_mve_dense_finish sum_0, sum_1, sum_2, sum_3
  .if .Lquads == 2
    ut_mve_dense_finish sum_4, sum_5, sum_6, sum_7
  .endif
  subs passes_left, #1
  bne 1b
  ut_mve_leave .Lframe
  ut_end \name
.endm

// If the last step is short, sets the predicate to its inputs, so that no load passes their end.
.macro ut_mve_dense_mask_last_step
  .if .Ldepth % 16
    ut_mve_first_lanes 8, (.Ldepth%16), spare
  .endif
.endm

// Computes the sums of one pass: the first step, the loop, and then the steps that remain.
.macro ut_mve_dense_pass
  ut_set .Lsteps_left, .Lsteps - 1 - .Lunroll * .Lturns
  ut_set .Lis_last, ((.Lsteps == 1) & 1)  // To the assembler, true is -1.
  ut_mve_dense_step is_first=1, is_last=.Lis_last
  .if .Lturns
    ut_mve_constant turns_left, .Lturns
2:
    .rept .Lunroll
      ut_mve_dense_step is_first=0, is_last=0
    .endr
    subs turns_left, #1
    bne 2b
  .endif
  .rept .Lsteps_left
    ut_set .Lsteps_left, .Lsteps_left - 1
    ut_set .Lis_last, ((.Lsteps_left == 0) & 1)
    ut_mve_dense_step is_first=0, is_last=.Lis_last
  .endr
.endm

// Adds 16 inputs to every sum. The first step starts the sums. The last one reads only the inputs
// that are left, and moves `in` back to the start for the next pass.
.macro ut_mve_dense_step is_first:req, is_last:req
  ut_set .Lin_move, 16 - \is_last * 16 * .Lsteps
  .if \is_last && (.Ldepth % 16) != 0
    .if .Lchannels < 4
      // Such a layer's store needs the predicate too, so each sets it where it is used.
      ut_mve_dense_mask_last_step
    .endif
    vpst
    ut_mve_access vldrbt.8, inputs, in, .Lin_move
  .else
    ut_mve_access vldrb.8, inputs, in, .Lin_move
  .endif
  ut_mve_dense_quad \is_first, sum_0, sum_1, sum_2, sum_3
  .if .Lquads == 2
    ut_mve_dense_quad \is_first, sum_4, sum_5, sum_6, sum_7
  .endif
.endm

// Adds `inputs` times the next four vectors of weights to the sums `a` to `d`.
.macro ut_mve_dense_quad is_first:req, a:req, b:req, c:req, d:req
  vldrw.u32 weights_even, [packed], #16
  ut_mve_dot \is_first, \a, inputs, weights_even
  vldrw.u32 weights_odd, [packed], #16
  ut_mve_dot \is_first, \b, inputs, weights_odd
  vldrw.u32 weights_even, [packed], #16
  ut_mve_dot \is_first, \c, inputs, weights_even
  vldrw.u32 weights_odd, [packed], #16
  ut_mve_dot \is_first, \d, inputs, weights_odd
.endm

// Requantizes and stores the quad whose sums are `a` to `d`.
.macro ut_mve_dense_finish a:req, b:req, c:req, d:req
  .if .Lshared_scales
    vldrw.u32 starts, [packed], #16
  .else
    ut_mve_load_scales packed
  .endif
  ut_mve_quad_codes codes, \a, \b, \c, \d, zero_point, spare_vector
  .if .Lchannels < 4
    ut_mve_first_lanes 32, .Lchannels, spare
  .elseif .Lchannels % 4
    // The last quad holds the last four channels, so it moves back to end with the output.
    ldr spare, [sp, #.Lslot_last_quad]
    cmp out, spare
    it hi
    movhi out, spare
  .endif
  ut_mve_store_quad codes, out, 4
.endm

#endif
