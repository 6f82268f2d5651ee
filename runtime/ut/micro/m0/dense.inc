// A dense layer: 1 row x 8 channels, 22 cycles for 8 MACs.
// dense.hpp has the layouts and the C++ twin.
//
//   r0  weights                        r2  the input's index, which rises to 0     r4, r5  weights
//   r1  the end of the input           r3  an input                                r6      spare
//   r7  r1 + 1, for every other step   r8-r12, lr  sums
#include "scaling.inc"

.set .Lm0_dense_totals, 0
.set .Lm0_dense_starts, 32
.set .Lm0_dense_in_end, 48
.set .Lm0_dense_out, 52
.set .Lm0_dense_out_end, 56
.set .Lm0_dense_scales, 60
.set .Lm0_dense_frame, 68

.macro ut_m0_dense_mac sum, form
  muls \form, r3, \form
  add \sum, \form
.endm

.macro ut_m0_dense_quad word, whole, upper, reversed
  lsrs r6, \word, #16
  ut_m0_dense_mac \upper, r6
  .if .Lwide
    lsrs r6, \word, #8
    ut_m0_dense_mac r10, r6
    lsrs r6, \word, #24
    ut_m0_dense_mac r11, r6
  .else
    rev r6, \word
    ut_m0_dense_mac \reversed, r6
  .endif
  ut_m0_dense_mac \whole, \word
.endm

.macro ut_m0_dense_step end
  ldrsb r3, [\end, r2]
  .if .Lquads == 2
    ldm r0!, {r4, r5}
    ut_m0_dense_quad r5, r11, r12, lr
  .else
    ldm r0!, {r4}
  .endif
  ut_m0_dense_quad r4, r8, r9, r10
.endm

// Sets the flags to "equal" at the end of the input.
.macro ut_m0_dense_steps count
  .rept (\count) / 2
    ut_m0_dense_step r1
    ut_m0_dense_step r7
    adds r2, #2
  .endr
  .if (\count) % 2
    ut_m0_dense_step r1
    adds r2, #1
  .endif
.endm

