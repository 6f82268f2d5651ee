// One output row of a 3x3 depthwise convolution. depthwise.hpp has the layout and the C++ twin.
//
// A channel's weights stay in registers while the window slides. Each input column is loaded once
// and feeds up to three outputs, whose sums take turns in r4-r6.
//
//   r0-r2  the input rows     r7-r9     the top two weights of each column    r12  starting sum
//   r3     the output row     r10, r11  the bottom weights, and `extra`       lr   spare
//
// A row runs .Lhead columns, then a loop of .Lunroll columns, .Lturns times, then the rest.
// Columns are counted from the first of the padding.
#include "scaling.inc"

.set .Lrow_multiplier, 0
.set .Lrow_weights, 4
.set .Lrow_weights_end, 8
.set .Lrow_loop_end, 12
.set .Lrow_frame, 20

// Moves the pointers, and the offsets that are used with them to match.
.macro ut_row_move_inputs bytes
  .if \bytes
    .irp row, r0, r1, r2
      ut_add \row, \row, \bytes, lr
    .endr
  .endif
  ut_set .Lin_moved, .Lin_moved + \bytes
.endm

.macro ut_row_move_output bytes
  ut_add r3, r3, \bytes, lr
  ut_set .Lout_moved, .Lout_moved + \bytes
.endm

// Sets .Ltap to the column of the window that output `x` has here, or to -1 if it has none.
.macro ut_row_tap x
  ut_set .Ltap, .Lcolumn - (\x) * .Lstride
  .if (\x) < 0 || (\x) >= .Lout_w || .Ltap < 0 || .Ltap > 2
    ut_set .Ltap, -1
  .endif
.endm

.macro ut_row_upper x, sum, both
  ut_row_tap \x
  .if .Ltap == 0
    smlad \sum, \both, r7, r12
  .elseif .Ltap == 1
    smlad \sum, \both, r8, \sum
  .elseif .Ltap == 2
    smlad \sum, \both, r9, \sum
  .endif
.endm

.macro ut_row_lower x, sum
  ut_row_tap \x
  .if .Ltap == 0
    smlabb \sum, lr, r10, \sum
  .elseif .Ltap == 1
    smlabt \sum, lr, r10, \sum
  .elseif .Ltap == 2 && .Lfitted
    smlabb \sum, lr, r11, \sum
  .elseif .Ltap == 2
    smlabt \sum, lr, r11, \sum
  .endif
.endm

