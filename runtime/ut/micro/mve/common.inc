// What the Helium microkernels share: frames, addressing and requantization.
// scaling.hpp describes the words that requantization reads.
#ifndef UT_MVE_COMMON_INC
#define UT_MVE_COMMON_INC

#include "../assembly.inc"

// `frame` is 4 more than a multiple of 8, which keeps the stack aligned.
.macro ut_mve_enter name, frame
  ut_begin \name
  push {r4-r11, lr}
  vpush {d8-d15}
  sub sp, #\frame
.endm

.macro ut_mve_leave name, frame
  add sp, #\frame
  vpop {d8-d15}
  pop {r4-r11, pc}
  ut_end \name
.endm

.macro ut_mve_constant to, value
  .if (\value) < 0 && (\value) >= -256
    mvn \to, #(-1 - (\value))
  .else
    movw \to, #((\value) & 0xffff)
    .if ((\value) >> 16) != 0
      movt \to, #(((\value) >> 16) & 0xffff)
    .endif
  .endif
.endm

// Leaves the flags alone, and needs no spare register.
.macro ut_mve_move pointer, bytes
  .if (\bytes) >= 4096
    add \pointer, \pointer, #((\bytes) & 0xff000)
    .if (\bytes) >> 20
      add \pointer, \pointer, #((\bytes) & 0xff00000)
    .endif
  .elseif (\bytes) <= -4096
    sub \pointer, \pointer, #(-(\bytes) & 0xff000)
    .if -(\bytes) >> 20
      sub \pointer, \pointer, #(-(\bytes) & 0xff00000)
    .endif
  .endif
  .if (\bytes) > 0 && ((\bytes) & 0xfff) != 0
    addw \pointer, \pointer, #((\bytes) & 0xfff)
  .elseif (\bytes) < 0 && (-(\bytes) & 0xfff) != 0
    subw \pointer, \pointer, #(-(\bytes) & 0xfff)
  .endif
.endm

// A load or a store that then moves its pointer, for free if the step is within `reach`.
.macro ut_mve_access instruction, vector, pointer, step, reach=127
  .if (\step) != 0 && (\step) <= \reach && (\step) >= -\reach
    \instruction \vector, [\pointer], #(\step)
  .else
    \instruction \vector, [\pointer]
    ut_mve_move \pointer, (\step)
  .endif
.endm

// Sets the predicate to the first `count` lanes of `bits` bits.
.macro ut_mve_first_lanes bits, count, temp
  mov \temp, #(\count)
  vctp.\bits \temp
.endm

// Starts or continues the dot product of two vectors of bytes. `sum` is an even register.
.macro ut_mve_dot opens, sum, a, b
  .if \opens
    vmladav.s8 \sum, \a, \b
  .else
    vmladava.s8 \sum, \a, \b
  .endif
.endm

// Rescales four sums and adds the zero point. `temp` is used if .Lamplifies or .Lkeeps_negatives.
.macro ut_mve_rescale sums, multipliers, shifts, zero_point, temp
  .if .Lamplifies
    vshr.u32 \temp, \shifts, #8
    vshl.s32 \sums, \sums, \temp
  .endif
  .if .Lrounds_once
    vqdmulh.s32 \sums, \sums, \multipliers
    // Where the shift will give an even number, one less keeps a half from rounding up.
    .if .Lto_even
      vshl.s32 \temp, \sums, \shifts
      vmvn \temp, \temp
      vshl.i32 \temp, \temp, #31
      vshr.s32 \temp, \temp, #31
      vadd.i32 \sums, \sums, \temp
    .endif
  .else
    vqrdmulh.s32 \sums, \sums, \multipliers
  .endif
  // One less makes a negative half round away from zero.
  .if .Lkeeps_negatives
    .if .Lamplifies
      vand \temp, \sums, \shifts
      vshr.s32 \temp, \temp, #31
    .else
      vshr.s32 \temp, \sums, #31
    .endif
    vadd.i32 \sums, \sums, \temp
  .endif
  vrshl.s32 \sums, \sums, \shifts
  vadd.i32 \sums, \sums, \zero_point
.endm

// The GNU assembler takes this operand for a float if it has a dot or an `e`, hence the symbol.
.macro ut_mve_splat vector, code
  ut_set ut_splat, (\code) & 0xff
  vmov.i8 \vector, #ut_splat
.endm

// The part of the clamp that saturating to bytes has not done.
.macro ut_mve_limit codes, temp
  .if .Llow > -128
    ut_mve_splat \temp, .Llow
    vmax.s8 \codes, \codes, \temp
  .endif
  .if .Lhigh < 127
    ut_mve_splat \temp, .Lhigh
    vmin.s8 \codes, \codes, \temp
  .endif
.endm

// Leaves a code in the low byte of each word.
.macro ut_mve_narrow sums, temp
  vqmovnb.s32 \sums, \sums
  vqmovnb.s16 \sums, \sums
  ut_mve_limit \sums, \temp
.endm

// The codes of four dot products, with their quad's scales in q4-q6.
.macro ut_mve_quad_codes codes, a, b, c, d, zero_point, temp
  vmov \codes[2], \codes[0], \a, \c
  vmov \codes[3], \codes[1], \b, \d
  vadd.i32 \codes, \codes, q4
  ut_mve_rescale \codes, q5, q6, \zero_point, \temp
  ut_mve_narrow \codes, \temp
.endm

.macro ut_mve_load_scales pointer
  vldrw.u32 q4, [\pointer], #16
  vldrw.u32 q5, [\pointer], #16
  vldrw.u32 q6, [\pointer], #16
.endm

// Stores a quad. With fewer than four channels, the predicate must hold their lanes.
.macro ut_mve_store_quad codes, pointer, step
  .if .Lchannels < 4
    vpst
    ut_mve_access vstrbt.32, \codes, \pointer, \step
  .else
    ut_mve_access vstrb.32, \codes, \pointer, \step
  .endif
.endm

// Steps `channel` to the next block, of which the last overlaps. Goes to `again` if one is left.
.macro ut_mve_next_block channel, block, temp, again
  .if .Lchannels > \block
    ut_mve_constant \temp, (.Lchannels-\block)
    .if .Lchannels % \block
      subs \temp, \temp, \channel
      add \channel, \channel, #\block
      beq 9f
      subs \temp, #\block
      it lt
      addlt \channel, \channel, \temp
      b \again
9:
    .else
      cmp \channel, \temp
      add \channel, \channel, #\block
      bne \again
    .endif
  .endif
.endm

#endif
