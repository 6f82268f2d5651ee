// Depthwise convolution of one row, in strips of up to 6 pixels x 1 channel. Three weights of a
// window row stay in registers, and each input that they meet is loaded once.
// depthwise.hpp has the layout and the C++ twin.
//
//   r0  weights                                r2     the bytes of a pixel      r6  an input
//   r1  a pixel before input column .Lin_at    r3-r5  weights                   r7  a product
//   r8-r12, lr  sums
//
// Each strip that meets the padding or is short has code of its own. The .Lturns strips after the
// first .Lhead share theirs.
#include "scaling.inc"

.set .Lm0_row_weights, 0
.set .Lm0_row_in, 4   // from the start of an input row to r1, for this strip and channel
.set .Lm0_row_out, 8
.set .Lm0_row_out_end, 12
.set .Lm0_row_turns, 16
.set .Lm0_row_next, 20
.set .Lm0_row_rows, 24

// Runs `action pixel, sum` for each pixel of the strip.
.macro ut_m0_row_each action
  ut_set .Lpixel, 0
  .irp sum, r8, r9, r10, r11, r12, lr
    .if .Lpixel < .Lpixels
      \action \sum
    .endif
    ut_set .Lpixel, .Lpixel + 1
  .endr
.endm

// Sets .Lmeets if this pixel takes .Lcolumn with a weight that is held, and .Lheld to which.
.macro ut_m0_row_match
  ut_set .Lreach, .Lcolumn - .Lpixel * .Lstride
  ut_set .Lheld, .Lreach / .Ldilation - .Lkx
  ut_set .Lmeets, (.Lreach >= 0 && (.Lreach % .Ldilation) == 0 && .Lheld >= 0 && .Lheld < .Lheld_count)
.endm

.macro ut_m0_row_count sum
  ut_m0_row_match
  .if .Lmeets
    ut_set .Luses, .Luses + 1
  .endif
.endm

.macro ut_m0_row_mac sum
  ut_m0_row_match
  .if .Lmeets
    ut_set .Luses, .Luses - 1
    .if .Lheld == 0
      ut_m0_row_product \sum, r3
    .elseif .Lheld == 1
      ut_m0_row_product \sum, r4
    .else
      ut_m0_row_product \sum, r5
    .endif
  .endif
.endm

// The last use of an input may overwrite it.
.macro ut_m0_row_product sum, weight
  .if .Luses
    movs r7, r6
    muls r7, \weight, r7
    add \sum, r7
  .else
    muls r6, \weight, r6
    add \sum, r6
  .endif
.endm

.macro ut_m0_row_load
  .if .Lleft + .Lcolumn >= 0 && .Lleft + .Lcolumn < .Lin_w
    .if .Lcolumn == .Lin_at + 1
      adds r1, r1, r2
    .else
      ut_m0_add r1, ((.Lcolumn-.Lin_at)*.Lchannels), r7
    .endif
    ut_set .Lin_at, .Lcolumn
    ldrsb r6, [r1, r2]
  .else
    movs r6, #(.Linput_zero_point & 255)
    .if .Linput_zero_point < 0
      sxtb r6, r6
    .endif
  .endif
.endm

