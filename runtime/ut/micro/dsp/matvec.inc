// A matrix times a vector, to raw sums: the steps and the registers of dense.inc.
// matvec.hpp has the C++ twin.
#include "dense.inc"

.set .Lmatvec_in, 0
.set .Lmatvec_sums, 4
.set .Lmatvec_end, 8

// void name(const uint32_t* weights, const int8_t* in, uint32_t* sums, uint32_t* end)
.macro ut_dsp_matvec name:req, depth:req, paired:req, fitted:req, weight_bits:req, code_bytes:req, \
    is_signed:req, unroll:req, turns:req
  ut_set .Ldepth, \depth
  ut_set .Lpaired, \paired
  ut_set .Lfitted, \fitted
  ut_set .Lweight_bits, \weight_bits
  ut_set .Lcode_bytes, \code_bytes
  ut_set .Lis_signed, \is_signed
  ut_set .Lunroll, \unroll
  ut_set .Lturns, \turns

  ut_begin \name
  push {r1-r11, lr}
  ut_add r12, r1, (4*.Lunroll*.Lturns), r12
  subs r0, #4
1:
  ldr r1, [sp, #.Lmatvec_in]
  ldr r8, [r0, #4]
  ldr r9, [r0, #8]
  ldr r10, [r0, #12]
  ldr r11, [r0, #16]!
  .if .Lturns
2:
    ut_dense_words (4*.Lunroll)
    adds r1, #(4 * .Lunroll)
    cmp r1, r12
    bne 2b
  .endif
  ut_dense_words (.Ldepth-4*.Lunroll*.Lturns)
  ut_unpair r9, r8
  ut_unpair r11, r10
  ldr r2, [sp, #.Lmatvec_sums]
  ldr r3, [sp, #.Lmatvec_end]
  stm r2!, {r8-r11}
  str r2, [sp, #.Lmatvec_sums]
  cmp r2, r3
  bne 1b
  add sp, #12
  pop {r4-r11, pc}
  ut_end \name
.endm