.macro ut_row_store x, sum
  ut_row_tap \x
  .if .Ltap == 2
    ut_remove_gain \sum
    ut_amplify \sum, r11, lr
    ldr lr, [sp, #.Lrow_multiplier]
    ut_scale \sum, lr, r11, lr, .Lshift
    ut_set .Lout_at, (\x) * .Lpixel_bytes * .Lmultiplier - .Lout_moved
    .if .Lout_at > 4095
      ut_row_move_output .Lout_at
      ut_set .Lout_at, 0
    .endif
    ut_store \sum, r3, .Lout_at
  .endif
.endm

.macro ut_row_load code, row
  .if .Lcode_bytes == 2
    ldrsh \code, [\row, #.Lin_at]
  .elseif .Lis_signed
    ldrsb \code, [\row, #.Lin_at]
  .else
    ldrb \code, [\row, #.Lin_at]
  .endif
.endm

// `newest` is the sum of output .Lx, which has not begun, so it can first hold the column.
.macro ut_row_column newest, middle, oldest
  ut_set .Linside, (.Lcolumn >= .Lpad_left && .Lcolumn < .Lpad_left + .Lin_w)
  .if .Linside
    ut_set .Lin_at, (.Lcolumn - .Lpad_left) * .Lpixel_bytes - .Lin_moved
    .if .Lin_at > 4095
      ut_row_move_inputs .Lin_at
      ut_set .Lin_at, 0
    .endif
    ut_row_load \newest, r0
    ut_row_load lr, r1
    pkhbt \newest, \newest, lr, lsl #16
  .else
    movw lr, #(.Linput_zero_point & 0xffff)
    pkhbt \newest, lr, lr, lsl #16
  .endif
  ut_row_upper (.Lx-2), \oldest, \newest
  ut_row_upper (.Lx-1), \middle, \newest
  ut_row_upper .Lx, \newest, \newest
  .if .Linside
    ut_row_load lr, r2
  .endif
  ut_row_lower (.Lx-2), \oldest
  ut_row_lower (.Lx-1), \middle
  ut_row_lower .Lx, \newest
  ut_row_store (.Lx-2), \oldest
  ut_row_store (.Lx-1), \middle
.endm

.macro ut_row_columns count
  .rept \count
    ut_set .Lx, (.Lcolumn + .Lstride - 1) / .Lstride
    .if (.Lx % 3) == 0
      ut_row_column r4, r6, r5
    .elseif (.Lx % 3) == 1
      ut_row_column r5, r4, r6
    .else
      ut_row_column r6, r5, r4
    .endif
    ut_set .Lcolumn, .Lcolumn + 1
  .endr
.endm

// void name(const uint32_t* weights, const void* rows, void* out)
.macro ut_dsp_depthwise_3x3 name:req, in_w:req, out_w:req, channels:req, multiplier:req, \
    copy_words:req, stride:req, pad_left:req, input_zero_point:req, head:req, unroll:req, \
    turns:req, nibbles:req, code_bytes:req, is_signed:req, fitted:req, direct:req, \
    rounds_once:req, to_even:req, shift:req, zero_point:req, keeps_negatives:req, amplifies:req, \
    needs_temp:req, low:req, high:req
  ut_set .Lin_w, \in_w
  ut_set .Lout_w, \out_w
  ut_set .Lchannels, \channels
  ut_set .Lmultiplier, \multiplier
  ut_set .Lcopy_words, \copy_words
  ut_set .Lstride, \stride
  ut_set .Lpad_left, \pad_left
  ut_set .Linput_zero_point, \input_zero_point
  ut_set .Lhead, \head
  ut_set .Lunroll, \unroll
  ut_set .Lturns, \turns
  ut_set .Lnibbles, \nibbles
  ut_set .Lcode_bytes, \code_bytes
  ut_set .Lis_signed, \is_signed
  ut_set .Lfitted, \fitted
  ut_set .Ldirect, \direct
  ut_set .Lrounds_once, \rounds_once
  ut_set .Lto_even, \to_even
  ut_set .Lshift, \shift
  ut_set .Lzero_point, \zero_point
  ut_set .Lkeeps_negatives, \keeps_negatives
  ut_set .Lamplifies, \amplifies
  ut_set .Lneeds_temp, \needs_temp
  ut_set .Llow, \low
  ut_set .Lhigh, \high

  ut_begin \name
  push {r4-r11, lr}
  sub sp, #.Lrow_frame
  ut_set .Lpixel_bytes, .Lchannels * .Lcode_bytes
  mov r4, r0
  ut_add r5, r0, (4*.Lcopy_words), r5
  str r5, [sp, #.Lrow_weights_end]
  mov r3, r2
  ldm r1, {r0-r2}
1:
  .if .Lnibbles
    ldm r4!, {r10-r12, lr}
    ut_unpack_nibbles r7, r8, r9, r10
  .else
    ldm r4!, {r7-r12, lr}
  .endif
  str r4, [sp, #.Lrow_weights]
  str lr, [sp, #.Lrow_multiplier]
  ut_set .Lcolumn, 0
  ut_set .Lin_moved, 0
  ut_set .Lout_moved, 0
  ut_set .Lin_turn, .Lunroll * .Lpixel_bytes
  ut_set .Lout_turn, .Lin_turn * .Lmultiplier / .Lstride
  .if .Lturns
    ut_add lr, r3, (.Lturns*.Lout_turn), lr
    str lr, [sp, #.Lrow_loop_end]
    ut_row_columns .Lhead
2:
    ut_row_columns .Lunroll
    .if .Lin_moved || .Lout_moved
      .error "the offsets of a depthwise loop must fit in 12 bits"
    .endif
    ut_row_move_inputs .Lin_turn
    ut_row_move_output .Lout_turn
    ldr lr, [sp, #.Lrow_loop_end]
    cmp r3, lr
    bne 2b
    ut_set .Lcolumn, .Lhead + .Lturns * .Lunroll
    ut_set .Lin_moved, .Lturns * .Lin_turn
    ut_set .Lout_moved, .Lturns * .Lout_turn
  .endif
  ut_set .Lremaining, (.Lout_w - 1) * .Lstride + 3 - .Lcolumn
  ut_row_columns .Lremaining
  ut_set .Lin_turn, .Lcode_bytes - .Lin_moved
  ut_set .Lout_turn, .Lmultiplier * .Lcode_bytes - .Lout_moved
  ut_row_move_inputs .Lin_turn
  ut_row_move_output .Lout_turn
  ldr r4, [sp, #.Lrow_weights]
  ldr r5, [sp, #.Lrow_weights_end]
  cmp r4, r5
  bne 1b
  add sp, #.Lrow_frame
  pop {r4-r11, pc}
  ut_end \name
.endm
