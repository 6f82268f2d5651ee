// One output row of a 3x3 depthwise convolution. depthwise.hpp has the layout and the C++ twin.
//
// It does one channel at a time, whose weights stay in registers while the window slides along the
// row. Each column of three input codes is loaded once and feeds up to three outputs.
//
// The assembler works out which column meets which output, and which columns are padding, so none
// of that is tested at run time. It keeps these counts as it writes the code:
//
//   .Lcolumn     The current column, counted from the first one of the left padding.
//   .Lx          The first output whose window starts at that column or after it.
//   .Lin_moved   The bytes by which the input pointers have moved since the channel began.
//   .Lout_moved  The same for the output pointer.
#include "scaling.inc"

// void name(const uint32_t* weights, const void* rows, void* out)
.macro ut_dsp_depthwise_3x3 name:req, in_w:req, out_w:req, channels:req, multiplier:req, \
    copy_words:req, stride:req, pad_left:req, input_zero_point:req, head:req, unroll:req, \
    turns:req, nibbles:req, UT_DSP_SCALING_PARAMETERS
  ut_set .Lin_w, \in_w              // The pixels in an input row.
  ut_set .Lout_w, \out_w            // The pixels in an output row.
  ut_set .Lchannels, \channels      // The codes in an input pixel.
  ut_set .Lmultiplier, \multiplier  // The outputs for each input channel. A call makes one of them.
  ut_set .Lcopy_words, \copy_words  // The words of packed weights that one call reads.
  ut_set .Lstride, \stride          // The columns from one window to the next: 1 or 2.
  ut_set .Lpad_left, \pad_left      // The columns of padding before the row.
  ut_set .Linput_zero_point, \input_zero_point  // The code that padding has.
  ut_set .Lhead, \head              // The columns before the loop, if there is one.
  ut_set .Lunroll, \unroll          // The columns in one turn. They make a multiple of 3 outputs.
  ut_set .Lturns, \turns            // The turns, or 0. The columns that remain follow the loop.
  ut_set .Lnibbles, \nibbles        // 1 if the weights are int4, eight to a word.
  ut_dsp_declare_scaling UT_DSP_SCALING_ARGUMENTS

  // The registers along a row.
  ut_register top_row, r0     // The three input rows, at the current channel.
  ut_register middle_row, r1
  ut_register bottom_row, r2
  ut_register out, r3
  ut_register sum_0, r4       // Output x is summed in the one that has the number x % 3.
  ut_register sum_1, r5
  ut_register sum_2, r6
  ut_register upper_0, r7     // The top and middle weights of column 0 of the window, and so on.
  ut_register upper_1, r8
  ut_register upper_2, r9
  ut_register lower_01, r10   // The bottom weights of columns 0 and 1.
  ut_register extra, r11      // The channel's extra, with the bottom weight of column 2 in a half.
  ut_register start, r12      // The channel's starting sum.
  ut_register spare, lr
  ut_register code, lr        // An input code of the middle or the bottom row.
  ut_register multiplier, lr  // There is no room to keep it, so each output loads it again.

  // On entry, and between channels.
  ut_register first_weights, r0
  ut_register rows, r1
  ut_register first_out, r2
  ut_register weights, r4
  ut_register weights_end, r5

  // The stack frame.
  ut_set .Lslot_multiplier, 0
  ut_set .Lslot_weights, 4      // `weights` for the next channel.
  ut_set .Lslot_weights_end, 8  // `weights` after the last channel.
  ut_set .Lslot_loop_end, 12    // `out` after the last turn.
  ut_set .Lframe, 20            // A word of padding keeps sp aligned to 8.

  ut_set .Lpixel_bytes, .Lchannels * .Lcode_bytes

  ut_begin \name
  push {r4-r11, lr}
  sub sp, #.Lframe
  mov weights, first_weights
  ut_add weights_end, first_weights, (4 * .Lcopy_words), weights_end
  str weights_end, [sp, #.Lslot_weights_end]
  mov out, first_out
  ldm rows, {top_row, middle_row, bottom_row}
1:  // For each channel.
  .if .Lnibbles
    ldm weights!, {lower_01, extra, start, multiplier}
    ut_unpack_nibbles upper_0, upper_1, upper_2, lower_01
  .else
    ldm weights!, {upper_0, upper_1, upper_2, lower_01, extra, start, multiplier}
  .endif
  str weights, [sp, #.Lslot_weights]
  str multiplier, [sp, #.Lslot_multiplier]
  ut_set .Lcolumn, 0
  ut_set .Lin_moved, 0
  ut_set .Lout_moved, 0
  .if .Lturns
    ut_set .Lin_turn, .Lunroll * .Lpixel_bytes  // How far one turn moves the pointers.
    ut_set .Lout_turn, .Lin_turn * .Lmultiplier / .Lstride
    ut_add spare, out, (.Lturns * .Lout_turn), spare
    str spare, [sp, #.Lslot_loop_end]
    ut_row_columns .Lhead
2:  // For each turn.
    ut_row_columns .Lunroll
    .if .Lin_moved || .Lout_moved
      .error "the offsets of a depthwise loop must fit in 12 bits"
    .endif
    ut_row_move_inputs .Lin_turn
    ut_row_move_output .Lout_turn
    ldr spare, [sp, #.Lslot_loop_end]
    cmp out, spare
    bne 2b
    // The assembler has seen one turn, so its counts are put forward to the end of the last.
    ut_set .Lcolumn, .Lhead + .Lturns * .Lunroll
    ut_set .Lin_moved, .Lturns * .Lin_turn
    ut_set .Lout_moved, .Lturns * .Lout_turn
  .endif
  ut_set .Lremaining, (.Lout_w - 1) * .Lstride + 3 - .Lcolumn
  ut_row_columns .Lremaining
  // The pointers go back to the start of their rows, one channel further on.
  ut_set .Lin_back, .Lcode_bytes - .Lin_moved
  ut_set .Lout_back, .Lmultiplier * .Lcode_bytes - .Lout_moved
  ut_row_move_inputs .Lin_back
  ut_row_move_output .Lout_back
  ldr weights, [sp, #.Lslot_weights]
  ldr weights_end, [sp, #.Lslot_weights_end]
  cmp weights, weights_end
  bne 1b
  add sp, #.Lframe
  pop {r4-r11, pc}
  ut_end \name
.endm

// Writes out the next `count` columns.
.macro ut_row_columns count:req
  .rept \count
    ut_set .Lx, (.Lcolumn + .Lstride - 1) / .Lstride
    .if (.Lx % 3) == 0
      ut_row_column sum_0, sum_2, sum_1
    .elseif (.Lx % 3) == 1
      ut_row_column sum_1, sum_0, sum_2
    .else
      ut_row_column sum_2, sum_1, sum_0
    .endif
    ut_set .Lcolumn, .Lcolumn + 1
  .endr
.endm

// Adds one column to the sums of outputs .Lx, .Lx - 1 and .Lx - 2, and stores any that it finishes.
// Output .Lx has not begun, so its register can first hold the column's top and middle codes.
.macro ut_row_column newest:req, middle:req, oldest:req
  ut_set .Linside, (.Lcolumn >= .Lpad_left && .Lcolumn < .Lpad_left + .Lin_w)
  .if .Linside
    ut_set .Lin_at, (.Lcolumn - .Lpad_left) * .Lpixel_bytes - .Lin_moved
    .if .Lin_at > 4095  // A load reaches no further.
      ut_row_move_inputs .Lin_at
      ut_set .Lin_at, 0
    .endif
    ut_row_load \newest, top_row
    ut_row_load code, middle_row
    pkhbt \newest, \newest, code, lsl #16
  .else
    // Padding has one code for all three rows, which stays in `code` for the bottom one.
    movw code, #(.Linput_zero_point & 0xffff)
    pkhbt \newest, code, code, lsl #16
  .endif
  ut_row_upper (.Lx - 2), \oldest, \newest
  ut_row_upper (.Lx - 1), \middle, \newest
  ut_row_upper .Lx, \newest, \newest
  .if .Linside
    ut_row_load code, bottom_row
  .endif
  ut_row_lower (.Lx - 2), \oldest
  ut_row_lower (.Lx - 1), \middle
  ut_row_lower .Lx, \newest
  ut_row_store (.Lx - 2), \oldest
  ut_row_store (.Lx - 1), \middle
.endm

// Loads the current column's code from one row.
.macro ut_row_load to:req, row:req
  .if .Lcode_bytes == 2
    ldrsh \to, [\row, #.Lin_at]
  .elseif .Lis_signed
    ldrsb \to, [\row, #.Lin_at]
  .else
    ldrb \to, [\row, #.Lin_at]
  .endif
.endm

// Sets .Ltap to the place, 0 to 2, that the current column has in the window of output `x`. It is
// -1 if the column lies outside that window, or if there is no such output.
.macro ut_row_find_tap x:req
  ut_set .Ltap, .Lcolumn - (\x) * .Lstride
  .if (\x) < 0 || (\x) >= .Lout_w || .Ltap < 0 || .Ltap > 2
    ut_set .Ltap, -1
  .endif
.endm

// Adds the top and middle codes, which are the halves of `both`, to the sum of output `x`.
.macro ut_row_upper x:req, sum:req, both:req
  ut_row_find_tap \x
  .if .Ltap == 0
    smlad \sum, \both, upper_0, start
  .elseif .Ltap == 1
    smlad \sum, \both, upper_1, \sum
  .elseif .Ltap == 2
    smlad \sum, \both, upper_2, \sum
  .endif
.endm

// Adds the bottom code to the sum of output `x`.
.macro ut_row_lower x:req, sum:req
  ut_row_find_tap \x
  .if .Ltap == 0
    smlabb \sum, code, lower_01, \sum
  .elseif .Ltap == 1
    smlabt \sum, code, lower_01, \sum
  .elseif .Ltap == 2 && .Lfitted
    smlabb \sum, code, extra, \sum
  .elseif .Ltap == 2
    smlabt \sum, code, extra, \sum
  .endif
.endm

// Scales and stores output `x`, if the current column was its last.
.macro ut_row_store x:req, sum:req
  ut_row_find_tap \x
  .if .Ltap == 2
    ut_remove_gain \sum
    ut_amplify \sum, extra, spare
    ldr multiplier, [sp, #.Lslot_multiplier]
    ut_scale \sum, multiplier, extra, spare, .Lshift
    ut_set .Lout_at, (\x) * .Lpixel_bytes * .Lmultiplier - .Lout_moved
    .if .Lout_at > 4095  // A store reaches no further.
      ut_row_move_output .Lout_at
      ut_set .Lout_at, 0
    .endif
    ut_store \sum, out, .Lout_at
  .endif
.endm

// These two move pointers, and count the move so that later offsets allow for it.
.macro ut_row_move_inputs bytes:req
  .if \bytes
    .irp row, top_row, middle_row, bottom_row
      ut_add \row, \row, \bytes, spare
    .endr
  .endif
  ut_set .Lin_moved, .Lin_moved + \bytes
.endm

.macro ut_row_move_output bytes:req
  ut_add out, out, \bytes, spare
  ut_set .Lout_moved, .Lout_moved + \bytes
.endm
