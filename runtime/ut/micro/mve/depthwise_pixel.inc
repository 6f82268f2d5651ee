// One output pixel of a depthwise convolution, a block of 16 channels at a time. Two taps of a
// block take 23 instructions. depthwise.hpp has the layout and the C++ twin.
//
// Helium widens either the even lanes of a vector (its "bottom") or the odd ones (its "top"). From
// bytes to words that happens twice, so each vector of sums holds every fourth channel. Narrowing
// them to bytes puts the channels back in order.
#include "common.inc"

// void name(const uint32_t* packed, const int8_t* const* taps, int8_t* out)
//
// `taps` has a pointer to the input pixel under each tap of the window.
.macro ut_mve_depthwise_pixel name:req, taps:req, channels:req, paired:req, unroll:req, turns:req, \
    UT_MVE_SCALING_PARAMETERS
  ut_set .Ltaps, \taps          // The number of taps.
  ut_set .Lchannels, \channels  // The number of channels.
  ut_set .Lpaired, \paired      // 1 if a step takes two taps, whose products' sum fits in 16 bits.
  ut_set .Lunroll, \unroll      // The steps in one turn of the loop.
  ut_set .Lturns, \turns        // Its turns, or 0 for no loop. The other steps follow it.
  ut_mve_declare_scaling UT_MVE_SCALING_ARGUMENTS
  ut_set .Lstep_taps, 1 + .Lpaired

  // Registers.
  ut_register packed, r0    // The next vector of the packed weights and scales.
  ut_register taps, r1
  ut_register out, r2
  ut_register address, r3   // The block's place in an input or the output. Otherwise spare.
  ut_register channel, r4   // The block's first channel.
  ut_register next_tap, r5  // A place in `taps`.
  ut_register zero_point, r6
  ut_register turns_left, lr
  ut_register sums_0, q0    // The sums of channels 0, 4, 8 and 12.
  ut_register sums_2, q1    // Those of channels 2, 6, 10 and 14, and so on.
  ut_register sums_1, q2
  ut_register sums_3, q3
  // During a step:
  ut_register even_products, q4  // The even channels' products, as halfwords.
  ut_register odd_products, q5
  ut_register inputs, q5         // The first tap's inputs, until their products replace them.
  ut_register weights, q6
  ut_register term, q6           // Products on their way into a sum.
  ut_register second_inputs, q7
  // While requantizing:
  ut_register codes, q0
  ut_register spare_vector, q4
  ut_register multipliers, q5
  ut_register shifts, q6

  ut_set .Lframe, 4  // The stack frame holds nothing, and only keeps the stack aligned.

  ut_begin \name
  ut_mve_enter .Lframe
  mov channel, #0
  ut_mve_constant zero_point, .Lzero_point
  .if .Lchannels < 16
    ut_mve_first_lanes 8, .Lchannels, address
  .endif
1:  // For each block.
  mov next_tap, taps
  .irp sums, sums_0, sums_2, sums_1, sums_3
    vldrw.u32 \sums, [packed], #16
  .endr
  .if .Lturns
    ut_mve_constant turns_left, .Lturns
2:
    .rept .Lunroll
      ut_mve_pixel_step .Lstep_taps
    .endr
    le turns_left, 2b
  .endif
  .rept .Ltaps / .Lstep_taps - .Lunroll * .Lturns
    ut_mve_pixel_step .Lstep_taps
  .endr
  .if .Ltaps % .Lstep_taps
    ut_mve_pixel_step 1
  .endif

  .irp sums, sums_0, sums_2, sums_1, sums_3
    vldrw.u32 multipliers, [packed], #16
    vldrw.u32 shifts, [packed], #16
    ut_mve_rescale \sums, multipliers, shifts, zero_point, spare_vector
  .endr
  // The even channels become halfwords in `sums_0`, and the odd ones in `sums_1`. Then both merge.
  vqmovnb.s32 sums_0, sums_0
  vqmovnt.s32 sums_0, sums_2
  vqmovnb.s32 sums_1, sums_1
  vqmovnt.s32 sums_1, sums_3
  vqmovnb.s16 codes, sums_0
  vqmovnt.s16 codes, sums_1
  ut_mve_clamp codes, spare_vector
  add address, out, channel
  .if .Lchannels < 16
    vpst
    vstrbt.8 codes, [address]
  .else
    vstrb.8 codes, [address]
  .endif
  ut_mve_next_block channel, 16, address, 1b
  ut_mve_leave .Lframe
  ut_end \name
.endm

// Adds the next `count` taps, 1 or 2, to the sums. Adding two taps' products as halfwords halves
// the work of widening them.
.macro ut_mve_pixel_step count:req
  ut_mve_pixel_load inputs
  vldrw.u32 weights, [packed], #16
  vmullb.s8 even_products, inputs, weights
  vmullt.s8 odd_products, inputs, weights
  .if \count == 2
    // No register is free for these products, so they replace the weights, which are loaded twice.
    ut_mve_pixel_load second_inputs
    vldrw.u32 weights, [packed]
    vmullb.s8 term, second_inputs, weights
    vadd.i16 even_products, even_products, term
    vldrw.u32 weights, [packed], #16
    vmullt.s8 term, second_inputs, weights
    vadd.i16 odd_products, odd_products, term
  .endif
  ut_mve_pixel_widen even_products, sums_0, sums_2
  ut_mve_pixel_widen odd_products, sums_1, sums_3
.endm

// Loads the block's channels of the next tap into `vector`.
.macro ut_mve_pixel_load vector:req
  ldr address, [next_tap], #4
  add address, channel
  .if .Lchannels < 16
    vpst
    vldrbt.8 \vector, [address]
  .else
    vldrb.8 \vector, [address]
  .endif
.endm

// Adds the even halfwords of `products` to the words of `bottom`, and the odd ones to `top`.
.macro ut_mve_pixel_widen products:req, bottom:req, top:req
  vmovlb.s16 term, \products
  vadd.i32 \bottom, \bottom, term
  vmovlt.s16 term, \products
  vadd.i32 \top, \top, term
.endm