.macro ut_m0_dense_rewind
  ldr r1, [sp, #.Lm0_dense_in_end]
  adds r7, r1, #1
  ut_m0_set r2, .Ldepth
  negs r2, r2
.endm

// The sums start at what the 128 added to each weight will contribute, negated.
.macro ut_m0_dense_find_starts
  ut_m0_dense_rewind
  movs r4, #0
  .if .Ldepth % 2
    ldrsb r3, [r1, r2]
    negs r4, r3
    adds r2, #1
  .endif
  .if .Ldepth > 1
1:
    ldrsb r3, [r1, r2]
    ldrsb r5, [r7, r2]
    subs r4, r4, r3
    subs r4, r4, r5
    adds r2, #2
    bne 1b
  .endif
  lsls r4, r4, #7
  lsls r5, r4, #8
  adds r5, r5, r4
  lsls r6, r5, #8
  adds r6, r6, r4
  lsls r7, r6, #8
  adds r7, r7, r4
  add r1, sp, #.Lm0_dense_starts
  stm r1!, {r4-r7}
.endm

// Appends the sums of a quad's channels at r1.
.macro ut_m0_dense_split whole, upper, reversed
  mov r2, \whole
  mov r5, \upper
  mov r3, \reversed
  lsls r6, r5, #16
  subs r7, r2, r6
  lsls r6, r5, #8
  subs r3, r3, r6
  lsls r6, r7, #24
  subs r3, r3, r6
  ut_m0_dense_pair r4, r5, r5, lsls
  subs r3, r3, r5
  lsls r6, r5, #16
  adds r3, r3, r6
  ut_m0_dense_pair r2, r3, r7, lsrs
  stm r1!, {r2-r5}
.endm

// Splits `both`, which is low + 256 * high. `shift` by 8 moves 16 bits of high from r3 into place.
.macro ut_m0_dense_pair low, high, both, shift
  \shift r6, r3, #8
  subs \low, \both, r6
  lsls \low, \low, #8
  asrs \low, \low, #8
  subs \high, \both, \low
  asrs \high, \high, #8
.endm

.macro ut_m0_dense_split_wide
  mov r2, r8
  mov r3, r10
  mov r4, r9
  mov r5, r11
  lsls r6, r3, #8
  subs r2, r2, r6
  lsls r6, r4, #8
  subs r3, r3, r6
  lsls r6, r5, #8
  subs r4, r4, r6
  stm r1!, {r2-r5}
.endm

// void name(const uint32_t* weights, const int8_t* in, int8_t* out)
.macro ut_m0_dense name:req, depth:req, channels:req, quads:req, wide:req, shared_scales:req, \
    unroll:req, doubt_bits:req, rounds_once:req, zero_point:req, low:req, high:req
  ut_set .Ldepth, \depth
  ut_set .Lchannels, \channels
  ut_set .Lquads, \quads
  ut_set .Lwide, \wide
  ut_set .Lshared_scales, \shared_scales
  ut_set .Lunroll, \unroll
  ut_set .Ldoubt_bits, \doubt_bits
  ut_set .Lrounds_once, \rounds_once
  ut_set .Lzero_point, \zero_point
  ut_set .Llow, \low
  ut_set .Lhigh, \high

  ut_begin \name
  ut_m0_enter .Lm0_dense_frame
  ut_m0_add r1, .Ldepth, r4
  str r1, [sp, #.Lm0_dense_in_end]
  str r2, [sp, #.Lm0_dense_out]
  ut_m0_add r2, .Lchannels, r4
  str r2, [sp, #.Lm0_dense_out_end]
  .if .Lshared_scales
    str r0, [sp, #.Lm0_dense_scales]
    adds r0, #20
  .endif
  ut_m0_dense_find_starts
2:
  add r1, sp, #.Lm0_dense_starts
  ldm r1!, {r4-r7}
  mov r8, r7
  mov r9, r5
  .if .Lwide
    mov r10, r6
    mov r11, r4
  .else
    mov r10, r7
    mov r11, r7
    mov r12, r5
    mov lr, r7
  .endif
  ut_m0_dense_rewind
  ut_m0_dense_steps (.Ldepth%.Lunroll)
3:
  ut_m0_dense_steps .Lunroll
  bne 3b
  add r1, sp, #.Lm0_dense_totals
  .if .Lwide
    ut_m0_dense_split_wide
  .else
    ut_m0_dense_split r8, r9, r10
    .if .Lquads == 2
      ut_m0_dense_split r11, r12, lr
    .endif
  .endif

  // r8 walks the totals up to r9. With shared scales r11 walks the offsets.
  mov r9, r1
  mov r8, sp
  ldr r1, [sp, #.Lm0_dense_out_end]
  mov r10, r1
  ldr r1, [sp, #.Lm0_dense_out]
  .if .Lshared_scales
    mov r11, r0
    ldr r0, [sp, #.Lm0_dense_scales]
    ldm r0!, {r3-r5}
  .endif
4:
  .if .Lshared_scales
    mov r6, r11
    ldm r6!, {r2}
    mov r11, r6
  .else
    ldm r0!, {r2-r5}
  .endif
  mov r6, r8
  ldm r6!, {r7}
  mov r8, r6
  adds r2, r2, r7
  ut_m0_scale 0
  strb r7, [r1]
  adds r1, #1
  .if .Lshared_scales == 0
    adds r0, #8
  .endif
  cmp r1, r10
  beq 5f
  cmp r8, r9
  bne 4b
  str r1, [sp, #.Lm0_dense_out]
  .if .Lshared_scales
    mov r0, r11
  .endif
  b 2b
5:
  ut_m0_leave .Lm0_dense_frame
  ut_m0_scale_aside 0
  ut_end \name
.endm
