// Interleaves the rows under a window into a strip. conv.hpp has the layout and the C++ twin.
//
//   r0  row pointers    r1  the next row's place in the strip    r12  rows left
//   r2  from            r3  to
//
// A piece is .Lpiece columns of a row. Several columns, which must fit in a vector, are scattered.
#include "common.inc"

.macro ut_mve_strip_piece columns
  ut_set .Lstrip_move, .Lkernel_h * .Lchannels * (\columns)
  .if .Lpiece > 1
    vpstt
    vldrbt.8 q0, [r2], #(.Lchannels * (\columns))
    vstrbt.8 q0, [r3, q1]
    ut_mve_move r3, .Lstrip_move
  .elseif .Lchannels < 16
    vpstt
    vldrbt.8 q0, [r2], #.Lchannels
    ut_mve_access vstrbt.8, q0, r3, .Lstrip_move
  .else
    // The last vector overlaps the one before if the channels do not divide.
    ut_set .Lleft, .Lchannels - 16
    .rept (.Lchannels - 1) / 16
      ut_set .Lmove, 16
      .if .Lleft < 16
        ut_set .Lmove, .Lleft
      .endif
      vldrb.8 q0, [r2], #.Lmove
      vstrb.8 q0, [r3], #.Lmove
      ut_set .Lleft, .Lleft - .Lmove
    .endr
    vldrb.8 q0, [r2], #16
    ut_mve_access vstrb.8, q0, r3, (.Lstrip_move-.Lchannels+16)
  .endif
.endm

// void name(const int8_t* const* rows, int8_t* first_column)
.macro ut_mve_strip name:req, channels:req, kernel_h:req, columns:req, width:req, piece:req, \
    unroll:req, turns:req
  ut_set .Lchannels, \channels
  ut_set .Lkernel_h, \kernel_h
  ut_set .Lcolumns, \columns
  ut_set .Lwidth, \width
  ut_set .Lpiece, \piece
  ut_set .Lunroll, \unroll
  ut_set .Lturns, \turns

  ut_begin \name
  push {r4, lr}
  .if .Lpiece > 1
    adr r2, 3f
    vldrb.8 q1, [r2]
  .endif
  mov r12, #.Lkernel_h
1:
  ldr r2, [r0], #4
  mov r3, r1
  ut_mve_move r1, .Lchannels
  .if .Lchannels < 16
    ut_mve_first_lanes 8, (.Lpiece*.Lchannels), r4
  .endif
  .if .Lturns
    ut_mve_constant lr, .Lturns
2:
    .rept .Lunroll
      ut_mve_strip_piece .Lpiece
    .endr
    le lr, 2b
  .endif
  .rept .Lcolumns / .Lpiece - .Lunroll * .Lturns
    ut_mve_strip_piece .Lpiece
  .endr
  ut_set .Lrest, .Lcolumns % .Lpiece
  .if .Lrest
    ut_mve_first_lanes 8, (.Lrest*.Lchannels), r4
    ut_mve_strip_piece .Lrest
  .endif
  subs r12, #1
  bne 1b
  pop {r4, pc}
  .if .Lpiece > 1
    .p2align 2
3:
    .irp lane, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
      .byte (\lane / .Lchannels * .Lkernel_h * .Lchannels + \lane % .Lchannels) & 255
    .endr
  .endif
  ut_end \name
.endm
