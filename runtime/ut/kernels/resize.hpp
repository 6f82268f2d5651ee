// Resizing of images, with the source of every row and column in tables.
//
// Lowered by  utcodegen/lowering/rules/resize.py
// Reads       the input rows that the table lists for output row y
// Writes      row by row
// Scratch     none
#ifndef UT_RELEASE_KERNELS_RESIZE_HPP
#define UT_RELEASE_KERNELS_RESIZE_HPP

#include "../fixed_point.hpp"
#include "../float_math.hpp"
#include "../operator.hpp"

namespace ut {
inline namespace UT_RELEASE {

template <int Channels>
struct ResizeNearest {
  struct Params {
    const uint16_t *rows, *columns;
  };

  template <class In, class Out>
  UT_NOINLINE static void run(const Params& params, Rows rows, In in, Out out) {
    constexpr int pixel_bytes = Channels * sizeof(ElementOf<Out>);
    const uint16_t* const columns = params.columns;
    for (int y = rows.begin; y < rows.end; ++y) {
      const int8_t* const from = reinterpret_cast<const int8_t*>(in.row(params.rows[y]));
      int8_t* const to = reinterpret_cast<int8_t*>(out.row(y));
      for (int x = 0; x < Out::row_size / Channels; ++x) {
        copy<pixel_bytes>(to + x * pixel_bytes, from + columns[x] * pixel_bytes);
      }
    }
  }
};

// The blends take the four corners by columns: upper left, lower left, upper right, lower right.

// Fractions have 10 bits. `Sum` holds a code times 2^20.
template <class Sum>
class FixedBlend {
 public:
  using Fraction = int16_t;

  UT_INLINE FixedBlend(int32_t down, int32_t across)
      : d_(down * across),
        c_(across * 1024 - d_),
        b_(down * 1024 - d_),
        a_((1 << 20) - b_ - c_ - d_) {}

  UT_INLINE int32_t operator()(Sum a, Sum b, Sum c, Sum d) const {
    const Sum sum = a * a_ + b * b_ + c * c_ + d * d_;
    return static_cast<int32_t>((sum + (1 << 19) - (sum < 0)) >> 20);
  }

 private:
  int32_t d_, c_, b_, a_;
};

class FloatBlend {
 public:
  using Fraction = float;

  UT_INLINE FloatBlend(float down, float across) : down_(down), across_(across) {}

  UT_INLINE float operator()(float a, float b, float c, float d) const {
    const float up = 1.0f - down_, back = 1.0f - across_;
    return a * (up * back) + b * (down_ * back) + c * (up * across_) + d * (down_ * across_);
  }

 protected:
  float down_, across_;
};

// LiteRT blends uint8 codes as floats, so the order of the operations decides the result.
struct Uint8Blend : FloatBlend {
  using FloatBlend::FloatBlend;

  UT_INLINE int32_t operator()(float a, float b, float c, float d) const {
    const float up = 1.0f - down_, back = 1.0f - across_;
    const float left = math::product(a * up, back) + math::product(b * down_, back);
    return static_cast<int32_t>(left + math::product(c * up, across_) +
                                math::product(d * down_, across_) + 0.5f);
  }
};

template <class Blend, int Channels>
struct ResizeBilinear {
  struct Params {
    const uint16_t *rows, *columns;  // Each output row and column has two sources.
    const typename Blend::Fraction *down, *across;
  };

  template <class In, class Out>
  UT_NOINLINE static void run(const Params& params, Rows rows, In in, Out out) {
    for (int y = rows.begin; y < rows.end; ++y) {
      const auto* const upper = in.row(params.rows[2 * y]);
      const auto* const lower = in.row(params.rows[2 * y + 1]);
      const auto down = params.down[y];
      auto* result = out.row(y);
      for (int x = 0; x < Out::row_size / Channels; ++x) {
        const int left = params.columns[2 * x] * Channels;
        const int right = params.columns[2 * x + 1] * Channels;
        const Blend blend(down, params.across[x]);
        repeat<Channels, 4>([&](int c) UT_INLINE_LAMBDA {
          result[c] = static_cast<ElementOf<Out>>(
              blend(upper[left + c], lower[left + c], upper[right + c], lower[right + c]));
        });
        result += Channels;
      }
    }
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
