// One output row of a depthwise convolution. depthwise.hpp has the layout and the C++ twin.
//
// A block of up to .Lblock adjacent outputs of one channel is summed a window row at a time, so
// that each weight and each input is loaded once for the block. Registers go by number:
//
//   r0  weights     r2 up     a row of weights, then as many inputs as there is room for
//   r1  cursor      r12 down  sums, except that the last is in lr
//
// The one cursor visits each input row and then the output, by hops that are kept on the stack.
// A row runs .Lhead blocks, then .Lturns blocks that touch no padding in a loop, then the rest.
#include "scaling.inc"

.set .Lm3_row_weights, 0
.set .Lm3_row_weights_end, 4
.set .Lm3_row_turns, 8
.set .Lm3_row_hops, 12

// Applies `instruction` to the register with this number.
.macro ut_m3_row_on number, instruction, operands:vararg
  .irp n, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14
    .if \n == \number
      \instruction r\n, \operands
    .endif
  .endr
.endm

.macro ut_m3_row_mla sum, input, weight
  .if .Lky == 0 && .Lkx == 0
    mla \sum, \input, \weight, lr
  .else
    mla \sum, \input, \weight, \sum
  .endif
.endm

.macro ut_m3_row_mla_input input, weight
  ut_m3_row_on .Lsum, ut_m3_row_mla, \input, \weight
.endm

.macro ut_m3_row_mla_weight weight, input
  ut_m3_row_on \input, ut_m3_row_mla_input, \weight
.endm

.macro ut_m3_row_hop hop, cursor
  add \cursor, \hop
.endm

// Sets .Lsum to the register of output `x` of the block.
.macro ut_m3_row_sum x
  ut_set .Lsum, 12 - \x
  .if \x == .Loutputs - 1
    ut_set .Lsum, 14
  .endif
.endm

