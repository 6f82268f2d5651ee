// Requantization on ARMv6-M, which turns a 32-bit sum into an int8 code. scaling.hpp explains the
// method and the six words of a channel: offset, span, slope, intercept, multiplier and base.
#ifndef UT_ARMV6M_SCALING_INC
#define UT_ARMV6M_SCALING_INC

#include "thumb.inc"

#define UT_ARMV6M_SCALING_PARAMETERS \
    doubt_bits:req, rounds_once:req, zero_point:req, low:req, high:req
#define UT_ARMV6M_SCALING_ARGUMENTS \doubt_bits, \rounds_once, \zero_point, \low, \high

// Declares the parameters and the registers of every routine that requantizes.
.macro ut_armv6m_declare_scaling UT_ARMV6M_SCALING_PARAMETERS
  ut_set .Ldoubt_bits, \doubt_bits    // The line is too high by less than 2^doubt_bits.
  ut_set .Lrounds_once, \rounds_once  // 1 to round once, or 0 to round twice as TFLite Micro does.
  ut_set .Lzero_point, \zero_point    // The zero point of the output.
  ut_set .Llow, \low                  // The lowest code that the activation lets through.
  ut_set .Lhigh, \high                // The highest such code.

  ut_register packed, r0    // The next word of the packed weights and scales.
  ut_register out, r1       // Where codes are stored.
  ut_register distance, r2  // A sum plus its channel's offset.
  ut_register span, r3      // The channel's next three words, in the order that LDM loads them.
  ut_register slope, r4
  ut_register intercept, r5
  ut_register spare, r6     // Requantization overwrites this.
  ut_register code, r7      // The result, in the low byte. The other bytes are arbitrary.
.endm

// Turns `distance` into `code`, and changes no other register but `spare`. `packed` must point at
// the channel's multiplier, where loading the intercept leaves it. The last three arguments are
// the registers that hold those words, and may be high ones.
//
// This is only the usual path. It branches to the rare ones in a ut_armv6m_scale_rare with the same
// digit `id`, which must follow within 256 bytes.
.macro ut_armv6m_scale id:req, span:req, slope:req, intercept:req
  // As an unsigned number a negative distance is huge, so one test finds both ends of the clamp.
  cmp distance, \span
  bhs 1\id\()f
  mov code, \slope
  muls code, distance, code
  add code, \intercept
  // That line has the code in its top byte. It is in doubt if its fraction is below its error.
  lsls spare, code, #8
  lsrs spare, spare, #(8 + .Ldoubt_bits)
  beq 2\id\()f
  lsrs code, code, #24
3\id\():
.endm

// The rare paths of the ut_armv6m_scale with this `id`. Nothing may fall through into them.
.macro ut_armv6m_scale_rare id:req
1\id\():
  // The code is clamped. It is high + (low - high) * the sign bit of the distance, modulo 256.
  // For the whole range of int8 that factor is 1.
  lsrs code, distance, #31
  .if .Lhigh - .Llow != 255
    movs spare, #((.Llow - .Lhigh) & 255)
    muls code, spare, code
  .endif
  adds code, #(.Lhigh & 255)
  b 3\id\()b
2\id\():
  // The line is in doubt, so the code is computed exactly. The caller may have a value in lr.
  mov spare, lr
  .if .Lrounds_once
    bl ut_armv6m_rescale_once
  .else
    bl ut_armv6m_rescale
  .endif
  mov lr, spare
  adds code, #(.Lzero_point & 255)
  b 3\id\()b
.endm

// Stores `code` at `position` bytes into the output. STRB reaches only 31 bytes, so `out` moves
// when it must. .Lout_moved is how far it has moved, and the caller starts it at 0.
.macro ut_armv6m_store position:req
  .if (\position) < .Lout_moved || (\position) > .Lout_moved + 31
    ut_armv6m_add out, ((\position)-.Lout_moved), spare
    ut_set .Lout_moved, \position
  .endif
  strb code, [out, #((\position) - .Lout_moved)]
.endm

// Defines the exact path as the function `symbol`, which rescales distance + base as `rescale_for`
// in sums.hpp does. Only ut_armv6m_scale_rare calls it, so it has a convention of its own: it
// takes r0 and r2, returns r7, and keeps every other register. Its stack holds only r1-r4.
.macro ut_armv6m_define_rescale symbol:req, rounds_once:req
  ut_register packed, r0  // Points at the channel's multiplier, which its base follows.
  ut_register distance, r2
  ut_register value, r7   // The accumulator, and at the end the result.
  ut_register shift, r4   // A positive shift is to the left.
  // While multiplying:
  ut_register multiplier_low, r1  // The halfwords of the two factors.
  ut_register multiplier_high, r3
  ut_register value_low, r2
  ut_register value_high, r7
  ut_register middle, r1          // The two partial products that are worth 2^16 each.
  ut_register lower, r2
  ut_register upper, r7           // The partial product that is worth 2^32.
  ut_register part, r3            // Bits on their way from one partial product to another.
  // While rounding:
  ut_register rounded_up, r3  // 1 if the multiply has rounded up.
  ut_register addend, r1

  // This is ut_begin, but for a function that other files cannot see.
  .syntax unified
  .thumb
  .section .text.\symbol, "ax", %progbits
  .p2align 1
  .type \symbol, %function
  .thumb_func
\symbol:
  push {r1-r4}
  ldr value, [packed, #4]
  adds value, value, distance
  // The shift is the low byte of the intercept. A left shift comes before the multiply.
  subs shift, packed, #4
  ldrb shift, [shift]
  sxtb shift, shift
  cmp shift, #0
  ble 1f
  lsls value, shift
  movs shift, #0
1:
  // ARMv6-M has no long multiply, so four multiplies of halfwords make the product. Without its
  // low 16 bits, which cannot change the result, it ends up as (upper << 16) + lower.
  ldrh multiplier_low, [packed]
  uxth value_low, value
  asrs value_high, value, #16
  movs part, value_low
  muls part, multiplier_low, part
  lsrs part, part, #16
  muls middle, value_high, multiplier_low
  adds middle, middle, part
  ldrh multiplier_high, [packed, #2]
  muls lower, multiplier_high, value_low
  muls upper, multiplier_high, value_high
  uxth part, middle
  adds lower, lower, part
  asrs middle, middle, #16
  adds upper, upper, middle

  // Divide the product by 2^31. The carry flag is the last bit shifted out, so adding it rounds.
  lsls value, upper, #1
  .if \rounds_once
    lsls rounded_up, lower, #17
    lsrs rounded_up, rounded_up, #31
  .endif
  lsrs lower, lower, #15
  adcs value, lower

  // A right shift comes last, and rounds in the same way.
  negs shift, shift
  beq 2f
  .if \rounds_once
    // Only the shift is to round, so the rounding of the multiply is taken back.
    subs value, value, rounded_up
  .else
    // Taking 1 from a negative value makes its halves round away from zero.
    asrs addend, value, #31
    adds value, value, addend
  .endif
  movs addend, #0
  asrs value, shift
  adcs value, addend
2:
  pop {r1-r4}
  bx lr
  ut_end \symbol
.endm

ut_armv6m_define_rescale ut_armv6m_rescale, rounds_once=0
ut_armv6m_define_rescale ut_armv6m_rescale_once, rounds_once=1

#endif
