// One output pixel of a depthwise convolution with any window, 4 channels at a time.
// depthwise.hpp has the layout and the C++ twin.
#include "scaling.inc"

// void name(const uint32_t* weights, const int8_t* const* taps, int8_t* out)
.macro ut_armv7m_depthwise_pixel name:req, taps:req, channels:req, unroll:req, turns:req, \
    UT_DSP_SCALING_PARAMETERS
  ut_set .Ltaps, \taps          // The input pixels in the window.
  ut_set .Lchannels, \channels  // The codes in a pixel, at least 4.
  ut_set .Lunroll, \unroll      // The taps in one turn of the loop.
  ut_set .Lturns, \turns        // The turns, or 0. The taps that remain follow the loop.
  ut_dsp_declare_scaling UT_DSP_SCALING_ARGUMENTS

  // The registers while summing.
  ut_register weights, r0
  ut_register taps, r1      // The next of the pointers to the window's pixels.
  ut_register pixel, r2     // The quad's codes in one of those.
  ut_register weight_0, r3  // A tap's weights for channels 0 to 3 of the quad.
  ut_register weight_1, r4
  ut_register weight_2, r5
  ut_register weight_3, r3  // It is loaded once weight_0 has been used.
  ut_register code_0, r6    // Its input codes.
  ut_register code_1, r7
  ut_register code_2, lr
  ut_register code_3, r2    // It is loaded last, over `pixel`.
  ut_register sum_0, r8
  ut_register sum_1, r9
  ut_register sum_2, r10
  ut_register sum_3, r11
  ut_register channel, r12  // The quad's first channel.

  // On entry, while scaling, and at the ends of the loops.
  ut_register out, r2
  ut_register even_multiplier, r3
  ut_register even_extra, r4
  ut_register odd_multiplier, r5
  ut_register odd_extra, r6
  ut_register product_low, r7
  ut_register product_high, lr
  ut_register limit, r2
  ut_register temp, r4

  // The stack frame.
  ut_set .Lslot_out, 0           // The output pixel.
  ut_set .Lslot_taps, 4          // `taps` at the first tap.
  ut_set .Lslot_taps_end, 8      // `taps` after the last turn.
  ut_set .Lslot_last_quad, 12    // `channel` for the last quad, if that overlaps the one before.
  ut_set .Lslot_weights_end, 16  // `weights` after the last quad.
  ut_set .Lframe, 20

  ut_begin \name
  push {r4-r11, lr}
  sub sp, #.Lframe
  str out, [sp, #.Lslot_out]
  // A quad has 12 words besides its taps: 4 starting sums, 4 multipliers and 4 extras.
  ut_add temp, weights, ((.Lchannels + 3) / 4 * (48 + 4 * .Ltaps)), temp
  str temp, [sp, #.Lslot_weights_end]
  mov channel, #0
  .if .Lturns
    str taps, [sp, #.Lslot_taps]
    ut_add temp, taps, (4 * .Lunroll * .Lturns), temp
    str temp, [sp, #.Lslot_taps_end]
  .endif
  .if .Lchannels % 4
    ut_add temp, channel, (.Lchannels - 4), temp
    str temp, [sp, #.Lslot_last_quad]
  .endif
1:  // For each quad.
  ldm weights!, {sum_0-sum_3}
  .if .Lturns
    ldr taps, [sp, #.Lslot_taps]
2:  // For each turn.
    ut_armv7m_pixel_taps .Lunroll
    ldr limit, [sp, #.Lslot_taps_end]
    adds taps, #(4 * .Lunroll)
    cmp taps, limit
    bne 2b
  .endif
  ut_armv7m_pixel_taps (.Ltaps - .Lunroll * .Lturns)
  ldr out, [sp, #.Lslot_out]
  add out, channel
  ut_armv7m_pixel_finish 0, sum_0, sum_1
  ut_armv7m_pixel_finish 2, sum_2, sum_3
  ut_next_quad channel, .Lslot_last_quad, limit
  ldr limit, [sp, #.Lslot_weights_end]
  cmp weights, limit
  bne 1b
  add sp, #.Lframe
  pop {r4-r11, pc}
  ut_end \name
.endm

// Sums `count` taps, and advances `weights` but not `taps`. A tap takes 4 bytes of each, so one
// offset serves both.
.macro ut_armv7m_pixel_taps count:req
  ut_set .Ltap_at, 0
  .rept \count
    ldr pixel, [taps, #.Ltap_at]
    ldrsb weight_0, [weights, #.Ltap_at]
    ldrsb weight_1, [weights, #(.Ltap_at + 1)]
    ldrsb weight_2, [weights, #(.Ltap_at + 2)]
    add pixel, channel
    ldrsb code_0, [pixel]
    ldrsb code_1, [pixel, #1]
    ldrsb code_2, [pixel, #2]
    ldrsb code_3, [pixel, #3]
    mla sum_0, code_0, weight_0, sum_0
    ldrsb weight_3, [weights, #(.Ltap_at + 3)]
    mla sum_1, code_1, weight_1, sum_1
    mla sum_2, code_2, weight_2, sum_2
    mla sum_3, code_3, weight_3, sum_3
    ut_set .Ltap_at, .Ltap_at + 4
  .endr
  .if \count
    adds weights, #.Ltap_at
  .endif
.endm

// Scales and stores channel `first` of the quad, and the one after it.
.macro ut_armv7m_pixel_finish first:req, even:req, odd:req
  ldm weights!, {even_multiplier, even_extra, odd_multiplier, odd_extra}
  ut_armv7m_scale \even, even_multiplier, even_extra, product_low, product_high
  strb \even, [out, #\first]
  ut_armv7m_scale \odd, odd_multiplier, odd_extra, product_low, product_high
  strb \odd, [out, #(\first + 1)]
.endm
