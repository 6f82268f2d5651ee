// Operators that take each run's input as the next piece of one or more endless streams.
//
// Lowered by  utcodegen/lowering/rules/audio/streams.py
// Reads       the input's only row, which holds every stream
// Writes      the output's only row, and the state
// Scratch     none
//
// The user may load any bytes as the state, so its counters are never trusted.
#ifndef UT_RELEASE_KERNELS_AUDIO_STREAMS_HPP
#define UT_RELEASE_KERNELS_AUDIO_STREAMS_HPP

#include "../../memory.hpp"
#include "../../operator.hpp"

namespace ut {
inline namespace UT_RELEASE {

// Copies upwards, so `to` may overlap `from` if it is the lower.
UT_INLINE void copy_samples(int16_t* to, const int16_t* from, int count) {
  for (; unaligned_words && count >= 4; count -= 4, to += 4, from += 4) {
    store(to, load<uint32_t>(from));
    store(to + 2, load<uint32_t>(from + 2));
  }
  while (count-- > 0) *to++ = *from++;
}

// Treats the `Kept` samples of `history` and then the `fresh` ones as a single sequence.
template <int Kept>
struct Recent {
  int16_t* history;
  const int16_t* fresh;

  UT_NOINLINE void copy_to(int16_t* to, int start, int count) const {
    const int old = clamp(Kept - start, 0, count);
    copy_samples(to, history + lesser(start, Kept), old);
    copy_samples(to + old, fresh + greater(start - Kept, 0), count - old);
  }

  template <int Size>
  UT_INLINE void frame(int16_t* to, int start, bool valid) const {
    if (valid) return copy_to(to, start, Size);
    repeat<Size, 4>([=](int i) UT_INLINE_LAMBDA { to[i] = 0; });
  }

  UT_INLINE void advance(int count) const { copy_to(history, count, Kept); }
};

struct Delay {
  struct Params {};

  template <class In, class Out, class Rings, class Position>
  UT_NOINLINE static void run(const Params&, Rows, In in, Out out, Rings rings, Position position) {
    constexpr int delay = Rings::row_size, length = In::size / Rings::height;
    const int16_t* from = in.row(0);
    int16_t* to = out.row(0);
    int next = 0;
    for (int stream = 0; stream < Rings::height; ++stream) {
      int16_t* const ring = rings.row(stream);
      next = clamp(position[0], 0, delay - 1);
      for (int left = length; left > 0;) {
        const int count = lesser(left, delay - next);
        copy_samples(to, ring + next, count);
        copy_samples(ring + next, from, count);
        to += count, from += count, left -= count;
        next = next + count < delay ? next + count : 0;
      }
    }
    position[0] = next;
  }
};

template <int Size, int Step>
struct Framer {
  struct Params {};

  template <class In, class Out, class Valid, class History, class Wait>
  UT_NOINLINE static void run(const Params&, Rows, In in, Out out, Valid valid, History history,
                              Wait wait) {
    constexpr int length = In::size / History::height, frames = length / Step;
    int16_t* to = out.row(0);
    for (int stream = 0; stream < History::height; ++stream) {
      const Recent<History::row_size> recent{history.row(stream), in.row(0) + stream * length};
      for (int i = 0; i < frames; ++i, to += Size)
        recent.template frame<Size>(to, i * Step, i >= wait[0]);
      recent.advance(length);
    }
    valid[0] = wait[0] == 0;
    wait[0] = greater(wait[0], frames) - frames;
  }
};

template <int Step>
struct Stacker {
  struct Params {};

  template <class In, class Out, class Valid, class History, class Wait, class Started>
  UT_NOINLINE static void run(const Params&, Rows, In in, Out out, Valid valid, History history,
                              Wait wait, Started started) {
    for (int i = 0; started[0] == 0 && i < History::size; i += In::size)
      copy_samples(history.data + i, in.row(0), In::size);
    started[0] = 1;
    valid[0] = wait[0] == 0;
    wait[0] = (wait[0] > 0 ? wait[0] : Step) - 1;
    const Recent<History::size> recent{history.data, in.row(0)};
    recent.template frame<Out::size>(out.row(0), 0, valid[0]);
    recent.advance(In::size);
  }
};

template <int Step>
struct OverlapAdd {
  struct Params {};

  template <class In, class Out, class Carry>
  UT_NOINLINE static void run(const Params&, Rows, In in, Out out, Carry carries) {
    using T = ElementOf<Out>;
    constexpr int kept = Carry::row_size, size = kept + Step;
    const T* frame = in.row(0);
    T* to = out.row(0);
    for (int stream = 0; stream < Carry::height; ++stream) {
      T* const carry = carries.row(stream);
      for (int left = In::size / Carry::height; left > 0; left -= size, frame += size, to += Step) {
        for (int i = 0; i < Step; ++i) to[i] = add(frame[i], i < kept ? carry[i] : T());
        for (int i = Step; i < size; ++i)
          carry[i - Step] = add(frame[i], i < kept ? carry[i] : T());
      }
    }
  }

 private:
  UT_INLINE static float add(float a, float b) { return a + b; }
  UT_INLINE static int16_t add(int16_t a, int16_t b) {
    return static_cast<int16_t>(clamp(a + b, INT16_MIN, INT16_MAX));
  }
};

}  // namespace UT_RELEASE
}  // namespace ut
#endif
