// One output row of a depthwise convolution. depthwise.hpp has the layouts and the C++ twin.
//
// A block of channels is first scattered into planes, where each window is adjacent bytes. An
// output is then one load and one dot product for every 16 taps.
//
//   throughout   r9  packed weights    r10  the block's first channel    r11  planes
//                r12 zero point
//   scattering   r0-r6  input rows     q0-q6  where each row's lanes go  r8   a column
//   computing    r0, r2, r4, r6  sums  r1, r3, r5, r8  windows           r7   output
//                q0-q3  weights        q4-q6  scales
#include "common.inc"

.set .Lmve_row_offsets, 0
.set .Lmve_row_rows, 4
.set .Lmve_row_out, 8
.set .Lmve_row_frame, 12

.macro ut_mve_row_prepare y
  .if \y < .Lkernel_h
    ldr r\y, [r7, #(4 * \y)]
    vldrw.u32 q\y, [r8, #(16 * \y)]
    .if .Lchannels > .Lblock
      add r\y, r10
    .endif
  .endif
.endm

.macro ut_mve_row_scatter y
  .if \y < .Lkernel_h && .Lblock == 8
    ut_mve_access vldrb.u16, q7, r\y, .Lchannels
    vstrb.16 q7, [r8, q\y]
  .elseif \y < .Lkernel_h
    ut_mve_access vldrb.u32, q7, r\y, .Lchannels
    vstrb.32 q7, [r8, q\y]
  .endif
.endm

// Weights stay in their registers if they can. Requantization may need the last as its spare.
.macro ut_mve_row_dot lane, sum, window
  ut_set .Lstep, .Lsteps
  .rept .Lsteps
    ut_set .Lopens, (.Lstep == .Lsteps)
    ut_set .Lstep, .Lstep - 1
    .if \lane >= .Lresident
      vldrw.u32 q\lane, [r9, #(64 * .Lstep + 16 * \lane)]
    .endif
    .if .Lstep
      vldrb.8 q7, [\window, #(16 * .Lstep)]
    .else
      ut_mve_access vldrb.8, q7, \window, .Lwindow_step
    .endif
    ut_mve_dot .Lopens, \sum, q7, q\lane
  .endr
.endm

.macro ut_mve_row_quad first
  ut_mve_load_scales r9
  .irp lane, 0, 1, 2, 3
    .if \lane < .Lresident
      vldrw.u32 q\lane, [r9, #(16 * \lane)]
    .endif
  .endr
  ut_add r1, r11, (\first*.Lplane), r1
  ut_add r3, r1, .Lplane, r3
  ut_add r5, r3, .Lplane, r5
  ut_add r8, r5, .Lplane, r8
  ldr r7, [sp, #.Lmve_row_out]
  add r7, r10
  ut_mve_move r7, \first
  ut_mve_constant lr, .Lout_w
3:
  ut_mve_row_dot 0, r0, r1
  ut_mve_row_dot 1, r2, r3
  ut_mve_row_dot 2, r4, r5
  ut_mve_row_dot 3, r6, r8
  ut_mve_quad_codes q7, r0, r2, r4, r6, r12, q3
  ut_mve_store_quad q7, r7, .Lchannels
  le lr, 3b
  ut_mve_move r9, (64*.Lsteps)
.endm

// void name(const uint32_t* packed, const int8_t* const* rows, int8_t* out, int8_t* planes)
.macro ut_mve_depthwise_row name:req, channels:req, block:req, kernel_h:req, depth:req, steps:req, \
    resident:req, columns:req, pad_left:req, plane:req, window_step:req, out_w:req, amplifies:req, \
    keeps_negatives:req, rounds_once:req, to_even:req, zero_point:req, low:req, high:req
  ut_set .Lchannels, \channels
  ut_set .Lblock, \block
  ut_set .Lkernel_h, \kernel_h
  ut_set .Ldepth, \depth
  ut_set .Lsteps, \steps
  ut_set .Lresident, \resident
  ut_set .Lcolumns, \columns
  ut_set .Lpad_left, \pad_left
  ut_set .Lplane, \plane
  ut_set .Lwindow_step, \window_step
  ut_set .Lout_w, \out_w
  ut_set .Lamplifies, \amplifies
  ut_set .Lkeeps_negatives, \keeps_negatives
  ut_set .Lrounds_once, \rounds_once
  ut_set .Lto_even, \to_even
  ut_set .Lzero_point, \zero_point
  ut_set .Llow, \low
  ut_set .Lhigh, \high

  ut_mve_enter \name, .Lmve_row_frame
  stm sp, {r0-r2}
  add r9, r0, #(16 * .Lkernel_h)
  mov r10, #0
  mov r11, r3
  ut_mve_constant r12, .Lzero_point
1:
  ldrd r8, r7, [sp, #.Lmve_row_offsets]
  .irp y, 0, 1, 2, 3, 4, 5, 6
    ut_mve_row_prepare \y
  .endr
  ut_add r8, r11, (.Lpad_left*.Lkernel_h), r8
  ut_mve_constant lr, .Lcolumns
2:
  .irp y, 0, 1, 2, 3, 4, 5, 6
    ut_mve_row_scatter \y
  .endr
  add r8, #.Lkernel_h
  le lr, 2b
  ut_mve_row_quad 0
  .if .Lblock == 8
    ut_mve_row_quad 4
  .endif
  ut_mve_next_block r10, .Lblock, r0, 1b
  ut_mve_leave \name, .Lmve_row_frame
.endm