// One row of the window, whose input row is in r1.
.macro ut_m0_row_window_row
  ldr r7, [sp, #.Lm0_row_in]
  adds r1, r1, r7
  ut_set .Lin_at, .Lfirst_column
  ut_set .Lkx, 0
  .rept (.Lkernel_w + 2) / 3
    ut_set .Lheld_count, .Lkernel_w - .Lkx
    ldm r0!, {r5}
    sxtb r3, r5
    .if .Lheld_count > 1
      lsls r4, r5, #16
      asrs r4, r4, #24
    .endif
    .if .Lheld_count > 2
      ut_set .Lheld_count, 3
      asrs r5, r5, #24
    .endif
    ut_set .Lcolumn, .Lkx * .Ldilation
    .rept (.Lpixels - 1) * .Lstride + (.Lheld_count - 1) * .Ldilation + 1
      ut_set .Luses, 0
      ut_m0_row_each ut_m0_row_count
      .if .Luses
        ut_m0_row_load
        ut_m0_row_each ut_m0_row_mac
      .endif
      ut_set .Lcolumn, .Lcolumn + 1
    .endr
    ut_set .Lkx, .Lkx + 3
  .endr
.endm

.macro ut_m0_row_start sum
  mov \sum, r7
.endm

.macro ut_m0_row_finish pixel, sum
  .if \pixel < .Lpixels
    mov r2, \sum
    ut_m0_scale \pixel
    ut_m0_store (\pixel*.Lchannels)
  .endif
.endm

// All channels of the strip that starts at output pixel .Lx, and of `turns` - 1 more.
.macro ut_m0_row_strips turns
  ut_set .Lpixels, .Lout_w - .Lx
  .if .Lpixels > .Lstrip
    ut_set .Lpixels, .Lstrip
  .endif
  ut_set .Lleft, .Lx * .Lstride - .Lpad_left
  ut_set .Lfirst_column, 0
  .if .Lleft < 0
    ut_set .Lfirst_column, -.Lleft
  .endif
  movs r1, #0
  ut_m0_add r1, ((.Lleft+.Lfirst_column-1)*.Lchannels), r2
  str r1, [sp, #.Lm0_row_in]
  .if \turns > 1
    ut_m0_set r1, \turns
    str r1, [sp, #.Lm0_row_turns]
  .endif
1:
  ldr r0, [sp, #.Lm0_row_weights]
  ldr r1, [sp, #.Lm0_row_out]
  ut_m0_add r1, .Lchannels, r2
  str r1, [sp, #.Lm0_row_out_end]
2:
  ldm r0!, {r7}
  ut_m0_row_each ut_m0_row_start
  ut_m0_set r2, .Lchannels
  .if .Lunrolled
    ut_set .Lrow_at, .Lm0_row_rows
    .rept .Lkernel_h
      ldr r1, [sp, #.Lrow_at]
      ut_m0_row_window_row
      ut_set .Lrow_at, .Lrow_at + 4
    .endr
  .else
    add r7, sp, #.Lm0_row_rows
3:
    ldm r7!, {r1}
    str r7, [sp, #.Lm0_row_next]
    ut_m0_row_window_row
    ldr r7, [sp, #.Lm0_row_next]
    add r6, sp, #(.Lm0_row_rows + 4 * .Lkernel_h)
    cmp r6, r7
    ut_m0_far_bne 3b
  .endif
  ldm r0!, {r3-r5}
  ldr r1, [sp, #.Lm0_row_out]
  adds r2, r1, #1
  str r2, [sp, #.Lm0_row_out]
  ut_set .Lout_at, 0
  ut_m0_row_finish 0, r8
  ut_m0_row_finish 1, r9
  ut_m0_row_finish 2, r10
  ut_m0_row_finish 3, r11
  ut_m0_row_finish 4, r12
  ut_m0_row_finish 5, lr
  adds r0, #8
  ut_m0_advance .Lm0_row_in, 1, r2
  ldr r1, [sp, #.Lm0_row_out]
  ldr r2, [sp, #.Lm0_row_out_end]
  cmp r1, r2
  beq 4f
  b 2b
  .irp pixel, 0, 1, 2, 3, 4, 5
    .if \pixel < .Lpixels
      ut_m0_scale_aside \pixel
    .endif
  .endr
4:
  ut_m0_advance .Lm0_row_out, ((.Lpixels-1)*.Lchannels), r1, r2
  .if \turns > 1
    ut_m0_advance .Lm0_row_in, ((.Lpixels*.Lstride-1)*.Lchannels), r1, r2
    ut_m0_advance .Lm0_row_turns, -1, r1
    ut_m0_far_bne 1b
  .endif
  ut_set .Lx, .Lx + \turns * .Lpixels
.endm

// void name(const uint32_t* weights, const int8_t* const* rows, int8_t* out)
.macro ut_m0_depthwise_row name:req, in_w:req, out_w:req, kernel_h:req, kernel_w:req, stride:req, \
    pad_left:req, channels:req, dilation:req, input_zero_point:req, strip:req, head:req, \
    turns:req, unrolled:req, doubt_bits:req, rounds_once:req, zero_point:req, low:req, high:req
  ut_set .Lin_w, \in_w
  ut_set .Lout_w, \out_w
  ut_set .Lkernel_h, \kernel_h
  ut_set .Lkernel_w, \kernel_w
  ut_set .Lstride, \stride
  ut_set .Lpad_left, \pad_left
  ut_set .Lchannels, \channels
  ut_set .Ldilation, \dilation
  ut_set .Linput_zero_point, \input_zero_point
  ut_set .Lstrip, \strip
  ut_set .Lhead, \head
  ut_set .Lturns, \turns
  ut_set .Lunrolled, \unrolled
  ut_set .Ldoubt_bits, \doubt_bits
  ut_set .Lrounds_once, \rounds_once
  ut_set .Lzero_point, \zero_point
  ut_set .Llow, \low
  ut_set .Lhigh, \high

  ut_set .Lframe, .Lm0_row_rows + 4 * (.Lkernel_h | 1)
  ut_begin \name
  ut_m0_enter .Lframe
  str r0, [sp, #.Lm0_row_weights]
  str r2, [sp, #.Lm0_row_out]
  add r2, sp, #.Lm0_row_rows
  .rept .Lkernel_h
    ldm r1!, {r3}
    stm r2!, {r3}
  .endr
  ut_set .Lx, 0
  .rept .Lhead
    ut_m0_row_strips 1
  .endr
  .if .Lturns
    ut_m0_row_strips .Lturns
  .endif
  .rept (.Lout_w - .Lx + .Lstrip - 1) / .Lstrip
    ut_m0_row_strips 1
  .endr
  ut_m0_leave .Lframe
  ut_end \name
.endm
