// What the Helium routines share: stack frames, addressing and requantization.
//
// Three rules of Helium shape their register maps. VMLADAV leaves its sum in an even register, of
// which lr is one. A contiguous load or store that widens or narrows takes its address from r0-r7.
// LE and LETP count their loop in lr.
#ifndef UT_MVE_COMMON_INC
#define UT_MVE_COMMON_INC

#include "../assembly.inc"

// Saves r4-r11, lr and q4-q7, and reserves `frame_bytes` of stack. That must be 4 more than a
// multiple of 8, which keeps the stack aligned.
.macro ut_mve_enter frame_bytes:req
  push {r4-r11, lr}
  vpush {d8-d15}
  sub sp, #\frame_bytes
.endm

// Undoes ut_mve_enter, and returns.
.macro ut_mve_leave frame_bytes:req
  add sp, #\frame_bytes
  vpop {d8-d15}
  pop {r4-r11, pc}
.endm

// Sets `to` to any constant.
.macro ut_mve_constant to:req, value:req
  .if (\value) < 0 && (\value) >= -256
    mvn \to, #(-1 - (\value))
  .else
    movw \to, #((\value) & 0xffff)
    .if ((\value) >> 16) != 0
      movt \to, #(((\value) >> 16) & 0xffff)
    .endif
  .endif
.endm

// Adds a constant of up to 28 bits and either sign to `pointer`, in pieces that fit an immediate.
// It leaves the flags alone, and needs no spare register.
.macro ut_mve_move pointer:req, bytes:req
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

// Loads or stores `vector` with `instruction`, and then moves `pointer` by `step` bytes. The move
// is free within the instruction's `reach`, which is 127 bytes for VLDRB and 508 for VLDRW.
.macro ut_mve_access instruction:req, vector:req, pointer:req, step:req, reach=127
  .if (\step) != 0 && (\step) <= \reach && (\step) >= -\reach
    \instruction \vector, [\pointer], #(\step)
  .else
    \instruction \vector, [\pointer]
    ut_mve_move \pointer, (\step)
  .endif
.endm

// Sets the predicate to the first `count` lanes of `bits` bits. It stays until it is set again, and
// only the instructions that follow a VPST obey it.
.macro ut_mve_first_lanes bits:req, count:req, temp:req
  mov \temp, #(\count)
  vctp.\bits \temp
.endm

// Adds the dot product of two vectors of 16 bytes to `sum`. If `is_first`, it starts the sum.
.macro ut_mve_dot is_first:req, sum:req, a:req, b:req
  .if \is_first
    vmladav.s8 \sum, \a, \b
  .else
    vmladava.s8 \sum, \a, \b
  .endif
.endm

// Ends a loop over blocks of `block` channels. If one is left, it sets `channel` to that block's
// first channel and goes to the label `again`.
.macro ut_mve_next_block channel:req, block:req, temp:req, again:req
  .if .Lchannels > \block
    ut_mve_constant \temp, (.Lchannels-\block)  // The first channel of the last block.
    .if .Lchannels % \block
      subs \temp, \temp, \channel
      add \channel, \channel, #\block
      beq 9f
      // A last block that would pass the end moves back, and computes some channels again.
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

// The rest is requantization, which turns 32-bit sums into int8 codes. scaling.hpp draws the words
// that it reads.

#define UT_MVE_SCALING_PARAMETERS \
  amplifies:req, keeps_negatives:req, rounds_once:req, to_even:req, zero_point:req, low:req, \
  high:req
#define UT_MVE_SCALING_ARGUMENTS \
  \amplifies, \keeps_negatives, \rounds_once, \to_even, \zero_point, \low, \high

// Declares the parameters of every routine that requantizes.
.macro ut_mve_declare_scaling UT_MVE_SCALING_PARAMETERS
  // 1 to shift left before the multiply. That is needed if some channel's own shift is not to the
  // right, and for `to_even`.
  ut_set .Lamplifies, \amplifies
  // 1 if sums round twice and the clamp lets negative results through, so their halves need care.
  ut_set .Lkeeps_negatives, \keeps_negatives
  ut_set .Lrounds_once, \rounds_once  // 1 to round once, or 0 to round twice as TFLite Micro does.
  ut_set .Lto_even, \to_even          // 1 if that one rounding takes a half to the even neighbour.
  ut_set .Lzero_point, \zero_point    // The zero point of the output.
  ut_mve_declare_clamp \low, \high
