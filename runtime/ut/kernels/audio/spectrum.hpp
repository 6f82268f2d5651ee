// The steps on either side of the FFT, from a frame of samples to the energy in each band.
//
// Lowered by  utcodegen/lowering/rules/audio/features.py
// Reads       input row y; except in FilterBank, each element before its result is written
// Writes      element by element
// Scratch     none
#ifndef UT_RELEASE_KERNELS_AUDIO_SPECTRUM_HPP
#define UT_RELEASE_KERNELS_AUDIO_SPECTRUM_HPP

#include "../../micro/dsp/pair.hpp"
#include "../../operator.hpp"

namespace ut {
inline namespace UT_RELEASE {

using Samples = Pair<int16_t>;

// Stores body(a, b) for each pair of `Count` samples. An odd last one is paired with a zero.
template <int Count, class Body>
UT_INLINE void map_pairs(const int16_t* a, const int16_t* b, int16_t* to, const Body& body) {
  repeat<Count / 2, 4>([&](int i) UT_INLINE_LAMBDA {
    body(Samples::at(a + 2 * i), Samples::at(b + 2 * i)).put(to + 2 * i);
  });
  constexpr int last = Count - 1;
  if (Count % 2) to[last] = body(Samples::of(a[last], 0), Samples::of(b[last], 0)).first();
}

template <int Shift>
struct Taper {
  struct Params {};

  template <class In, class Weights, class Out>
  UT_NOINLINE static void run(const Params&, Rows rows, In in, Weights weights, Out out) {
    for (int y = rows.begin; y < rows.end; ++y) {
      map_pairs<In::row_size>(in.row(y), weights.row(0), out.row(y),
                              [](Samples x, Samples weight)
                                  UT_INLINE_LAMBDA { return x.weighted<Shift>(weight); });
    }
  }
};

struct AutoScale {
  struct Params {};

  template <class In, class Out, class Bits>
  UT_NOINLINE static void run(const Params&, Rows, In in, Out out, Bits bits_out) {
    const int16_t* const x = in.row(0);
    const int32_t peak = peak_bits<In::row_size>(x);
    const int bits = peak > 0 ? __builtin_clz(peak) - 17 : 0;
    map_pairs<In::row_size>(x, x, out.row(0),
                            [=](Samples z, Samples) UT_INLINE_LAMBDA { return z << bits; });
    bits_out[0] = bits;
  }

 private:
  // Returns a number with the same leading bit as the peak. It is negative for a peak of 32768.
  template <int Count>
  UT_INLINE static int32_t peak_bits(const int16_t* x) {
    uint32_t seen = Count % 2 ? __builtin_abs(x[Count - 1]) : 0;
    repeat<Count / 2, 8>([&](int i)
                             UT_INLINE_LAMBDA { seen |= Samples::at(x + 2 * i).magnitude_bits(); });
    return static_cast<int16_t>(seen | seen >> 16);
  }
};

template <int Start, int End>
struct Energy {
  struct Params {};

  template <class In, class Out>
  UT_NOINLINE static void run(const Params&, Rows, In in, Out out) {
    const int16_t* const bins = in.row(0) + 2 * Start;
    uint32_t* const energy = out.row(0);
    // The results may overwrite the input, which has another type, so they go through `store`.
    repeat<Start, 4>([=](int i) UT_INLINE_LAMBDA { store<uint32_t>(energy + i, 0); });
    repeat<End - Start, 4>([=](int i) UT_INLINE_LAMBDA {
      store(energy + Start + i, Samples::at(bins + 2 * i).energy());
    });
    repeat<Out::row_size - End, 4>([=](int i)
                                       UT_INLINE_LAMBDA { store<uint32_t>(energy + End + i, 0); });
  }
};

// The filters are triangles that overlap. A band is the bins between two peaks, which have a
// falling weight in one channel and a rising weight in the next.
template <class Weight>
struct FilterBank {
  struct Params {
    const uint16_t* bands;  // Each band has its first bin and its width.
    const Weight* weights;  // Each bin of each band has a falling and a rising weight.
  };

  template <class In, class Out>
  UT_NOINLINE static void run(const Params& params, Rows, In in, Out out) {
    const uint16_t* band = params.bands;
    const Weight* weight = params.weights;
    uint64_t rising = 0;
    for (int channel = -1; channel < Out::row_size; ++channel, band += 2) {
      uint64_t falling = rising;
      rising = 0;
      const uint32_t* bin = in.row(0) + band[0];
      for (const uint32_t* const end = bin + band[1]; bin != end; ++bin, weight += 2) {
        falling += static_cast<uint64_t>(weight[0]) * *bin;
        rising += static_cast<uint64_t>(weight[1]) * *bin;
      }
      const bool is_negative = Limits<Weight>::is_signed && falling >> 63;
      if (channel >= 0) out.row(0)[channel] = is_negative ? 0 : falling;
    }
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
