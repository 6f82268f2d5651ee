// Matrix products in plain C++. A patch is Spec::depth codes in the weights' own order.
#ifndef UT_RELEASE_MICRO_PORTABLE_GEMM_HPP
#define UT_RELEASE_MICRO_PORTABLE_GEMM_HPP

#include "../../memory.hpp"
#include "filters.hpp"

namespace ut {
inline namespace UT_RELEASE {
namespace portable {

// The inner loop multiplies `Count` codes of each of `Pixels` patches by `Channels` filters.
struct Products {
  static constexpr int pixels = 2, channels = 2;  // It takes at most these at once.

  template <int Pixels, int Channels, int Depth, int Count, class T, class Weight>
  UT_INLINE static void add(uint32_t* lanes, const T* in, const Weight* weights) {
    each_weight<Count, 4>(weights, [&](int k, const Weight* first, int index) UT_INLINE_LAMBDA {
      repeat<Pixels * Channels>([&](int i) UT_INLINE_LAMBDA {
        const Weight* const filter = first + i % Channels * stored_size<Weight>(Depth);
        lanes[i] += as_unsigned(in[i / Channels * Depth + k] * weight_at(filter, index));
      });
    });
  }
};

// Computes Spec::channels outputs for each pixel. Output pixels lie Spec::stride codes apart.
// filters.hpp explains the other fields of Spec.
template <class Spec, class Filters, class Loop>
struct Gemm {
  using Params = Filters;
  using T = typename Filters::Code;

  UT_INLINE static int8_t* patch(int8_t* tile, int pixel) {
    return tile + pixel * Spec::depth * sizeof(T);
  }

  template <int Run, int Runs>
  UT_INLINE static void put(void* patch, int run, const T* from) {
    copy<Run>(static_cast<T*>(patch) + run * Run, from);
  }

  UT_INLINE static void run(const Params& filters, int group, const void* tile, int pixels,
                            T* out) {
    if (pixels == Loop::pixels) {
      multiply_rows<Loop::pixels>(filters, group * Spec::channels, static_cast<const T*>(tile),
                                  out);
    } else {
      multiply_rows<1>(filters, group * Spec::channels, static_cast<const T*>(tile), out);
    }
  }

  // A dense layer calls this, with its input as the only patch.
  UT_INLINE static void run(const Params& filters, const T* in, T* out) {
    multiply_rows<1>(filters, 0, in, out);
  }

 private:
  using Sum = typename Filters::Sum;

  template <int Pixels>
  UT_NOINLINE static void multiply_rows(const Params& filters, int first, const T* in, T* out) {
    // Spec::weight_offset is missing from every stored weight, so it adds the same amount to every
    // channel.
    Sum shared[Pixels];
    repeat<Pixels>([&](int pixel) UT_INLINE_LAMBDA {
      shared[pixel] = 0;
      repeat<Spec::weight_offset ? Spec::depth : 0, 4>([&](int k) UT_INLINE_LAMBDA {
        const int32_t part = in[pixel * Spec::depth + k] * Spec::weight_offset;
        shared[pixel] = add_lane(shared[pixel], as_unsigned(part));
      });
    });
    constexpr int rest = Spec::channels % Loop::channels, whole = Spec::channels - rest;
    for (int c = 0; c < whole; c += Loop::channels) {
      multiply_tile<Pixels, Loop::channels>(filters, first + c, shared, in, out + c);
    }
    if (rest)
      multiply_tile<Pixels, greater(rest, 1)>(filters, first + whole, shared, in, out + whole);
  }

  template <int Pixels, int Channels>
  UT_INLINE static void multiply_tile(const Params& filters, int channel, const Sum* shared,
                                      const T* in, T* out) {
    constexpr int size = Pixels * Channels, full_chunks = (Spec::depth - 1) / Spec::chunk;
    auto weights = filters.weights + channel * Filters::stored(Spec::depth);
    Sum earlier[size];
    uint32_t lanes[size];
    repeat<size>([&](int i) UT_INLINE_LAMBDA {
      earlier[i] = shared[i / Channels];
      lanes[i] = 0;
    });
    for (int n = 0; n < full_chunks; ++n) {
      Loop::template add<Pixels, Channels, Spec::depth, Spec::chunk>(lanes, in, weights);
      repeat<size>([&](int i) UT_INLINE_LAMBDA {
        earlier[i] = add_lane(earlier[i], lanes[i]);
        lanes[i] = 0;
      });
      in += Spec::chunk;
      weights += Filters::stored(Spec::chunk);
    }
    constexpr int rest = Spec::depth - full_chunks * Spec::chunk;
    Loop::template add<Pixels, Channels, Spec::depth, rest>(lanes, in, weights);
    repeat<size>([&](int i) UT_INLINE_LAMBDA {
      out[i / Channels * Spec::stride + i % Channels] =
          filters.finish(channel + i % Channels, lanes[i], earlier[i]);
    });
  }
};

}  // namespace portable
}  // namespace UT_RELEASE
}  // namespace ut
#endif
