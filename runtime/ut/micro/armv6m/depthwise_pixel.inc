// One output pixel of a depthwise convolution, a quad of channels at a time. It takes 7 cycles a
// MAC on a Cortex-M0+. depthwise.hpp has the layout and the C++ twin.
#include "scaling.inc"

// void name(const uint32_t* weights, const int8_t* const* taps, int8_t* out)
//
// `taps` has a pointer to the input pixel under each tap of the window.
.macro ut_armv6m_depthwise_pixel name:req, taps:req, channels:req, head:req, unroll:req, \
    UT_ARMV6M_SCALING_PARAMETERS
  ut_set .Ltaps, \taps          // The number of taps.
  ut_set .Lchannels, \channels  // The number of channels, which is at least 4.
  ut_set .Lhead, \head          // The taps before the loop: at least 1, and all if it has no loop.
  ut_set .Lunroll, \unroll      // The taps in one turn of the loop, which takes all the others.
  ut_armv6m_declare_scaling UT_ARMV6M_SCALING_ARGUMENTS

  // The registers while summing. Then r0-r7 are as scaling.inc names them.
  ut_register weights, r0    // The address of this tap's four weights, less `channel_0`.
  ut_register pixel, r1      // This tap's input pixel.
  ut_register product, r2    // An input, and then its product with the weight.
  ut_register weight, r3
  ut_register channel_0, r4  // The index of each channel of the quad.
  ut_register channel_1, r5
  ut_register channel_2, r6
  ut_register channel_3, r7
  ut_register sum_0, r8      // The sum of each channel of the quad.
  ut_register sum_1, r9
  ut_register sum_2, r10
  ut_register sum_3, r11
  ut_register next_tap, r12  // A place in `taps`.
  ut_register taps_end, lr
  // Between quads:
  ut_register last_quad, r5  // The first channel of the last quad.

  // The stack frame.
  ut_set .Lslot_taps, 0     // The argument `taps`.
  ut_set .Lslot_out, 4      // The argument `out`.
  ut_set .Lslot_channel, 8  // `channel_0`, while requantization has its register.
  ut_set .Lframe, 12

  ut_begin \name
  ut_armv6m_enter .Lframe
  str r1, [sp, #.Lslot_taps]
  str r2, [sp, #.Lslot_out]
  movs channel_0, #0
1:  // For each quad.
  str channel_0, [sp, #.Lslot_channel]
  adds channel_1, channel_0, #1
  adds channel_2, channel_0, #2
  adds channel_3, channel_0, #3
  // LDRSB needs its offset in a register. With this bias, one index finds input and weight alike.
  subs weights, packed, channel_0
  ldr r1, [sp, #.Lslot_taps]
  mov next_tap, r1
  .if .Lhead < .Ltaps
    ut_armv6m_add r1, (4*.Ltaps), r2
    mov taps_end, r1
  .endif
  ut_armv6m_pixel_taps .Lhead, starts_sums=1
  .if .Lhead < .Ltaps
2:
    ut_armv6m_pixel_taps .Lunroll, starts_sums=0
    cmp next_tap, taps_end
    bne 2b
  .endif

  adds packed, weights, channel_0
  ldr out, [sp, #.Lslot_out]
  adds out, out, channel_0
  ut_armv6m_pixel_finish 0, sum_0
  ut_armv6m_pixel_finish 1, sum_1
  ut_armv6m_pixel_finish 2, sum_2
  ut_armv6m_pixel_finish 3, sum_3

  ldr channel_0, [sp, #.Lslot_channel]
  ut_armv6m_constant last_quad, (.Lchannels-4)
  cmp channel_0, last_quad
  beq 4f
  adds channel_0, #4
  .if .Lchannels % 4
    // A last quad that would pass the end moves back, and computes some channels again.
    cmp channel_0, last_quad
    bls 3f
    movs channel_0, last_quad
3:
  .endif
  b 1b
4:
  ut_armv6m_leave .Lframe
  .irp lane, 0, 1, 2, 3
    ut_armv6m_scale_rare \lane
  .endr
  ut_end \name
.endm

// Adds the next `count` taps to the four sums. With `starts_sums` the first tap sets them instead.
.macro ut_armv6m_pixel_taps count:req, starts_sums:req
  ut_set .Lis_first, \starts_sums
  ut_set .Ltap_offset, 0
  .rept \count
    // LDR cannot take its address from a high register.
    mov pixel, next_tap
    ldr pixel, [pixel, #.Ltap_offset]
    ut_armv6m_pixel_mac sum_0, channel_0
    ut_armv6m_pixel_mac sum_1, channel_1
    ut_armv6m_pixel_mac sum_2, channel_2
    ut_armv6m_pixel_mac sum_3, channel_3
    adds weights, #4
    ut_set .Lis_first, 0
    ut_set .Ltap_offset, .Ltap_offset + 4
  .endr
  .if .Lhead < .Ltaps
    movs r1, #.Ltap_offset
    add next_tap, r1
  .endif
.endm

.macro ut_armv6m_pixel_mac sum:req, channel:req
  ldrsb product, [pixel, \channel]
  ldrsb weight, [weights, \channel]
  muls product, weight, product
  ut_armv6m_accumulate \sum, product, .Lis_first
.endm

// Requantizes and stores channel `lane` of the quad, and moves `packed` past its six words.
.macro ut_armv6m_pixel_finish lane:req, sum:req
  ldm packed!, {distance, span, slope, intercept}
  add distance, \sum
  ut_armv6m_scale \lane, span, slope, intercept
  strb code, [out, #\lane]
  adds packed, #8
.endm
