// Dense layers on ARMv6-M. This file calls dense.inc, and has its C++ twin.
//
// Packed by  utcodegen/isa/armv6m/dense.py
//
// A group is the one or two quads of channels (Spec::quads) that are summed together. It has a step
// for each input. Every weight is stored with 128 added, so that it is not negative.
//
//   table:  | the shared scales, if any | group | group | ... |
//   group:  | step | step | ... | the scales of each channel |
//   step:   | c0 c1 c2 c3 |   one such word for each quad
//
// The scales are the six words of scaling.hpp. With Spec::shared_scales the last five come once, at
// the start, and each channel keeps only its offset.
//
// Three multiplies serve the four channels of a word. An input is multiplied by the word, by its
// upper half, and by its bytes in reverse. If the channels' sums are S0 to S3, the three totals are
//
//   whole     S0 + (S1 << 8) + (S2 << 16) + (S3 << 24)
//   upper     S2 + (S3 << 8)
//   reversed  S3 + (S2 << 8) + (S1 << 16) + (S0 << 24)
//
// The sums can be recovered from these if each fits in 24 bits. Where one may not, Spec::wide takes
// four multiplies, by the word shifted right by 0, 1, 2 and 3 bytes. Each sum is then one total
// less 256 times the next.
#ifndef UT_RELEASE_MICRO_ARMV6M_DENSE_HPP
#define UT_RELEASE_MICRO_ARMV6M_DENSE_HPP

#include "../routine.hpp"
#include "gather.hpp"
#include "scaling.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace armv6m {

using DenseRoutine = void(const uint32_t* weights, const int8_t* in, int8_t* out);

template <class Spec>
struct Dense {
  using Params = Packed;

  UT_INLINE static void run(const Params& params, const int8_t* in, int8_t* out) {
    RoutineOrTwin<UT_ARMV6M, Spec, Dense>::run(params.weights, in, out);
  }

  static void twin(const uint32_t* weights, const int8_t* in, int8_t* out) {
    const uint32_t* next = weights + (Spec::shared_scales ? scale_words - 1 : 0);
    for (int first = 0; first < Spec::channels; first += group) {
      uint32_t sums[group];
      for (int q = 0; q < Spec::quads; ++q) sum_quad(next + q, in, sums + 4 * q);
      next += Spec::depth * Spec::quads;
      for (int c = 0; c < lesser(Spec::channels - first, group); ++c) {
        out[first + c] = scale<Spec>(sums[c] + *next, Spec::shared_scales ? weights : next + 1);
        next += Spec::shared_scales ? 1 : scale_words;
      }
    }
  }

 private:
  static constexpr int group = 4 * Spec::quads;

  // The total of each input times `form` of its word, less what the added 128s contribute.
  template <class Form>
  static uint32_t total(const uint32_t* words, const int8_t* in, Form form) {
    uint32_t sum = 0;
    for (int i = 0; i < Spec::depth; ++i) {
      sum += as_unsigned(in[i]) * (form(words[i * Spec::quads]) - form(0x80808080));
    }
    return sum;
  }

  static void sum_quad(const uint32_t* words, const int8_t* in, uint32_t* sums) {
    const auto shifted = [=](int bytes) {
      return total(words, in, [=](uint32_t word) { return word >> 8 * bytes; });
    };
    if (Spec::wide) {
      for (int c = 0; c < 4; ++c) sums[c] = shifted(c);
      for (int c = 0; c < 3; ++c) sums[c] -= sums[c + 1] << 8;
      return;
    }
    const uint32_t upper = shifted(2), lower = shifted(0) - (upper << 16);
    const uint32_t reversed = total(words, in, [](uint32_t w) { return __builtin_bswap32(w); });
    const uint32_t odd = reversed - (upper << 8) - (lower << 24);  // S3 + ((S1 - S3) << 16)
    split_pair(upper, odd, sums + 2);
    split_pair(lower, ((odd - sums[3]) >> 16) + sums[3], sums);
  }

  // Recovers two sums. `both` is sums[0] + 256 * sums[1], and `hint` has the low 16 bits of
  // sums[1].
  static void split_pair(uint32_t both, uint32_t hint, uint32_t* sums) {
    sums[0] = signed_field<24>(both - (hint << 8));
    sums[1] = as_unsigned(as_signed(both - sums[0]) >> 8);
  }
};

// Copies `Run` bytes of a patch as they are.
template <int Run>
struct Copy {
  UT_INLINE static void move(int8_t* to, const int8_t* from) {
    scatter<Run, 1, 8>(to, from, [](int8_t* byte, uint32_t code) UT_INLINE_LAMBDA {
      *byte = static_cast<int8_t>(code);
    });
  }
};

// Runs a convolution as a dense layer on one patch at a time, which takes a sixteenth of the
// scratch that gemm.hpp needs. Each group of a grouped convolution has its own table of
// `TableWords` words.
template <class Spec, int TableWords>
struct DenseGemm {
  using Params = Packed;

  UT_INLINE static int8_t* patch(int8_t* tile, int) { return tile; }

  template <int Run, int Runs>
  UT_INLINE static void put(int8_t* patch, int run, const int8_t* from) {
    move_run<Copy<Run>, Run * Runs>(patch + run * Run, from);
  }

  UT_INLINE static void run(const Params& params, int group, const int8_t* tile, int, int8_t* out) {
    Dense<Spec>::run(Params{params.weights + group * TableWords}, tile, out);
  }
};

}  // namespace armv6m
}  // namespace UT_RELEASE
}  // namespace ut
#endif
