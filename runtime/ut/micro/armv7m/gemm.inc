// The matrix product of a convolution. It sums 3 pixels, p, q and r, for 2 channels at a time, with
// two MACs in each MUL. gemm.hpp has the method, the layouts and the C++ twin.
#include "scaling.inc"

// void name(const uint32_t* weights, const int8_t* tile, int8_t* out, int pixels)
.macro ut_armv7m_gemm name:req, steps:req, channels:req, stride:req, step_bytes:req, \
    pixel_bytes:req, wide:req, outliers:req, head:req, unroll:req, tail:req, tail_head:req, \
    tail_unroll:req, UT_DSP_SCALING_PARAMETERS
  ut_set .Lsteps, \steps              // The steps in a patch. Each is two of its elements.
  ut_set .Lchannels, \channels        // The output channels to compute for each pixel.
  ut_set .Lstride, \stride            // The codes from one output pixel to the next.
  ut_set .Lstep_bytes, \step_bytes    // From one step of a pixel to its next, in the tile.
  ut_set .Lpixel_bytes, \pixel_bytes  // From a step of one pixel to the same step of the next.
  ut_set .Lwide, \wide                // 1 if weights take 2 bytes each, and need no unpacking.
  ut_set .Loutliers, \outliers        // 1 if some weights are too large to share a multiply.
  ut_set .Lhead, \head                // The steps before the loop. If that is all, no loop.
  ut_set .Lunroll, \unroll            // The steps in one turn of the loop.
  // Pixels that are left over from the threes go through shorter code, this many at a time. It is 0
  // for a layer that cannot have any.
  ut_set .Ltail, \tail
  ut_set .Ltail_head, \tail_head      // `head` for that code.
  ut_set .Ltail_unroll, \tail_unroll  // `unroll` for that code.
  ut_dsp_declare_scaling UT_DSP_SCALING_ARGUMENTS

  // The registers while summing. `weights` rests on the word that was read last, so that the last
  // load of a turn can advance it for free. .Lweights_at counts the bytes read since.
  ut_register weights, r0
  ut_register tile, r1
  ut_register codes_p, r2      // A step of pixel p, as two halfwords.
  ut_register codes_q, r3
  ut_register codes_r, r4
  ut_register even_factor, r5  // The even channel's two weights for that step, as one number.
  ut_register odd_factor, r6
  ut_register spare, r7
  ut_register even_p, r8       // The even channel's sum for pixel p, and so on.
  ut_register even_q, r9
  ut_register even_r, r10
  ut_register odd_p, r11
  ut_register odd_q, r12
  ut_register odd_r, lr

  // While finishing a channel.
  ut_register out, r2        // The two channels' outputs for pixel p.
  ut_register out_end, r3
  ut_register next_word, r5  // An outlier, or else the first of the channel's two scaling words.
  ut_register last_word, r6  // The second of those.
  ut_register outlier_weight, r6
  ut_register outlier_address, r7
  ut_register product_low, r4
  ut_register product_high, r7

  // At the ends of the loops.
  ut_register limit, r2
  ut_register pixels_left, r3
  ut_register temp, r4

  // The stack frame.
  ut_set .Lslot_out, 0        // `out` for the current two channels.
  ut_set .Lslot_out_end, 4    // `out` after the last whole pair of channels.
  ut_set .Lslot_tile, 8       // `tile` at the start of p.
  ut_set .Lslot_tile_end, 12  // `tile` after the last step of p.
  ut_set .Lslot_weights, 16   // `weights` before the first channel.
  ut_set .Lslot_pixels_left, 20
  ut_set .Lframe, 28          // A word of padding keeps sp aligned to 8.

  ut_begin \name
  push {r4-r11, lr}
  sub sp, #.Lframe
  subs weights, #4
  str weights, [sp, #.Lslot_weights]
  subs pixels_left, #3
  .if .Ltail
    blt 4f
  .endif
1:  // For each three pixels.
  ut_armv7m_gemm_pixels 3, .Lhead, .Lunroll
  subs pixels_left, #3
  bge 1b
  .if .Ltail
4:
    adds pixels_left, #3
    beq 9f
5:  // For the pixels that are left over.
    ut_armv7m_gemm_pixels .Ltail, .Ltail_head, .Ltail_unroll
    subs pixels_left, #.Ltail
    bne 5b
9:
  .endif
  add sp, #.Lframe
  pop {r4-r11, pc}
  ut_end \name
.endm

// Computes every channel of the 1 to 3 pixels at `tile`, and stores them from `out` on. It leaves
// both pointers at the pixels that follow, and `pixels_left` as it was.
.macro ut_armv7m_gemm_pixels pixels:req, head:req, unroll:req
  str pixels_left, [sp, #.Lslot_pixels_left]
  str tile, [sp, #.Lslot_tile]
  .if \head < .Lsteps
    ut_add temp, tile, (.Lstep_bytes * .Lsteps), temp
    str temp, [sp, #.Lslot_tile_end]
  .endif
  ut_set .Lpaired_channels, .Lchannels / 2 * 2
  ut_add temp, out, .Lpaired_channels, temp
  str temp, [sp, #.Lslot_out_end]
  ldr weights, [sp, #.Lslot_weights]
2:  // For each pair of channels.
  ut_set .Lweights_at, 0
  str out, [sp, #.Lslot_out]
  ldr tile, [sp, #.Lslot_tile]
  ut_armv7m_gemm_load even_p, 0
  ut_armv7m_gemm_load odd_p, 0
  ut_armv7m_gemm_steps \pixels, \head, 1
  .if \head < .Lsteps
3:  // For each turn.
    ut_armv7m_gemm_steps \pixels, \unroll, 0
    ldr limit, [sp, #.Lslot_tile_end]
    cmp tile, limit
    bne 3b
  .endif
  ut_armv7m_gemm_finish \pixels, 0, even_p, even_q, even_r
  .if .Lchannels % 2
    // The last channel has no partner, so the loop ends half way through a pair.
    cmp out, out_end
    beq 8f
  .endif
  ut_armv7m_gemm_finish \pixels, 1, odd_p, odd_q, odd_r
  adds out, #2
  .if .Lchannels % 2
    b 2b
  .else
    cmp out, out_end
    bne 2b
  .endif
8:
  ldr tile, [sp, #.Lslot_tile]
  ldr pixels_left, [sp, #.Lslot_pixels_left]
  ut_add out, out, (\pixels * .Lstride - .Lpaired_channels), temp
  ut_add tile, tile, (\pixels * .Lpixel_bytes), temp
.endm

// Writes out `count` steps, and advances `weights` and `tile` past them. With `opens`, the first
// starts every pixel's sums from p's, which hold the starting sums.
.macro ut_armv7m_gemm_steps pixels:req, count:req, opens:req
  ut_set .Lstep, 0
  ut_set .Ltile_at, 0
  .rept \count
    ut_set .Lfirst, (\opens && .Lstep == 0)
    ut_set .Lstep, .Lstep + 1
    ut_set .Ladvance, (.Lstep == \count)
    ut_armv7m_gemm_step \pixels, .Lfirst, .Ladvance
  .endr
  ut_add tile, tile, .Ltile_at, spare
.endm

.macro ut_armv7m_gemm_step pixels:req, first:req, advance:req
  ldr codes_p, [tile, #.Ltile_at]
  .if \pixels > 1
    ldr codes_q, [tile, #(.Ltile_at + .Lpixel_bytes)]
  .endif
  .if \pixels > 2
    ldr codes_r, [tile, #(.Ltile_at + 2 * .Lpixel_bytes)]
  .endif
  ut_set .Ltile_at, .Ltile_at + .Lstep_bytes
  .if .Lwide
    ut_armv7m_gemm_load even_factor, 0
    ut_armv7m_gemm_load odd_factor, \advance
  .else
    // One word has the even channel in its even bytes and the odd channel in the others. Each lower
    // byte was raised by 128 so as not to borrow from the next, and that is taken off here. The top
    // byte was not, and gets its sign from the ASRS.
    ut_armv7m_gemm_load odd_factor, \advance
    and even_factor, odd_factor, #0x00ff00ff
    subs odd_factor, odd_factor, even_factor
    sub even_factor, even_factor, #0x00800080
    asrs odd_factor, odd_factor, #8
    subs odd_factor, #128
  .endif
  // Pixel p comes last, because in the first step the others read its starting sums.
  .if \pixels > 2
    ut_armv7m_gemm_mac \first, codes_r, even_r, odd_r
  .endif
  .if \pixels > 1
    ut_armv7m_gemm_mac \first, codes_q, even_q, odd_q
  .endif
  ut_armv7m_gemm_mac \first, codes_p, even_p, odd_p
.endm

// Adds one step of one pixel to both of its sums. The high half of each product holds two MACs.
// MULS is used where it can be, because it takes only 2 bytes.
.macro ut_armv7m_gemm_mac first:req, codes:req, even:req, odd:req
  mul spare, \codes, even_factor
  muls \codes, odd_factor, \codes
  .if \first
    add \even, even_p, spare, asr #16
    add \odd, odd_p, \codes, asr #16
  .else
    add \even, \even, spare, asr #16
    add \odd, \odd, \codes, asr #16
  .endif
.endm

// Loads the next word of the weights. With `advance`, the pointer catches up with the reading.
.macro ut_armv7m_gemm_load register:req, advance:req
  ut_set .Lweights_at, .Lweights_at + 4
  .if \advance
    ldr \register, [weights, #.Lweights_at]!
    ut_set .Lweights_at, 0
  .else
    ldr \register, [weights, #.Lweights_at]
  .endif
.endm

// Adds the outliers of `channel`, which is 0 or 1, and then scales and stores it for each pixel.
// It leaves `out` loaded, and `out_end` too where a comparison follows.
.macro ut_armv7m_gemm_finish pixels:req, channel:req, sum_p:req, sum_q:req, sum_r:req
  ut_armv7m_gemm_outliers \pixels, \sum_p, \sum_q, \sum_r
  ldr out, [sp, #.Lslot_out]
  .if \channel || .Lchannels % 2
    ldr out_end, [sp, #.Lslot_out_end]
  .endif
  ut_armv7m_gemm_load last_word, (\channel == 1)
  ut_armv7m_gemm_store \sum_p, \channel
  .if \pixels > 1
    ut_armv7m_gemm_store \sum_q, (.Lstride + \channel)
  .endif
  .if \pixels > 2
    ut_armv7m_gemm_store \sum_r, (2 * .Lstride + \channel)
  .endif
.endm

// Adds a channel's outliers, and leaves the word after them in `next_word`. `tile` is just past the
// last step of p.
.macro ut_armv7m_gemm_outliers pixels:req, sum_p:req, sum_q:req, sum_r:req
  ut_armv7m_gemm_load next_word, .Loutliers
  .if .Loutliers
    cmp next_word, #0
    bge 7f
6:  // For each outlier. It is a negative word: an offset from `tile`, above a byte of weight.
    add outlier_address, tile, next_word, asr #8
    sxtb outlier_weight, next_word
    ldrh codes_p, [outlier_address]
    .if \pixels > 1
      ldrh codes_q, [outlier_address, #.Lpixel_bytes]
    .endif
    .if \pixels > 2
      ldrh codes_r, [outlier_address, #(2 * .Lpixel_bytes)]
    .endif
    ldr next_word, [weights, #4]!
    mla \sum_p, codes_p, outlier_weight, \sum_p
    .if \pixels > 1
      mla \sum_q, codes_q, outlier_weight, \sum_q
    .endif
    .if \pixels > 2
      mla \sum_r, codes_r, outlier_weight, \sum_r
    .endif
    cmp next_word, #0
    blt 6b
7:
  .endif
.endm

// Scales and stores one sum. Of the multiplier and the extra, the one that is never negative comes
// first, so that it ends the outliers.
.macro ut_armv7m_gemm_store sum:req, offset:req
  .if .Lfitted
    ut_armv7m_scale \sum, next_word, last_word, product_low, product_high
  .else
    ut_armv7m_scale \sum, last_word, next_word, product_low, product_high
  .endif
  strb \sum, [out, #\offset]
.endm