// Loads column .Lcolumn of the block. After the last column comes the hop to the next row.
.macro ut_m3_row_load
  ut_set .Lin_x, .Lout_x * .Lstride - .Lpad_left + .Lcolumn
  .if .Lcolumn == .Lcolumns
    ut_m3_row_on .Linput, ldr, [sp, #(.Lm3_row_hops+4*.Lky)]
  .elseif .Lin_x >= 0 && .Lin_x < .Lin_w
    ut_m3_row_on .Linput, ldrsb, [r1, #(.Lcolumn*.Lchannels)]
  .elseif .Linput_zero_point >= 0
    ut_m3_row_on .Linput, mov, #.Linput_zero_point
  .else
    ut_m3_row_on .Linput, mvn, #(-1-.Linput_zero_point)
  .endif
.endm

// Adds column .Lcolumn to each sum whose window has it.
.macro ut_m3_row_use
  .if .Lcolumn == .Lcolumns
    ut_m3_row_on .Linput, ut_m3_row_hop, r1
  .else
    ut_set .Lx, 0
    .rept .Loutputs
      ut_set .Lkx, .Lcolumn - .Lx * .Lstride
      .if .Lkx >= 0 && .Lkx < .Lkernel_w
        ut_m3_row_sum .Lx
        ut_m3_row_on (2+.Lkx), ut_m3_row_mla_weight, .Linput
      .endif
      ut_set .Lx, .Lx + 1
    .endr
  .endif
.endm

// Does `action` for as many columns from .Lbatch on as there are registers.
.macro ut_m3_row_batch action
  ut_set .Lcolumn, .Lbatch
  ut_set .Linput, 2 + .Lkernel_w
  .rept .Linputs
    .if .Lcolumn <= .Lcolumns
      \action
    .endif
    ut_set .Lcolumn, .Lcolumn + 1
    ut_set .Linput, .Linput + 1
  .endr
.endm

.macro ut_m3_row_store sum, x
  ut_m3_scale \sum, r2, r3, r4, r5
  strb \sum, [r1, #(\x * .Lchannels)]
.endm

// Every channel of `outputs` pixels from .Lout_x on.
.macro ut_m3_row_block outputs
  ut_set .Loutputs, \outputs
  ut_set .Lcolumns, (.Loutputs - 1) * .Lstride + .Lkernel_w
  ut_set .Linputs, 12 - .Lkernel_w - .Loutputs
  ldr r0, [sp, #.Lm3_row_weights]
1:
  ldr lr, [r0, #8]
  ut_set .Lky, 0
  .rept .Lkernel_h
    ut_set .Lkx, 0
    .rept .Lkernel_w
      ut_m3_row_on (2+.Lkx), ldrsb, [r0, #(12+.Lky*.Lkernel_w+.Lkx)]
      ut_set .Lkx, .Lkx + 1
    .endr
    ut_set .Lbatch, 0
    .rept .Lcolumns / .Linputs + 1
      ut_m3_row_batch ut_m3_row_load
      ut_m3_row_batch ut_m3_row_use
      ut_set .Lbatch, .Lbatch + .Linputs
    .endr
    ut_set .Lky, .Lky + 1
  .endr
  ldr r6, [sp, #.Lm3_row_return]
  ldr r7, [sp, #.Lm3_row_weights_end]
  ldr r3, [r0, #4]
  ldr r2, [r0], #.Lchannel_bytes
  ut_set .Lx, 0
  .rept .Loutputs
    ut_m3_row_sum .Lx
    ut_m3_row_on .Lsum, ut_m3_row_store, .Lx
    ut_set .Lx, .Lx + 1
  .endr
  add r1, r6
  cmp r0, r7
  bne 1b
  ut_set .Lout_x, .Lout_x + .Loutputs
  .if .Lout_x < .Lout_w
    ut_add r1, r1, ((.Loutputs*.Lstride-1)*.Lchannels), r2
    .if .Lstride > 1
      // The input has moved further than the output, which changes the hops between them.
      ut_set .Lgained, .Loutputs * (.Lstride - 1) * .Lchannels
      ldr r7, [sp, #(.Lm3_row_return - 4)]
      ut_add r6, r6, .Lgained, r2
      ut_add r7, r7, (0-.Lgained), r2
      str r6, [sp, #.Lm3_row_return]
      str r7, [sp, #(.Lm3_row_return - 4)]
    .endif
  .endif
.endm

.macro ut_m3_row_blocks count
  .rept \count
    .if .Lout_w - .Lout_x >= .Lblock
      ut_m3_row_block .Lblock
    .else
      ut_m3_row_block (.Lout_w-.Lout_x)
    .endif
  .endr
.endm

// void name(const uint32_t* weights, const int8_t* const* rows, int8_t* out)
.macro ut_m3_depthwise_row name:req, in_w:req, out_w:req, kernel_h:req, kernel_w:req, stride:req, \
    pad_left:req, channels:req, input_zero_point:req, block:req, head:req, turns:req, \
    code_bytes:req, is_signed:req, fitted:req, direct:req, rounds_once:req, to_even:req, \
    shift:req, zero_point:req, keeps_negatives:req, amplifies:req, needs_temp:req, low:req, \
    high:req
  ut_set .Lin_w, \in_w
  ut_set .Lout_w, \out_w
  ut_set .Lkernel_h, \kernel_h
  ut_set .Lkernel_w, \kernel_w
  ut_set .Lstride, \stride
  ut_set .Lpad_left, \pad_left
  ut_set .Lchannels, \channels
  ut_set .Linput_zero_point, \input_zero_point
  ut_set .Lblock, \block
  ut_set .Lhead, \head
  ut_set .Lturns, \turns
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

  ut_set .Lm3_row_return, .Lm3_row_hops + 4 * .Lkernel_h
  ut_set .Lm3_row_frame, (.Lm3_row_return + 4) | 4
  ut_set .Lchannel_bytes, 12 + (.Lkernel_h * .Lkernel_w + 3) / 4 * 4
  ut_begin \name
  push {r4-r11, lr}
  sub sp, #.Lm3_row_frame
  str r0, [sp, #.Lm3_row_weights]
  ut_add r4, r0, (.Lchannels*.Lchannel_bytes), r4
  str r4, [sp, #.Lm3_row_weights_end]
  // The cursor rests on a block's first column, even if that is padding.
  ut_add r2, r2, (.Lpad_left*.Lchannels), r4
  ut_set .Lky, .Lkernel_h
  mov r3, r2
  .rept .Lkernel_h
    ut_set .Lky, .Lky - 1
    ldr r4, [r1, #(4 * .Lky)]
    subs r3, r3, r4
    str r3, [sp, #(.Lm3_row_hops + 4 * .Lky)]
    mov r3, r4
  .endr
  ut_add r1, r3, (0-.Lpad_left*.Lchannels), r4
  subs r3, r3, r2
  adds r3, #1
  str r3, [sp, #.Lm3_row_return]
  ut_set .Lout_x, 0
  ut_m3_row_blocks .Lhead
  .if .Lturns
    movw r2, #.Lturns
2:
    str r2, [sp, #.Lm3_row_turns]
    ut_m3_row_block .Lblock
    ldr r2, [sp, #.Lm3_row_turns]
    subs r2, #1
    bne 2b
    ut_set .Lout_x, (.Lhead + .Lturns) * .Lblock
  .endif
  ut_set .Lremaining, (.Lout_w - .Lout_x + .Lblock - 1) / .Lblock
  ut_m3_row_blocks .Lremaining
  add sp, #.Lm3_row_frame
  pop {r4-r11, pc}
  ut_end \name
.endm
