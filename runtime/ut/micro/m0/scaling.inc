// Requantization. scaling.hpp describes the method and a channel's six words.
//
//   r0  the channel's words, just past `intercept`      r2  the distance, which is kept
//   r1  output                                          r6  spare;  r7  the code
#ifndef UT_M0_SCALING_INC
#define UT_M0_SCALING_INC

#include "thumb.inc"

// The usual path. `id` is a digit that pairs it with a ut_m0_scale_aside at most 256 bytes on.
.macro ut_m0_scale id, span=r3, slope=r4, intercept=r5
  cmp r2, \span
  bhs 1\id\()f
  mov r7, \slope
  muls r7, r2, r7
  add r7, \intercept
  lsls r6, r7, #8
  lsrs r6, r6, #(8 + .Ldoubt_bits)
  beq 2\id\()f
  lsrs r7, r7, #24
3\id\():
.endm

// The two other paths: a clamped code, and one too near a step for the line to decide.
.macro ut_m0_scale_aside id
1\id\():
  lsrs r7, r2, #31
  .if .Lhigh - .Llow != 255
    movs r6, #((.Llow - .Lhigh) & 255)
    muls r7, r6, r7
  .endif
  adds r7, #(.Lhigh & 255)
  b 3\id\()b
2\id\():
  mov r6, lr
  .if .Lrounds_once
    bl ut_m0_rescale_once
  .else
    bl ut_m0_rescale
  .endif
  mov lr, r6
  adds r7, #(.Lzero_point & 255)
  b 3\id\()b
.endm

// Stores the code `position` bytes into the output, of which r1 has passed .Lout_at.
.macro ut_m0_store position
  .if (\position) < .Lout_at || (\position) > .Lout_at + 31
    ut_m0_add r1, ((\position)-.Lout_at), r6
    ut_set .Lout_at, \position
  .endif
  strb r7, [r1, #((\position) - .Lout_at)]
.endm

// r7 = r2 + base, rescaled as by `rescale_for` in sums.hpp. These routines are private to the
// microkernels, and keep every other register.
.macro ut_m0_rescaler name, once
  .syntax unified
  .thumb
  .section .text.\name, "ax", %progbits
  .p2align 1
  .type \name, %function
  .thumb_func
\name:
  push {r1-r4}
  ldr r7, [r0, #4]
  adds r7, r7, r2
  subs r4, r0, #4
  ldrb r4, [r4]
  sxtb r4, r4
  cmp r4, #0
  ble 1f
  lsls r7, r4
  movs r4, #0
1:
  ldrh r1, [r0]
  uxth r2, r7
  asrs r7, r7, #16
  movs r3, r2
  muls r3, r1, r3
  lsrs r3, r3, #16
  muls r1, r7, r1
  adds r1, r1, r3
  ldrh r3, [r0, #2]
  muls r2, r3, r2
  muls r7, r3, r7
  uxth r3, r1
  adds r2, r2, r3
  asrs r1, r1, #16
  adds r7, r7, r1
  lsls r7, r7, #1
  .if \once
    lsls r3, r2, #17
    lsrs r3, r3, #31
  .endif
  // The carry is the last bit shifted out, so adding it rounds.
  lsrs r2, r2, #15
  adcs r7, r2
  negs r4, r4
  beq 2f
  .if \once
    // The shift alone is to round, so take that carry back.
    subs r7, r7, r3
  .else
    // One less makes a negative half round away from zero.
    asrs r1, r7, #31
    adds r7, r7, r1
  .endif
  movs r1, #0
  asrs r7, r4
  adcs r7, r1
2:
  pop {r1-r4}
  bx lr
  ut_end \name
.endm

  ut_m0_rescaler ut_m0_rescale, 0
  ut_m0_rescaler ut_m0_rescale_once, 1

#endif
