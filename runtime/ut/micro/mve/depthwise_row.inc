// One output row of a depthwise convolution, a block of 8 or 4 channels at a time. depthwise.hpp
// has the layouts and the C++ twin.
//
// The input rows are first scattered into a plane for each channel of the block. A plane runs
// column by column, so a window is adjacent bytes there. An output then takes one step, a load and
// a dot product, for every 16 taps.
#include "common.inc"

// void name(const uint32_t* packed, const int8_t* const* rows, int8_t* out, int8_t* planes)
//
// `rows` has a pointer to the input row under each row of the window. The caller has filled in the
// planes' columns of padding.
.macro ut_mve_depthwise_row name:req, channels:req, block:req, kernel_h:req, depth:req, steps:req, \
    resident:req, columns:req, pad_left:req, plane:req, window_step:req, out_w:req, \
    UT_MVE_SCALING_PARAMETERS
  ut_set .Lchannels, \channels  // The channels, and so the bytes, of a pixel. At least 4.
  ut_set .Lblock, \block        // The channels in a block, 8 or 4.
  ut_set .Lkernel_h, \kernel_h  // The rows of the window, at most 7.
  ut_set .Ldepth, \depth        // The bytes of a window in a plane. Only the C++ reads this.
  ut_set .Lsteps, \steps        // The steps in a window: `depth` / 16, rounded up.
  // The channels of a quad whose weights stay in registers along the row. That is none if a window
  // has several steps, 3 if requantization needs the last one's vector as its spare, and else 4.
  ut_set .Lresident, \resident
  ut_set .Lcolumns, \columns          // The input columns that the windows cover.
  ut_set .Lpad_left, \pad_left        // The columns of padding before those.
  ut_set .Lplane, \plane              // The bytes from one plane to the next.
  ut_set .Lwindow_step, \window_step  // The bytes from one window to the next in a plane.
  ut_set .Lout_w, \out_w              // The pixels in an output row.
  ut_mve_declare_scaling UT_MVE_SCALING_ARGUMENTS

  // Registers.
  ut_register packed, r9    // The current quad's scales, and then its weights.
  ut_register channel, r10  // The block's first channel.
  ut_register planes, r11
  ut_register zero_point, r12
  ut_register left, lr      // The columns that are left to scatter, or the pixels to compute.
  ut_register codes, q7     // Inputs, or a quad's results.
  // While scattering:
  .irp y, 0, 1, 2, 3, 4, 5, 6
    ut_register row_\y, r\y     // The block's place in the next pixel of input row y.
    ut_register places_\y, q\y  // For each channel, the bytes from `column` to row y's place.
  .endr
  ut_register rows, r7
  ut_register places_table, r8  // Where those vectors are loaded from.
  ut_register column, r8        // Then, the next column of the first plane.
  // While computing a quad:
  ut_register sum_0, r0         // The sum of each channel.
  ut_register sum_1, r2
  ut_register sum_2, r4
  ut_register sum_3, r6
  ut_register window_0, r1      // The next window in each channel's plane.
  ut_register window_1, r3
  ut_register window_2, r5
  ut_register window_3, r8
  ut_register out, r7           // The quad's place in the next output pixel.
  ut_register weights_0, q0     // A step of each channel's weights.
  ut_register weights_1, q1
  ut_register weights_2, q2
  ut_register weights_3, q3
  ut_register spare_vector, q3  // See .Lresident.
  ut_register starts, q4        // The quad's scales.
  ut_register multipliers, q5
  ut_register shifts, q6

  // The stack frame holds the first three arguments.
  ut_set .Lslot_places_table, 0  // The packed words open with that table.
  ut_set .Lslot_rows, 4
  ut_set .Lslot_out, 8
  ut_set .Lframe, 12

  ut_begin \name
  ut_mve_enter .Lframe
  stm sp, {r0-r2}
  add packed, r0, #(16 * .Lkernel_h)
  mov channel, #0
  mov planes, r3
  ut_mve_constant zero_point, .Lzero_point
1:  // For each block.
  ldrd places_table, rows, [sp, #.Lslot_places_table]
  .irp y, 0, 1, 2, 3, 4, 5, 6
    ut_mve_row_prepare \y
  .endr
  ut_add column, planes, (.Lpad_left*.Lkernel_h), column
  ut_mve_constant left, .Lcolumns
2:  // For each input column.
  .irp y, 0, 1, 2, 3, 4, 5, 6
    ut_mve_row_scatter \y
  .endr
  add column, #.Lkernel_h
  le left, 2b
  ut_mve_row_quad 0
  .if .Lblock == 8
    ut_mve_row_quad 4
  .endif
  ut_mve_next_block channel, .Lblock, r0, 1b
  ut_mve_leave .Lframe
  ut_end \name
.endm

// Loads the two registers that scatter row `y`, if the window has such a row.
.macro ut_mve_row_prepare y:req
  .if \y < .Lkernel_h
    ldr row_\y, [rows, #(4 * \y)]
    vldrw.u32 places_\y, [places_table, #(16 * \y)]
    .if .Lchannels > .Lblock
      add row_\y, channel
    .endif
  .endif
.endm

// Scatters the block's channels of one pixel of row `y`, a byte to each plane. A scatter's offsets
// are as wide as its lanes, so the bytes are loaded as halfwords or words.
.macro ut_mve_row_scatter y:req
  .if \y < .Lkernel_h && .Lblock == 8
    ut_mve_access vldrb.u16, codes, row_\y, .Lchannels
    vstrb.16 codes, [column, places_\y]
  .elseif \y < .Lkernel_h
    ut_mve_access vldrb.u32, codes, row_\y, .Lchannels
    vstrb.32 codes, [column, places_\y]
  .endif
.endm

// Computes the whole row for the quad that starts at channel `first` of the block.
.macro ut_mve_row_quad first:req
  ut_mve_load_scales packed
  .irp lane, 0, 1, 2, 3
    .if \lane < .Lresident
      vldrw.u32 weights_\lane, [packed, #(16 * \lane)]
    .endif
  .endr
  ut_add window_0, planes, (\first*.Lplane), window_0
  ut_add window_1, window_0, .Lplane, window_1
  ut_add window_2, window_1, .Lplane, window_2
  ut_add window_3, window_2, .Lplane, window_3
  ldr out, [sp, #.Lslot_out]
  add out, channel
  ut_mve_move out, \first
  ut_mve_constant left, .Lout_w
3:  // For each output pixel.
  .irp lane, 0, 1, 2, 3
    ut_mve_row_dot \lane
  .endr
  ut_mve_quad_codes codes, sum_0, sum_1, sum_2, sum_3, zero_point, spare_vector
  ut_mve_store_quad codes, out, .Lchannels
  le left, 3b
  ut_mve_move packed, (64*.Lsteps)
.endm

// Sums one window for channel `lane` of the quad. The steps run backwards, so that the last load
// has no offset and can move on to the next window. Bytes past the window meet weights of 0.
.macro ut_mve_row_dot lane:req
  ut_set .Lstep, .Lsteps
  .rept .Lsteps
    ut_set .Lis_first, (.Lstep == .Lsteps)
    ut_set .Lstep, .Lstep - 1
    .if \lane >= .Lresident
      vldrw.u32 weights_\lane, [packed, #(64 * .Lstep + 16 * \lane)]
    .endif
    .if .Lstep
      vldrb.8 codes, [window_\lane, #(16 * .Lstep)]
    .else
      ut_mve_access vldrb.8, codes, window_\lane, .Lwindow_step
    .endif
    ut_mve_dot .Lis_first, sum_\lane, codes, weights_\lane
  .endr
.endm
