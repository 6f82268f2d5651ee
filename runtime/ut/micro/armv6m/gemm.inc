// A convolution's matrix product, for a tile of 6 pixels and one channel at a time. 6 MACs take
// 15 cycles on a Cortex-M0+.
//
// Three pixels a, b and c make a triple, and share two words, so that two multiplies serve all
// three. A step of the tile is two triples, for one element of the patch. gemm.hpp has the algebra,
// the layouts and the C++ twin.
//
// The routine has two paths. The direct one takes a full tile whose sums cannot leave their 21-bit
// fields. The chunked one takes any tile, and empties the fields as often as the weights require.
#include "scaling.inc"

// void name(const uint32_t* channels, const int8_t* tile, int8_t* out, int pixels)
.macro ut_armv6m_gemm name:req, depth:req, channels:req, stride:req, direct_head:req, \
    direct_unroll:req, head:req, unroll:req, chunk:req, UT_ARMV6M_SCALING_PARAMETERS
  ut_set .Ldepth, \depth                  // The elements of a patch, and so the steps of the tile.
  ut_set .Lchannels, \channels            // The output channels that one call computes.
  ut_set .Lstride, \stride                // The bytes from one output pixel to the next.
  ut_set .Ldirect_head, \direct_head      // The direct path's steps before its loop; 0 for no path.
  ut_set .Ldirect_unroll, \direct_unroll  // The steps in one turn of that loop, if steps remain.
  ut_set .Lhead, \head                    // The chunked path's steps before its loop.
  ut_set .Lunroll, \unroll                // The steps in one turn of that loop.
  ut_set .Lchunk, \chunk                  // The steps in a chunk, a multiple of `unroll`.
  ut_armv6m_declare_scaling UT_ARMV6M_SCALING_ARGUMENTS
  ut_set .Lstep_bytes, 16

  // Registers. `packed` is r0 throughout. While summing:
  ut_register tile, r1        // The next step of the tile.
  ut_register to_weights, r2  // The bytes from `tile` to that step's weight.
  ut_register weight, r3
  ut_register word_0, r4      // A step. Words 0 and 1 hold pixels 0-2, and the others 3-5.
  ut_register word_1, r5
  ut_register word_2, r6
  ut_register word_3, r7
  ut_register sum_0, r8       // The sum of each word's products.
  ut_register sum_1, r9
  ut_register sum_2, r10
  ut_register sum_3, r11
  ut_register loop_end, r12   // The value of `tile` that ends the loop.
  ut_register tile_end, lr    // Only the chunked path uses this.
  // While a triple's sums are split:
  ut_register rest, r5   // What remains of a sum after a field is taken out.
  ut_register field, r6  // The sum of one pixel.
  // While requantizing, r0-r7 are as scaling.inc names them. But the direct path splits as it goes,
  // so it moves three of the channel's words:
  ut_register offset, r3
  ut_register direct_intercept, r12
  ut_register direct_span, lr
  // The chunked path needs r5 for a pointer:
  ut_register next_total, r5  // Walks through the totals in the frame.
  ut_register chunked_intercept, r8
  ut_register totals_end, r9

  // The stack frame.
  ut_set .Lslot_totals, 0    // The chunked path's 32-bit total for each of the 6 pixels.
  ut_set .Lslot_tile, 24     // The argument `tile`.
  ut_set .Lslot_out, 28      // This channel's place in the first output pixel.
  ut_set .Lslot_out_end, 32  // That place after the last channel.
  ut_set .Lslot_pixels, 36   // The argument `pixels`.
  ut_set .Lframe, 44

  ut_begin \name
  ut_armv6m_enter .Lframe
  str r1, [sp, #.Lslot_tile]
  str r2, [sp, #.Lslot_out]
  ut_armv6m_add r2, .Lchannels, r4
  str r2, [sp, #.Lslot_out_end]
  .if .Ldirect_head
    cmp r3, #6
    ut_armv6m_far_bne 9f
    ut_armv6m_gemm_direct
9:
  .endif
  str r3, [sp, #.Lslot_pixels]
  ut_armv6m_gemm_chunked
  ut_end \name
.endm

// The direct path, to its return. The sums go from the registers straight to the output.
.macro ut_armv6m_gemm_direct
1:  // For each channel.
  ut_armv6m_gemm_start_channel
  .if .Ldirect_head < .Ldepth
    ut_armv6m_gemm_steps_ahead loop_end, .Ldepth
  .endif
  ut_armv6m_gemm_steps .Ldirect_head, triples=2, starts_sums=1
  .if .Ldirect_head < .Ldepth
    ut_armv6m_gemm_loop .Ldirect_unroll, triples=2
  .endif

  ldm packed!, {distance, span, slope, intercept}
  mov direct_span, span
  mov direct_intercept, intercept
  movs offset, distance
  ldr out, [sp, #.Lslot_out]
  ut_set .Lout_moved, 0
  ut_armv6m_gemm_split sum_0, sum_1, ut_armv6m_gemm_finish, 0, 1, 2
  // The first triple's rare paths lie here, where its conditional branches can reach them.
  b 2f
  .irp pixel, 0, 1, 2
    ut_armv6m_scale_rare \pixel
  .endr
2:
  ut_armv6m_gemm_split sum_2, sum_3, ut_armv6m_gemm_finish, 3, 4, 5
  ut_armv6m_gemm_end_channel
  ut_armv6m_far_bne 1b
  ut_armv6m_leave .Lframe
  .irp pixel, 3, 4, 5
    ut_armv6m_scale_rare \pixel
  .endr
.endm

// The chunked path, to its return. The sums are split and added to the totals in the frame after
// the first .Lhead + .Lchunk steps, and then after every .Lchunk.
.macro ut_armv6m_gemm_chunked
1:  // For each channel. The totals start at its offset, so they end as distances.
  ldr offset, [packed, #4]
  .irp pixel, 0, 1, 2, 3, 4, 5
    str offset, [sp, #(.Lslot_totals + 4 * \pixel)]
  .endr
  ut_armv6m_gemm_start_channel
  ut_armv6m_gemm_steps_ahead tile_end, .Ldepth
  .if .Lhead
    ut_armv6m_gemm_steps .Lhead, triples=2, starts_sums=1
    b 3f
  .endif
2:  // For each chunk.
  movs r3, #0
  .irp sum, sum_0, sum_1, sum_2, sum_3
    mov \sum, r3
  .endr
3:
  ut_armv6m_gemm_steps_ahead loop_end, .Lchunk
  .if .Lhead + .Lchunk < .Ldepth
    // The last chunk may be shorter than the others.
    cmp r3, tile_end
    bls 4f
    mov loop_end, tile_end
4:
  .endif
  // A tile of up to 3 pixels has a faster loop, which skips the second triple.
  ldr r3, [sp, #.Lslot_pixels]
  cmp r3, #3
  bhi 5f
  ut_armv6m_gemm_loop .Lunroll, triples=1
  b 6f
5:
  ut_armv6m_gemm_loop .Lunroll, triples=2
  ut_armv6m_gemm_split sum_2, sum_3, ut_armv6m_gemm_add_to_total, 3, 4, 5
6:
  ut_armv6m_gemm_split sum_0, sum_1, ut_armv6m_gemm_add_to_total, 0, 1, 2
  .if .Lhead + .Lchunk < .Ldepth
    cmp tile, tile_end
    ut_armv6m_far_bne 2b
  .endif

  // The offset is already in the totals, so what this loads into `distance` is not used.
  ldm packed!, {distance, span, slope, intercept}
  mov chunked_intercept, intercept
  ldr out, [sp, #.Lslot_out]
  add next_total, sp, #.Lslot_totals
  ldr r2, [sp, #.Lslot_pixels]
  lsls r2, r2, #2
  adds r2, r2, next_total
  mov totals_end, r2
7:  // For each pixel.
  ldm next_total!, {distance}
  ut_armv6m_scale 0, span, slope, chunked_intercept
  strb code, [out]
  ut_armv6m_add out, .Lstride, spare
  cmp next_total, totals_end
  bne 7b
  ut_armv6m_gemm_end_channel
  ut_armv6m_far_bne 1b
  ut_armv6m_leave .Lframe
  ut_armv6m_scale_rare 0
.endm

// Goes back to the first step, and finds this channel's weights from its first word. They lie as
// far apart as the steps of the tile, so `to_weights` stays the same while `tile` walks both.
.macro ut_armv6m_gemm_start_channel
  ldr tile, [sp, #.Lslot_tile]
  ldm packed!, {to_weights}
  adds to_weights, to_weights, packed
  subs to_weights, to_weights, tile
.endm

// Moves past the multiplier and the base, and to the next channel's output. The flags then say
// "equal" if that was the last channel.
.macro ut_armv6m_gemm_end_channel
  adds packed, #8
  ldr r1, [sp, #.Lslot_out_end]
  ut_armv6m_advance .Lslot_out, 1, r2, spare
  cmp r1, r2
.endm

// Sets the high register `to`, and r3 as well, to the address `count` steps after `tile`.
.macro ut_armv6m_gemm_steps_ahead to:req, count:req
  ut_armv6m_constant r3, (\count*.Lstep_bytes)
  adds r3, r3, tile
  mov \to, r3
.endm

// Adds steps to the sums, `unroll` to a turn, until `tile` reaches `loop_end`.
.macro ut_armv6m_gemm_loop unroll:req, triples:req
8:
  ut_armv6m_gemm_steps \unroll, \triples, starts_sums=0
  cmp tile, loop_end
  bne 8b
.endm

// Adds the next `count` steps to the sums of 1 or 2 `triples`. With `starts_sums` the first step
// sets them instead.
.macro ut_armv6m_gemm_steps count:req, triples:req, starts_sums:req
  ut_set .Lis_first, \starts_sums
  .rept \count
    ldrsb weight, [tile, to_weights]
    .if \triples == 2
      ldm tile!, {word_0, word_1, word_2, word_3}
      muls word_2, weight, word_2
      muls word_3, weight, word_3
      ut_armv6m_accumulate sum_2, word_2, .Lis_first
      ut_armv6m_accumulate sum_3, word_3, .Lis_first
    .else
      ldm tile!, {word_0, word_1}
      adds tile, #8
    .endif
    muls word_0, weight, word_0
    muls word_1, weight, word_1
    ut_armv6m_accumulate sum_0, word_0, .Lis_first
    ut_armv6m_accumulate sum_1, word_1, .Lis_first
    ut_set .Lis_first, 0
  .endr
.endm

// Splits a triple's sums, `first` = B + (A << 21) and `second` = C + (A << 10), into the sums A, B
// and C of the pixels numbered `a`, `b` and `c`. For each it runs the macro `use` with the pixel's
// number and the register of its sum. That macro must keep `rest`.
.macro ut_armv6m_gemm_split first:req, second:req, use:req, a:req, b:req, c:req
  // B is the low 21 bits of the first sum, with their sign.
  mov rest, \first
  lsls field, rest, #11
  asrs field, field, #11
  subs rest, rest, field
  \use \b, field
  // The rest is the low 11 bits of A, which are all that cover C in the second sum.
  lsrs rest, rest, #11
  mov r7, \second
  subs field, r7, rest
  lsls field, field, #11
  asrs field, field, #11
  subs rest, r7, field
  \use \c, field
  // Without C, the second sum is all of A.
  asrs rest, rest, #10
  \use \a, rest
.endm

// Requantizes and stores one pixel's sum, on the direct path.
.macro ut_armv6m_gemm_finish pixel:req, sum:req
  adds distance, \sum, offset
  ut_armv6m_scale \pixel, direct_span, slope, direct_intercept
  ut_armv6m_store (\pixel*.Lstride)
.endm

.macro ut_armv6m_gemm_add_to_total pixel:req, sum:req
  ldr r7, [sp, #(.Lslot_totals + 4 * \pixel)]
  adds r7, r7, \sum
  str r7, [sp, #(.Lslot_totals + 4 * \pixel)]
.endm
