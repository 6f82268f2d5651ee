// One patch against four filters, in 5 cycles a MAC. products.hpp has the C++ twin.
//
//   r0  the first filter      r2  a code     r4-r7   from the first filter to each
//   r1  the patch             r3  spare      r8-r11  sums;  r12  the end of the patch
#include "thumb.inc"

.macro ut_m0_product offset, sum, code
  ldrsb r3, [r0, \offset]
  .if .Lweight_bits == 4 && (\code % 2) == 0
    lsls r3, r3, #28
    asrs r3, r3, #28
  .elseif .Lweight_bits == 4
    asrs r3, r3, #4
  .endif
  muls r3, r2, r3
  add \sum, r3
.endm

// void name(const void* weights, const void* patch, const void* end, uint32_t* sums)
// The patch is a multiple of 8 codes.
.macro ut_m0_products name:req, filter_bytes:req, weight_bits:req, code_bytes:req, is_signed:req
  ut_set .Lfilter_bytes, \filter_bytes
  ut_set .Lweight_bits, \weight_bits
  ut_set .Lcode_bytes, \code_bytes
  ut_set .Lis_signed, \is_signed

  ut_begin \name
  ut_m0_enter 4
  str r3, [sp]
  mov r12, r2
  ldm r3!, {r4-r7}
  mov r8, r4
  mov r9, r5
  mov r10, r6
  mov r11, r7
  movs r4, #0
  ut_m0_set r5, .Lfilter_bytes
  adds r6, r5, r5
  adds r7, r6, r5
1:
  .irp code, 0, 1, 2, 3, 4, 5, 6, 7
    .if .Lcode_bytes == 2
      ldrh r2, [r1, #(2 * \code)]
      sxth r2, r2
    .else
      ldrb r2, [r1, #\code]
      .if .Lis_signed
        sxtb r2, r2
      .endif
    .endif
    ut_m0_product r4, r8, \code
    ut_m0_product r5, r9, \code
    ut_m0_product r6, r10, \code
    ut_m0_product r7, r11, \code
    .if .Lweight_bits == 8 || (\code % 2) == 1
      adds r0, #1
    .endif
  .endr
  adds r1, #(8 * .Lcode_bytes)
  cmp r1, r12
  ut_m0_far_bne 1b
  ldr r3, [sp]
  mov r4, r8
  mov r5, r9
  mov r6, r10
  mov r7, r11
  stm r3!, {r4-r7}
  ut_m0_leave 4
  ut_end \name
.endm
