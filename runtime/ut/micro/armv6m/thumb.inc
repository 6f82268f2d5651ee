// Steps that take one instruction on Thumb-2 and several on ARMv6-M. Assume that each of them
// changes the flags.
//
// Most ARMv6-M instructions can only name the low registers, r0-r7. MOV, ADD and CMP can also name
// the high ones, so the routines keep their sums and loop limits in r8-r12 and lr.
#ifndef UT_ARMV6M_THUMB_INC
#define UT_ARMV6M_THUMB_INC

#include "../assembly.inc"

// Saves r4-r11 and lr, and reserves `frame_bytes` of stack. The arguments stay in r0-r3. Nine
// registers are pushed, so a frame of 4 more than a multiple of 8 keeps the stack aligned.
.macro ut_armv6m_enter frame_bytes:req
  push {r4-r7, lr}
  // PUSH cannot name r8-r11, so they go through the registers that were just saved.
  mov r4, r8
  mov r5, r9
  mov r6, r10
  mov r7, r11
  push {r4-r7}
  sub sp, #(\frame_bytes)
.endm

// Undoes ut_armv6m_enter, and returns.
.macro ut_armv6m_leave frame_bytes:req
  add sp, #(\frame_bytes)
  pop {r4-r7}
  mov r8, r4
  mov r9, r5
  mov r10, r6
  mov r11, r7
  pop {r4-r7, pc}
.endm

// Sets the low register `to` to a constant that is not negative. It is built a byte at a time,
// because a literal pool could be out of reach in unrolled code.
.macro ut_armv6m_constant to:req, value:req
  .if (\value) < 256
    movs \to, #(\value)
  .else
    ut_armv6m_constant \to, ((\value)>>8)
    lsls \to, \to, #8
    .if ((\value) & 255) != 0
      adds \to, #((\value) & 255)
    .endif
  .endif
.endm

// Adds any constant to the low register `to`. One beyond 255 either way goes through `temp`.
.macro ut_armv6m_add to:req, value:req, temp:req
  .if (\value) > 255
    ut_armv6m_constant \temp, (\value)
    adds \to, \to, \temp
  .elseif (\value) > 0
    adds \to, #(\value)
  .elseif (\value) < -255
    ut_armv6m_constant \temp, (0-(\value))
    subs \to, \to, \temp
  .elseif (\value) < 0
    subs \to, #(0 - (\value))
  .endif
.endm

// Adds a constant to the word at `slot` in the stack frame. The result also stays in `to`, and
// unless the constant is 0 the flags describe it. `temp` is as for ut_armv6m_add.
.macro ut_armv6m_advance slot:req, value:req, to:req, temp:req
  ldr \to, [sp, #\slot]
  ut_armv6m_add \to, (\value), \temp
  str \to, [sp, #\slot]
.endm

// Adds `term` to `sum`. If `is_first`, it starts the sum instead, which saves clearing it.
.macro ut_armv6m_accumulate sum:req, term:req, is_first:req
  .if \is_first
    mov \sum, \term
  .else
    add \sum, \term
  .endif
.endm

// A BNE that reaches 2 KiB, where the instruction itself reaches 256 bytes.
.macro ut_armv6m_far_bne target:req
  beq 99f
  b \target
99:
.endm

#endif
