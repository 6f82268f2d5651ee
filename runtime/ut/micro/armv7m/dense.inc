// A dense layer. It sums one input row for 4 channels at a time. A step is one word of the input,
// and its 16 MACs take 33 cycles in the narrow form and 43 in the other. dense.hpp has the two
// forms, the layouts and the C++ twin.
#include "scaling.inc"

// void name(const uint32_t* weights, const int8_t* in, int8_t* out, uint32_t excess)
.macro ut_armv7m_dense name:req, depth:req, channels:req, narrow:req, weight_offset:req, \
    outliers:req, shared_scales:req, unroll:req, turns:req, UT_DSP_SCALING_PARAMETERS
  ut_set .Ldepth, \depth        // The input codes, at least 4.
  ut_set .Lchannels, \channels  // The outputs.
  ut_set .Lnarrow, \narrow      // 1 if the weights are small enough to add two products in one MUL.
  // What was added to each weight to store it unsigned. Only the C++ reads it, to find `excess`.
  ut_set .Lweight_offset, \weight_offset
  ut_set .Loutliers, \outliers  // 1 if some weights did not fit, and have the rest stored apart.
  ut_set .Lshared_scales, \shared_scales  // 1 if one multiplier and extra serve every channel.
  ut_set .Lunroll, \unroll      // The steps in one turn of the loop.
  ut_set .Lturns, \turns        // The turns, or 0. The steps that remain follow the loop.
  ut_dsp_declare_scaling UT_DSP_SCALING_ARGUMENTS

  // The registers while summing. `weights` rests on the word that was read last, so that the last
  // load of a turn can advance it for free. .Lweights_at counts the bytes read since.
  ut_register weights, r0
  ut_register in, r1
  ut_register codes, r2       // The four codes of a step.
  ut_register code, r3        // One of them, if the form is not narrow.
  ut_register odd_codes, r2   // In the narrow form, codes 1 and 3 as halfwords.
  ut_register even_codes, r3  // Codes 0 and 2.
  ut_register word_0, r4      // The weights of the step.
  ut_register word_1, r5
  ut_register word_2, r6
  ut_register word_3, r7
  ut_register sum_0, r8
  ut_register sum_1, r9
  ut_register sum_2, r10
  ut_register sum_3, r11
  ut_register mask, r12       // 0x00ff00ff, which picks the even bytes of a word.
  ut_register spare, lr

  // While finishing a channel. `in` is then at the end of the input.
  ut_register out, r2
  ut_register out_end, r3
  ut_register next_word, r4  // An outlier, or else the starting sum.
  ut_register outlier_code, r5
  ut_register outlier_weight, r6
  ut_register multiplier, r5
  ut_register extra, r6
  ut_register product_low, r4
  ut_register product_high, r7
  ut_register excess, lr     // What the weight offset and the packing add to every sum.

  // On entry, and at the end of a turn.
  ut_register given_excess, r3
  ut_register temp, r4
  ut_register shared_multiplier, r4
  ut_register shared_extra, r5
  ut_register limit, r2

  // The stack frame.
  ut_set .Lslot_out, 0          // `out` for the current quad.
  ut_set .Lslot_out_end, 4
  ut_set .Lslot_in, 8           // The start of the input.
  ut_set .Lslot_loop_end, 12    // `in` after the last turn.
  ut_set .Lslot_excess, 16
  ut_set .Lslot_multiplier, 20  // These two hold the shared scales.
  ut_set .Lslot_extra, 24
  ut_set .Lframe, 28

  ut_begin \name
  push {r4-r11, lr}
  sub sp, #.Lframe
  str in, [sp, #.Lslot_in]
  str given_excess, [sp, #.Lslot_excess]
  ut_add temp, out, .Lchannels, temp
  str temp, [sp, #.Lslot_out_end]
  ut_add temp, in, (4 * .Lunroll * .Lturns), temp
  str temp, [sp, #.Lslot_loop_end]
  .if .Lshared_scales
    ldm weights!, {shared_multiplier, shared_extra}
    str shared_multiplier, [sp, #.Lslot_multiplier]
    str shared_extra, [sp, #.Lslot_extra]
  .endif
  subs weights, #4
  mov mask, #0x00ff00ff
1:  // For each quad.
  str out, [sp, #.Lslot_out]
  .irp sum, sum_0, sum_1, sum_2, sum_3
    mov \sum, #0
  .endr
  ldr in, [sp, #.Lslot_in]
  .if .Lturns
2:  // For each turn.
    ut_armv7m_dense_codes (4 * .Lunroll)
    ldr limit, [sp, #.Lslot_loop_end]
    cmp in, limit
    bne 2b
  .endif
  ut_armv7m_dense_codes (.Ldepth - 4 * .Lunroll * .Lturns)
  .if .Lnarrow == 0
    // sum_0 and sum_1 have gathered whole products, whose high halves belong to channels 2 and 3.
    sub sum_0, sum_0, sum_2, lsl #16
    sub sum_1, sum_1, sum_3, lsl #16
  .endif
  ldr out, [sp, #.Lslot_out]
  ldr out_end, [sp, #.Lslot_out_end]
  ldr excess, [sp, #.Lslot_excess]
  ut_armv7m_dense_finish 0, sum_0
  ut_armv7m_dense_finish 1, sum_1
  ut_armv7m_dense_finish 2, sum_2
  ut_armv7m_dense_finish 3, sum_3
  .if .Lchannels % 4
    b 1b    // The last quad is short, and leaves the loop from ut_armv7m_dense_finish.
  .else
    bne 1b  // Channel 3 has just compared `out` with its end.
  .endif
5:
  add sp, #.Lframe
  pop {r4-r11, pc}
  ut_end \name
.endm

// Sums `count` codes, and advances `in` and `weights` past them. If they do not divide by 4, the
// last step overlaps the one before, and the codes that are read again have a weight of 0.
.macro ut_armv7m_dense_codes count:req
  ut_set .Lweights_at, 0
  ut_set .Lin_at, 0
  .rept (\count + 3) / 4
    .if .Lin_at + 4 >= \count
      ut_armv7m_dense_step (\count - 4), 1
    .else
      ut_armv7m_dense_step .Lin_at, 0
    .endif
    ut_set .Lin_at, .Lin_at + 4
  .endr
  .if \count
    adds in, #\count
  .endif
.endm

// Sums the four codes that lie `offset` past `in`.
.macro ut_armv7m_dense_step offset:req, advance:req
  ldr codes, [in, #\offset]
  ldr word_0, [weights, #(.Lweights_at + 4)]
  ldr word_1, [weights, #(.Lweights_at + 8)]
  ldr word_2, [weights, #(.Lweights_at + 12)]
  ut_set .Lweights_at, .Lweights_at + 16
  .if \advance
    ldr word_3, [weights, #.Lweights_at]!
  .else
    ldr word_3, [weights, #.Lweights_at]
  .endif
  eor codes, codes, #0x80808080  // This adds 128 to each code, which makes it unsigned.
  .if .Lnarrow
    and even_codes, codes, mask
    and odd_codes, mask, codes, lsr #8
    ut_armv7m_dense_one_channel word_0, sum_0
    ut_armv7m_dense_one_channel word_1, sum_1
    ut_armv7m_dense_one_channel word_2, sum_2
    ut_armv7m_dense_one_channel word_3, sum_3
  .else
    ut_armv7m_dense_one_code word_0, 0
    ut_armv7m_dense_one_code word_1, 1
    ut_armv7m_dense_one_code word_2, 2
    ut_armv7m_dense_one_code word_3, 3
  .endif
.endm

// The narrow form: `word` holds one channel's weights for the four codes. The high half of each
// product is the sum of two MACs. MULS is used where it can be, because it takes only 2 bytes.
.macro ut_armv7m_dense_one_channel word:req, sum:req
  and spare, \word, mask
  and \word, mask, \word, lsr #8
  mul spare, spare, even_codes
  muls \word, odd_codes, \word
  add \sum, \sum, spare, lsr #16
  add \sum, \sum, \word, lsr #16
.endm

// The other form: `word` holds the four channels' weights for the code at `byte`. One product has
// channels 0 and 2 in its halves, and the other has 1 and 3.
.macro ut_armv7m_dense_one_code word:req, byte:req
  ubfx code, codes, #(8 * \byte), #8
  and spare, \word, mask
  and \word, mask, \word, lsr #8
  mul spare, spare, code
  muls \word, code, \word
  add sum_0, spare
  add sum_1, \word
  add sum_2, sum_2, spare, lsr #16
  add sum_3, sum_3, \word, lsr #16
.endm

// Adds a channel's outliers and its starting sum, and then scales and stores it.
.macro ut_armv7m_dense_finish channel:req, sum:req
  ldr next_word, [weights, #4]!
  .if .Loutliers
    cmp next_word, #0
    bge 4f
3:  // For each outlier. It is a negative word: an offset from `in`, above 10 bits of weight.
    asrs outlier_code, next_word, #10
    sbfx outlier_weight, next_word, #0, #10
    ldrsb outlier_code, [in, outlier_code]
    ldr next_word, [weights, #4]!
    mla \sum, outlier_code, outlier_weight, \sum
    cmp next_word, #0
    blt 3b
4:
  .endif
  .if .Lshared_scales
    ldr multiplier, [sp, #.Lslot_multiplier]
    ldr extra, [sp, #.Lslot_extra]
  .else
    ldr multiplier, [weights, #4]
    ldr extra, [weights, #8]!
  .endif
  add \sum, next_word
  sub \sum, \sum, excess
  ut_armv7m_scale \sum, multiplier, extra, product_low, product_high
  strb \sum, [out], #1
  // Only one place in a quad can hold the layer's last channel, so only that one checks.
  .if \channel == (.Lchannels - 1) % 4
    cmp out, out_end
    .if \channel < 3
      beq 5f
    .endif
  .endif
.endm