.endm

.macro ut_mve_declare_clamp low:req, high:req
  ut_set .Llow, \low    // The lowest code that the activation lets through.
  ut_set .Lhigh, \high  // The highest such code.
.endm

// Rescales a vector of four sums in place, and adds the scalar register `zero_point`. The vector
// `temp` is overwritten only if .Lamplifies or .Lkeeps_negatives.
.macro ut_mve_rescale sums:req, multipliers:req, shifts:req, zero_point:req, temp:req
  .if .Lamplifies
    // The left shift is the second byte of the shift word.
    vshr.u32 \temp, \shifts, #8
    vshl.s32 \sums, \sums, \temp
  .endif
  .if .Lrounds_once
    vqdmulh.s32 \sums, \sums, \multipliers
    .if .Lto_even
      // Where a shift without rounding gives an even number, taking 1 keeps a half from rounding
      // up. So `temp` becomes -1 in those lanes, and 0 in the others.
      vshl.s32 \temp, \sums, \shifts
      vmvn \temp, \temp
      vshl.i32 \temp, \temp, #31
      vshr.s32 \temp, \temp, #31
      vadd.i32 \sums, \sums, \temp
    .endif
  .else
    vqrdmulh.s32 \sums, \sums, \multipliers
  .endif
  .if .Lkeeps_negatives
    // VRSHL rounds halves up. Taking 1 from a negative value makes them round away from zero.
    .if .Lamplifies
      // A lane with no right shift must stay as it is. The top bit of its shift word is clear.
      vand \temp, \sums, \shifts
      vshr.s32 \temp, \temp, #31
    .else
      vshr.s32 \temp, \sums, #31
    .endif
    vadd.i32 \sums, \sums, \temp
  .endif
  // The low byte of the shift word is not positive, so this shifts to the right.
  vrshl.s32 \sums, \sums, \shifts
  vadd.i32 \sums, \sums, \zero_point
.endm

// Fills every byte of `vector` with `code`. GNU as takes this operand for a float if it has a dot
// or an `e`, as a symbol does, unless it starts with 0x.
.macro ut_mve_splat vector:req, code:req
  vmov.i8 \vector, #0xff & (\code)
.endm

// Clamps bytes to .Llow and .Lhigh. Saturating to a byte has already done so for -128 and 127.
.macro ut_mve_clamp codes:req, temp:req
  .if .Llow > -128
    ut_mve_splat \temp, .Llow
    vmax.s8 \codes, \codes, \temp
  .endif
  .if .Lhigh < 127
    ut_mve_splat \temp, .Lhigh
    vmin.s8 \codes, \codes, \temp
  .endif
.endm

// Turns four rescaled sums into clamped codes, each in the low byte of its word.
.macro ut_mve_narrow sums:req, temp:req
  vqmovnb.s32 \sums, \sums
  vqmovnb.s16 \sums, \sums
  ut_mve_clamp \sums, \temp
.endm

// The last three macros serve the routines that keep a quad's sums in scalar registers. Those
// routines name the vectors of the quad's scales `starts`, `multipliers` and `shifts`.

// Loads a quad's scales, and moves `pointer` past them.
.macro ut_mve_load_scales pointer:req
  vldrw.u32 starts, [\pointer], #16
  vldrw.u32 multipliers, [\pointer], #16
  vldrw.u32 shifts, [\pointer], #16
.endm

// Requantizes the sums `a` to `d` into the vector `codes`.
.macro ut_mve_quad_codes codes:req, a:req, b:req, c:req, d:req, zero_point:req, temp:req
  // VMOV fills two lanes that are two apart, and gives its first scalar to the lower lane.
  vmov \codes[2], \codes[0], \a, \c
  vmov \codes[3], \codes[1], \b, \d
  vadd.i32 \codes, \codes, starts
  ut_mve_rescale \codes, multipliers, shifts, \zero_point, \temp
  ut_mve_narrow \codes, \temp
.endm

// Stores a quad's codes, and moves `pointer` by `step`. In a layer of fewer than four channels, the
// caller must have set the predicate to their lanes.
.macro ut_mve_store_quad codes:req, pointer:req, step:req
  .if .Lchannels < 4
    vpst
    ut_mve_access vstrbt.32, \codes, \pointer, \step
  .else
    ut_mve_access vstrb.32, \codes, \pointer, \step
  .endif
.endm

#endif
