// The rows and columns under the sliding window of a convolution or a pooling layer.
//
// The Spec of such a layer has these fields:
//
//   batch                   The number of images. They are stacked, so row y of the output belongs
//                           to image y / out_h.
//   in_h, in_w, in_c        The height, width and channels of one input image.
//   out_h, out_w, out_c     The same for one output image.
//   kernel_h, kernel_w      The size of the window, in taps. A tap is one pixel under it.
//   stride_h, stride_w      The distance from one window to the next, in pixels.
//   dilation_h, dilation_w  The distance from one tap to the next, in pixels.
//   pad_top, pad_left       How far the first window begins outside the image.
#ifndef UT_RELEASE_WINDOW_HPP
#define UT_RELEASE_WINDOW_HPP

#include "compiler.hpp"

namespace ut {
inline namespace UT_RELEASE {

// The input rows under the window of output row `y`.
template <class Spec>
class WindowRows {
 public:
  UT_INLINE explicit WindowRows(int y)
      : image_start_(image(y) * Spec::in_h),
        top_((y - image(y) * Spec::out_h) * Spec::stride_h - Spec::pad_top) {}

  UT_INLINE bool inside(int ky) const {
    return !padded ||
           static_cast<unsigned>(top_ + ky * Spec::dilation_h) < static_cast<unsigned>(Spec::in_h);
  }

  UT_INLINE bool all_inside() const { return inside(0) && inside(Spec::kernel_h - 1); }

  // Returns whether all the rows are inside the image, and evenly spaced in memory.
  template <class In>
  UT_INLINE bool is_plain(In in) const {
    return all_inside() && (in.contiguous_end(0) == In::height ||
                            (*this)[Spec::kernel_h - 1] < in.contiguous_end((*this)[0]));
  }

  // Returns the input row under tap `ky`, which must be inside the image.
  UT_INLINE int operator[](int ky) const { return image_start_ + top_ + ky * Spec::dilation_h; }

  static constexpr bool padded =
      Spec::pad_top > 0 ||
      (Spec::out_h - 1) * Spec::stride_h + (Spec::kernel_h - 1) * Spec::dilation_h >= Spec::in_h;

 private:
  UT_INLINE static int image(int y) { return Spec::batch == 1 ? 0 : y / Spec::out_h; }

  int image_start_, top_;
};

// The input columns under the window of output column `x`.
template <class Spec>
class WindowColumns {
 public:
  UT_INLINE explicit WindowColumns(int x) : left_(x * Spec::stride_w - Spec::pad_left) {}

  UT_INLINE bool inside(int kx) const {
    return !padded || static_cast<unsigned>((*this)[kx]) < static_cast<unsigned>(Spec::in_w);
  }

  UT_INLINE bool all_inside() const { return inside(0) && inside(Spec::kernel_w - 1); }

  UT_INLINE int operator[](int kx) const { return left_ + kx * Spec::dilation_w; }

  static constexpr bool padded =
      Spec::pad_left > 0 ||
      (Spec::out_w - 1) * Spec::stride_w + (Spec::kernel_w - 1) * Spec::dilation_w >= Spec::in_w;

 private:
  int left_;
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
