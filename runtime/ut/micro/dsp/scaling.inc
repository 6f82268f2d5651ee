// Requantization. scaling.hpp describes the forms and their words.
#ifndef UT_DSP_SCALING_INC
#define UT_DSP_SCALING_INC

#include "../assembly.inc"

// The left shift of a multiplier of 1 or more. It comes before ut_scale.
.macro ut_amplify sum, extra, temp
  .if .Lamplifies
    ubfx \temp, \extra, #8, #5
    lsl \sum, \sum, \temp
  .endif
.endm

// Where the shift will give an even number, one less keeps a half from rounding up.
.macro ut_lean_to_even sum, extra, temp
  .if .Lto_even
    asr \temp, \sum, \extra
    lsrs \temp, \temp, #1
    sbc \sum, \sum, #0
  .endif
.endm

// Leaves the output code in `sum`. It touches `temp` only if .Lneeds_temp, and it may be
// the multiplier.
.macro ut_scale sum, multiplier, extra, temp, shift
  .if .Lfitted
    smmla \sum, \sum, \multiplier, \extra
    ut_clamp \sum, \shift, \temp
  .elseif .Ldirect
    smmulr \sum, \sum, \multiplier
    ut_clamp \sum, 0, \temp
  .else
    .if .Lrounds_once
      smmul \sum, \sum, \multiplier
      ut_lean_to_even \sum, \extra, \temp
    .else
      smmlar \sum, \sum, \multiplier, \sum
      // One less makes a negative half round away from zero.
      .if .Lamplifies
        // A channel with no right shift must skip that, and this add then clears the carry.
        and \temp, \sum, \extra, lsl #16
        adds \sum, \sum, \temp, asr #31
      .elseif .Lkeeps_negatives
        add \sum, \sum, \sum, asr #31
      .endif
    .endif
    asrs \sum, \sum, \extra
    // The carry is the last bit shifted out, so adding it rounds.
    .if .Lzero_point >= 0
      adc \sum, \sum, #.Lzero_point
    .else
      sbc \sum, \sum, #(-1 - .Lzero_point)
    .endif
    ut_clamp \sum, 0, \temp
  .endif
.endm

.macro ut_clamp sum, shift, temp
  ut_set .Lvalue_bits, 8 * .Lcode_bytes - .Lis_signed
  .if .Llow == 0 || .Lis_signed == 0
    ut_saturate usat, .Lvalue_bits, \sum, \shift
    ut_set .Lfloor, 0
  .else
    ut_saturate ssat, (.Lvalue_bits+1), \sum, \shift
    ut_set .Lfloor, -(1 << .Lvalue_bits)
  .endif
  .if .Llow > .Lfloor
    ut_limit \sum, lt, .Llow, \temp
  .endif
  .if .Lhigh < (1 << .Lvalue_bits) - 1
    ut_limit \sum, gt, .Lhigh, \temp
  .endif
.endm

.macro ut_saturate instruction, bits, sum, shift
  .if \shift
    \instruction \sum, #\bits, \sum, asr #\shift
  .else
    \instruction \sum, #\bits, \sum
  .endif
.endm

.macro ut_limit sum, beyond, bound, temp
  .if \bound > 255 || \bound < -255
    movw \temp, #(\bound & 0xffff)
    .if \bound < 0
      sxth \temp, \temp
    .endif
    cmp \sum, \temp
    it \beyond
    mov\beyond \sum, \temp
  .elseif \bound >= 0
    cmp \sum, #\bound
    it \beyond
    mov\beyond \sum, #\bound
  .else
    cmn \sum, #-(\bound)
    it \beyond
    mvn\beyond \sum, #(-1 - \bound)
  .endif
.endm

.macro ut_store code, pointer, offset
  .if .Lcode_bytes == 2
    strh \code, [\pointer, #(\offset)]
  .else
    strb \code, [\pointer, #(\offset)]
  .endif
.endm

// Bytes 0 and 2 of a word of codes as halfwords or, with a rotation of 8, bytes 1 and 3.
.macro ut_widen to, word, rotation=0
  .if .Lis_signed
    sxtb16 \to, \word, ror #\rotation
  .else
    uxtb16 \to, \word, ror #\rotation
  .endif
.endm

// A paired sum takes what is added to every channel twice: once for each of its channels.
.macro ut_odd_share to, share, paired
  .if \paired
    add \to, \share, \share, lsl #.Lweight_bits
  .else
    mov \to, \share
  .endif
.endm

// Turns the sum over paired weights into the odd channel's own. A fitted line takes it unshifted.
.macro ut_unpair odd, even
  .if .Lpaired
    sub \odd, \odd, \even
    .if .Lfitted == 0
      asr \odd, \odd, #.Lweight_bits
    .endif
  .endif
.endm

// Takes pairs of int4 weights, at the top of each halfword, from a word of eight into `first` and
// the others. The word is the last of those.
.macro ut_unpack_nibbles first, second, third, word
  .irp pair, \first, \second, \third
    and \pair, \word, #0xf000f000
    lsl \word, \word, #4
  .endr
  and \word, \word, #0xf000f000
.endm

// Takes off a gain that the weights had, unless a fitted line allows for it.
.macro ut_remove_gain sum
  .if .Lnibbles && .Lfitted == 0
    asr \sum, \sum, #12
  .endif
.endm

// Steps `offset` to the next quad of channels, stopping at the value in the stack slot `last`.
.macro ut_next_quad offset, last, temp
  add \offset, \offset, #(4 * .Lcode_bytes)
  .if .Lchannels > 4 && (.Lchannels % 4) != 0
    ldr \temp, [sp, #\last]
    cmp \offset, \temp
    it hi
    movhi \offset, \temp
  .endif
.endm

#endif
