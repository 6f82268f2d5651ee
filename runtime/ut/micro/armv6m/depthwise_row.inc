// One output row of a depthwise convolution, for one channel and a strip of up to 6 neighbouring
// pixels at a time. Three weights of a window row are held in registers, and each input that they
// meet is loaded once. depthwise.hpp has the layout and the C++ twin.
//
// The assembler works out which input meets which weight in which pixel, so padding costs no test
// at run time. In return, each strip that meets the padding or is short has code of its own.
#include "scaling.inc"

// void name(const uint32_t* weights, const int8_t* const* rows, int8_t* out)
//
// `rows` has a pointer to the input row under each row of the window.
.macro ut_armv6m_depthwise_row name:req, in_w:req, out_w:req, kernel_h:req, kernel_w:req, \
    stride:req, pad_left:req, channels:req, dilation:req, input_zero_point:req, strip:req, \
    head:req, turns:req, unrolled:req, UT_ARMV6M_SCALING_PARAMETERS
  ut_set .Lin_w, \in_w          // The pixels in an input row.
  ut_set .Lout_w, \out_w        // The pixels in an output row.
  ut_set .Lkernel_h, \kernel_h  // The rows of the window.
  ut_set .Lkernel_w, \kernel_w  // The weights in a row of the window.
  ut_set .Lstride, \stride      // The input columns from one window to the next.
  ut_set .Lpad_left, \pad_left  // The columns of padding before the input.
  ut_set .Lchannels, \channels  // The channels, and so the bytes, of a pixel.
  ut_set .Ldilation, \dilation  // The input columns from one weight of a window to the next.
  ut_set .Linput_zero_point, \input_zero_point  // The code that the padding stands for.
  ut_set .Lstrip, \strip        // The pixels in a full strip, from 1 to 6.
  ut_set .Lhead, \head          // The full strips that meet the padding on the left.
  ut_set .Lturns, \turns        // The full strips after those that meet none, and share a loop.
  ut_set .Lunrolled, \unrolled  // 1 if each window row has code of its own, or 0 for a loop.
  ut_armv6m_declare_scaling UT_ARMV6M_SCALING_ARGUMENTS

  // The registers while summing, with `packed` in r0. Then r0-r7 are as scaling.inc names them.
  ut_register in, r1           // One pixel before the input in column .Lin_column.
  ut_register pixel_bytes, r2  // .Lchannels, as the step of `in` and the offset that LDRSB needs.
  ut_register weight_0, r3     // The weights that are held.
  ut_register weight_1, r4
  ut_register weight_2, r5
  ut_register input, r6
  ut_register product, r7      // Between products, it is spare.
  ut_register sum_0, r8        // The sum of each pixel of the strip.
  ut_register sum_1, r9
  ut_register sum_2, r10
  ut_register sum_3, r11
  ut_register sum_4, r12
  ut_register sum_5, lr
  // Between window rows:
  ut_register rows_end, r6
  ut_register next_row, r7  // Walks through the row pointers in the frame.

  // The stack frame.
  ut_set .Lslot_weights, 0    // The argument `weights`.
  ut_set .Lslot_in_offset, 4  // From an input row to the first `in` of this strip and channel.
  ut_set .Lslot_out, 8        // This channel's place in the strip's first output pixel.
  ut_set .Lslot_out_end, 12   // That place after the last channel.
  ut_set .Lslot_turns, 16     // The strips that the shared loop has left.
  ut_set .Lslot_next_row, 20  // `next_row`, while a window row has its register.
  ut_set .Lslot_rows, 24      // A copy of `rows`. An odd number of words keeps the stack aligned.
  ut_set .Lframe, .Lslot_rows + 4 * (.Lkernel_h | 1)

  ut_begin \name
  ut_armv6m_enter .Lframe
  str r0, [sp, #.Lslot_weights]
  str r2, [sp, #.Lslot_out]
  // No register is free to keep `rows`, so its pointers are copied to where sp finds them.
  add r2, sp, #.Lslot_rows
  .rept .Lkernel_h
    ldm r1!, {r3}
    stm r2!, {r3}
  .endr
  ut_set .Lout_x, 0  // The first output pixel that has no code yet.
  .rept .Lhead
    ut_armv6m_row_strips 1
  .endr
  .if .Lturns
    ut_armv6m_row_strips .Lturns
  .endif
  .rept (.Lout_w - .Lout_x + .Lstrip - 1) / .Lstrip
    ut_armv6m_row_strips 1
  .endr
  ut_armv6m_leave .Lframe
  ut_end \name
.endm

// Computes all channels of `count` strips from output pixel .Lout_x on, and moves that past them.
// From here on, columns are counted from the left edge of the strip's first window.
.macro ut_armv6m_row_strips count:req
  ut_set .Lpixels, .Lout_w - .Lout_x  // The pixels in this strip.
  .if .Lpixels > .Lstrip
    ut_set .Lpixels, .Lstrip
  .endif
  ut_set .Lleft, .Lout_x * .Lstride - .Lpad_left  // Where column 0 is in the input row.
  ut_set .Lfirst_column, 0                        // The first column after the left padding.
  .if .Lleft < 0
    ut_set .Lfirst_column, -.Lleft
  .endif
  movs r1, #0
  ut_armv6m_add r1, ((.Lleft+.Lfirst_column-1)*.Lchannels), r2
  str r1, [sp, #.Lslot_in_offset]
  .if \count > 1
    ut_armv6m_constant r1, \count
    str r1, [sp, #.Lslot_turns]
  .endif
1:  // For each strip.
  ldr packed, [sp, #.Lslot_weights]
  ldr r1, [sp, #.Lslot_out]
  ut_armv6m_add r1, .Lchannels, r2
  str r1, [sp, #.Lslot_out_end]
2:  // For each channel. The sums start at its offset, so they end as distances.
  ldm packed!, {r7}
  ut_armv6m_row_each_pixel ut_armv6m_row_start_sum
  ut_armv6m_constant pixel_bytes, .Lchannels
  .if .Lunrolled
    ut_set .Lrow_slot, .Lslot_rows
    .rept .Lkernel_h
      ldr in, [sp, #.Lrow_slot]
      ut_armv6m_row_window_row
      ut_set .Lrow_slot, .Lrow_slot + 4
    .endr
  .else
    add next_row, sp, #.Lslot_rows
3:  // For each row of the window.
    ldm next_row!, {in}
    str next_row, [sp, #.Lslot_next_row]
    ut_armv6m_row_window_row
    ldr next_row, [sp, #.Lslot_next_row]
    add rows_end, sp, #(.Lslot_rows + 4 * .Lkernel_h)
    cmp rows_end, next_row
    ut_armv6m_far_bne 3b
  .endif

  ldm packed!, {span, slope, intercept}
  ldr out, [sp, #.Lslot_out]
  adds r2, out, #1
  str r2, [sp, #.Lslot_out]
  ut_set .Lout_moved, 0
  ut_armv6m_row_finish 0, sum_0
  ut_armv6m_row_finish 1, sum_1
  ut_armv6m_row_finish 2, sum_2
  ut_armv6m_row_finish 3, sum_3
  ut_armv6m_row_finish 4, sum_4
  ut_armv6m_row_finish 5, sum_5
  adds packed, #8  // This skips the multiplier and the base.
  ut_armv6m_advance .Lslot_in_offset, 1, r2, spare
  ldr r1, [sp, #.Lslot_out]
  ldr r2, [sp, #.Lslot_out_end]
  cmp r1, r2
  beq 4f
  b 2b
  .irp pixel, 0, 1, 2, 3, 4, 5
    .if \pixel < .Lpixels
      ut_armv6m_scale_rare \pixel
    .endif
  .endr
4:
  // Going through the channels has already moved both positions by one pixel.
  ut_armv6m_advance .Lslot_out, ((.Lpixels-1)*.Lchannels), r1, r2
  .if \count > 1
    ut_armv6m_advance .Lslot_in_offset, ((.Lpixels*.Lstride-1)*.Lchannels), r1, r2
    ut_armv6m_advance .Lslot_turns, -1, r1, r2
    ut_armv6m_far_bne 1b
  .endif
  ut_set .Lout_x, .Lout_x + \count * .Lpixels
.endm

// Runs the macro `action` on the sum of each pixel of the strip, with its number in .Lpixel.
.macro ut_armv6m_row_each_pixel action:req
  ut_set .Lpixel, 0
  .irp sum, sum_0, sum_1, sum_2, sum_3, sum_4, sum_5
    .if .Lpixel < .Lpixels
      \action \sum
    .endif
    ut_set .Lpixel, .Lpixel + 1
  .endr
.endm

// Starts a sum at the offset, which is in r7.
.macro ut_armv6m_row_start_sum sum:req
  mov \sum, r7
.endm

// Adds one row of the window to the sums. On entry `in` is the start of the input row under it.
.macro ut_armv6m_row_window_row
  ldr r7, [sp, #.Lslot_in_offset]
  adds in, in, r7
  ut_set .Lin_column, .Lfirst_column
  ut_set .Lfirst_held, 0  // The place of `weight_0` in the window row.
  .rept (.Lkernel_w + 2) / 3
    // The three weights are bytes 0, 1 and 3 of a word. The outer bytes unpack in one instruction.
    ut_set .Lheld_count, .Lkernel_w - .Lfirst_held
    ldm packed!, {weight_2}
    sxtb weight_0, weight_2
    .if .Lheld_count > 1
      lsls weight_1, weight_2, #16
      asrs weight_1, weight_1, #24
    .endif
    .if .Lheld_count > 2
      ut_set .Lheld_count, 3
      asrs weight_2, weight_2, #24
    .endif
    // Visit every column that these weights cover in any pixel, and skip those that none uses.
    ut_set .Lcolumn, .Lfirst_held * .Ldilation
    .rept (.Lpixels - 1) * .Lstride + (.Lheld_count - 1) * .Ldilation + 1
      ut_set .Luses, 0  // The products that still need this column's input.
      ut_armv6m_row_each_pixel ut_armv6m_row_count_use
      .if .Luses
        ut_armv6m_row_load
        ut_armv6m_row_each_pixel ut_armv6m_row_use_input
      .endif
      ut_set .Lcolumn, .Lcolumn + 1
    .endr
    ut_set .Lfirst_held, .Lfirst_held + 3
  .endr
.endm

// Sets .Lmeets if pixel .Lpixel multiplies column .Lcolumn by a weight that is held, and .Lheld to
// that weight's number. .Lreach is how far the column lies into the pixel's window.
.macro ut_armv6m_row_find_weight
  ut_set .Lreach, .Lcolumn - .Lpixel * .Lstride
  ut_set .Lheld, .Lreach / .Ldilation - .Lfirst_held
  ut_set .Lis_on_a_weight, (.Lreach >= 0 && (.Lreach % .Ldilation) == 0)
  ut_set .Lmeets, (.Lis_on_a_weight && .Lheld >= 0 && .Lheld < .Lheld_count)
.endm

.macro ut_armv6m_row_count_use sum:req
  ut_armv6m_row_find_weight
  .if .Lmeets
    ut_set .Luses, .Luses + 1
  .endif
.endm

// Loads column .Lcolumn into `input`. A column of padding is the zero point.
.macro ut_armv6m_row_load
  .if .Lleft + .Lcolumn >= 0 && .Lleft + .Lcolumn < .Lin_w
    .if .Lcolumn == .Lin_column + 1
      adds in, in, pixel_bytes
    .else
      ut_armv6m_add in, ((.Lcolumn-.Lin_column)*.Lchannels), product
    .endif
    ut_set .Lin_column, .Lcolumn
    ldrsb input, [in, pixel_bytes]
  .else
    movs input, #(.Linput_zero_point & 255)
    .if .Linput_zero_point < 0
      sxtb input, input
    .endif
  .endif
.endm

// Adds `input` times the weight that it meets in this pixel, if any, to the pixel's `sum`.
.macro ut_armv6m_row_use_input sum:req
  ut_armv6m_row_find_weight
  .if .Lmeets
    ut_set .Luses, .Luses - 1
    .if .Lheld == 0
      ut_armv6m_row_mac \sum, weight_0
    .elseif .Lheld == 1
      ut_armv6m_row_mac \sum, weight_1
    .else
      ut_armv6m_row_mac \sum, weight_2
    .endif
  .endif
.endm

// MULS overwrites an operand, so every use of an input but the last works on a copy.
.macro ut_armv6m_row_mac sum:req, weight:req
  .if .Luses
    movs product, input
    muls product, \weight, product
    add \sum, product
  .else
    muls input, \weight, input
    add \sum, input
  .endif
.endm

// Requantizes and stores one pixel, if the strip has it.
.macro ut_armv6m_row_finish pixel:req, sum:req
  .if \pixel < .Lpixels
    mov distance, \sum
    ut_armv6m_scale \pixel, span, slope, intercept
    ut_armv6m_store (\pixel*.Lchannels)
  .endif
.endm
