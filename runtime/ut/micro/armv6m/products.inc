// Adds the products of one patch with four filters to four sums, in 5 cycles a MAC on a
// Cortex-M0+. products.hpp says where it is used, and which C++ does the same.
#include "thumb.inc"

// void name(const void* weights, const void* patch, const void* end, uint32_t* sums)
//
// From `patch` to `end` there must be a multiple of 8 codes, and at least 8.
.macro ut_armv6m_products name:req, filter_bytes:req, weight_bits:req, code_bytes:req, is_signed:req
  ut_set .Lfilter_bytes, \filter_bytes  // The bytes from one filter to the next.
  ut_set .Lweight_bits, \weight_bits    // 8, or 4 for two weights to a byte, low half first.
  ut_set .Lcode_bytes, \code_bytes      // The size of an input code: 1, or 2 for int16.
  ut_set .Lis_signed, \is_signed        // 0 if the input is uint8, and otherwise 1.

  // Registers.
  ut_register weights, r0      // The next weight of the first filter.
  ut_register patch, r1        // The next 8 codes.
  ut_register code, r2
  ut_register product, r3      // A weight, and then its product with the code.
  ut_register to_filter_0, r4  // The bytes from the first filter to each. LDRSB needs its offset
  ut_register to_filter_1, r5  // in a register, even for 0.
  ut_register to_filter_2, r6
  ut_register to_filter_3, r7
  ut_register sum_0, r8        // The sum of each filter.
  ut_register sum_1, r9
  ut_register sum_2, r10
  ut_register sum_3, r11
  ut_register patch_end, r12
  // Before and after the loop:
  ut_register sums, r3  // The argument. The sums pass through r4-r7, which LDM and STM reach.

  // The stack frame.
  ut_set .Lslot_sums, 0  // The argument `sums`.
  ut_set .Lframe, 4

  ut_begin \name
  ut_armv6m_enter .Lframe
  str sums, [sp, #.Lslot_sums]
  mov patch_end, r2
  ldm sums!, {r4-r7}
  mov sum_0, r4
  mov sum_1, r5
  mov sum_2, r6
  mov sum_3, r7
  movs to_filter_0, #0
  ut_armv6m_constant to_filter_1, .Lfilter_bytes
  adds to_filter_2, to_filter_1, to_filter_1
  adds to_filter_3, to_filter_2, to_filter_1
1:  // For every 8 codes.
  .irp index, 0, 1, 2, 3, 4, 5, 6, 7
    // The loads that extend the sign take no immediate offset, so that is a step of its own.
    .if .Lcode_bytes == 2
      ldrh code, [patch, #(2 * \index)]
      sxth code, code
    .else
      ldrb code, [patch, #\index]
      .if .Lis_signed
        sxtb code, code
      .endif
    .endif
    ut_armv6m_products_mac sum_0, to_filter_0, \index
    ut_armv6m_products_mac sum_1, to_filter_1, \index
    ut_armv6m_products_mac sum_2, to_filter_2, \index
    ut_armv6m_products_mac sum_3, to_filter_3, \index
    .if .Lweight_bits == 8 || (\index % 2) == 1
      adds weights, #1
    .endif
  .endr
  adds patch, #(8 * .Lcode_bytes)
  cmp patch, patch_end
  ut_armv6m_far_bne 1b
  ldr sums, [sp, #.Lslot_sums]
  mov r4, sum_0
  mov r5, sum_1
  mov r6, sum_2
  mov r7, sum_3
  stm sums!, {r4-r7}
  ut_armv6m_leave .Lframe
  ut_end \name
.endm

// Adds `code` times one filter's weight to `sum`. The code's `index` selects the half of a byte
// that holds a 4-bit weight.
.macro ut_armv6m_products_mac sum:req, to_filter:req, index:req
  ldrsb product, [weights, \to_filter]
  .if .Lweight_bits == 4 && (\index % 2) == 0
    lsls product, product, #28
    asrs product, product, #28
  .elseif .Lweight_bits == 4
    asrs product, product, #4
  .endif
  muls product, code, product
  add \sum, product
.endm
