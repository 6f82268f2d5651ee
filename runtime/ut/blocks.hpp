// Patterns of bytes to copy or fill, fixed at compile time. Each has `write(to, from)`.
//
// They work on bytes, so they serve every element type. `Align` is 1, 2 or 4, and divides the
// length and both addresses. It lets a core without unaligned access move more than a byte at once.
#ifndef UT_RELEASE_BLOCKS_HPP
#define UT_RELEASE_BLOCKS_HPP

#include "memory.hpp"

namespace ut {
inline namespace UT_RELEASE {

template <int Bytes>
struct Unit {
  using Type = uint32_t;
};
template <>
struct Unit<2> {
  using Type = uint16_t;
};
template <>
struct Unit<1> {
  using Type = uint8_t;
};

// A run of bytes is moved as words where the core allows it, and the rest as narrower units.
template <int Bytes, int Align>
struct Run {
  static constexpr int bytes = Bytes;

 protected:
  using Narrow = typename Unit<Align>::Type;
  static constexpr int words = Align == 4 || unaligned_words ? Bytes / 4 : 0;
  static constexpr int narrows = (Bytes - 4 * words) / Align;

  template <class T>
  UT_INLINE static T get(const int8_t* from) {
    return load<T>(__builtin_assume_aligned(from, Align));
  }

  template <class T>
  UT_INLINE static void put(int8_t* to, T value) {
    store(__builtin_assume_aligned(to, Align), value);
  }
};

// Copies upwards, so `to` may overlap `from` if it is the lower.
template <int Bytes, int Align>
struct Copy : Run<Bytes, Align> {
  UT_INLINE static void write(int8_t* to, const int8_t* from) {
    constexpr int bursts = Align == 4 && Bytes >= 32 ? Bytes / 16 : 0;
    constexpr int words = Copy::words - 4 * bursts;
    repeat<bursts, 4>([&](int) UT_INLINE_LAMBDA { burst(to, from); });
    units<uint32_t, words>(to, from);
    units<typename Copy::Narrow, Copy::narrows>(to + 4 * words, from + 4 * words);
  }

 private:
  // Moves both pointers past four aligned words. Compilers would not use LDM and STM.
  UT_INLINE static void burst(int8_t*& to, const int8_t*& from) {
#ifdef __thumb__
    __asm__ volatile("ldmia %1!, {r2-r5}\n\tstmia %0!, {r2-r5}"
                     : "+l"(to), "+l"(from)
                     :
                     : "r2", "r3", "r4", "r5", "memory");
#else
    units<uint32_t, 4>(to, from);
    to += 16;
    from += 16;
#endif
  }

  // A load takes one cycle less if it follows another load, so four come before their stores.
  template <class T, int Count>
  UT_INLINE static void units(int8_t* to, const int8_t* from) {
    constexpr int size = sizeof(T);
    for (int8_t* const end = to + Count / 4 * 4 * size; to != end;) {
      T held[4];
      repeat<4>([&](int i) UT_INLINE_LAMBDA { held[i] = Copy::template get<T>(from + i * size); });
      repeat<4>([&](int i) UT_INLINE_LAMBDA { Copy::put(to + i * size, held[i]); });
      to += 4 * size;
      from += 4 * size;
    }
    repeat<Count % 4>([=](int i) UT_INLINE_LAMBDA {
      Copy::put(to + i * size, Copy::template get<T>(from + i * size));
    });
  }
};

// `Pattern` is the element, repeated until it fills a word.
template <int Bytes, int Align, uint32_t Pattern>
struct Fill : Run<Bytes, Align> {
  UT_INLINE static void write(int8_t* to, const int8_t* = nullptr) {
    repeat<Fill::words, 4>([=](int i) UT_INLINE_LAMBDA { Fill::put(to + 4 * i, Pattern); });
    repeat<Fill::narrows, 4>([=](int i) UT_INLINE_LAMBDA {
      Fill::put(to + 4 * Fill::words + Align * i, static_cast<typename Fill::Narrow>(Pattern));
    });
  }
};

// Writes `Inner` `Count` times, and moves each pointer on by its step in bytes.
template <int Count, int ToStep, int FromStep, class Inner>
struct Repeat {
  static constexpr int bytes = Count * Inner::bytes;

  UT_INLINE static void write(int8_t* to, const int8_t* from) {
    repeat<Count, Inner::bytes <= 4 ? 8 : 1>(
        [=](int i) UT_INLINE_LAMBDA { Inner::write(to + i * ToStep, from + i * FromStep); });
  }
};

// Writes `Inner` with a Fill before it and a Fill after it.
template <class Before, class Inner, class After>
struct Padded {
  static constexpr int bytes = Before::bytes + Inner::bytes + After::bytes;

  UT_INLINE static void write(int8_t* to, const int8_t* from) {
    Before::write(to);
    Inner::write(to + Before::bytes, from);
    After::write(to + Before::bytes + Inner::bytes);
  }
};

template <class View>
UT_INLINE const int8_t* row_to_read(View view, int y) {
  return reinterpret_cast<const int8_t*>(view.row(y));
}

template <class View>
UT_INLINE int8_t* row_to_write(View view, int y) {
  return reinterpret_cast<int8_t*>(view.row(y));
}

}  // namespace UT_RELEASE
}  // namespace ut
#endif
