// A few floats in registers, one for each of several channels. On Helium, four are one vector.
//
// Weights become floats as they are loaded, from float, int8_t or the bits of a finite half.
#ifndef UT_RELEASE_MICRO_REAL_LANES_HPP
#define UT_RELEASE_MICRO_REAL_LANES_HPP

#include "../../memory.hpp"

#if defined(__ARM_FP) && __ARM_ARCH_PROFILE == 'M'
#define UT_FPU 1
#else
#define UT_FPU 0
#endif

namespace ut {
inline namespace UT_RELEASE {
namespace real {

using Half = uint16_t;

UT_INLINE float widen(float value) { return value; }
UT_INLINE float widen(int8_t value) { return value; }

UT_INLINE float widen(Half bits) {
#if UT_FPU
  float value;
  __asm__("vmov %0, %1\n\tvcvtb.f32.f16 %0, %0" : "=t"(value) : "r"(uint32_t{bits}));
  return value;
#else
  const uint32_t magnitude = bits & 0x7fffu;
  uint32_t word = magnitude ? (magnitude << 13) + (112u << 23) : 0;  // the exponents' biases differ
  if (magnitude - 1 < 0x3ff) {
    const float subnormal = static_cast<float>(magnitude) * (1.0f / (1 << 24));
    word = load<uint32_t>(&subnormal);
  }
  word |= (bits & 0x8000u) << 16;
  return load<float>(&word);
#endif
}

// Works as `repeat` does, but unrolls only with an FPU, since nothing else gains from it.
template <int Count, int Unroll = Count, class Body>
UT_INLINE void unroll(const Body& body) {
#if UT_FPU
  repeat<Count, Unroll>(body);
#else
  for (int i = 0; i < Count; ++i) body(i);
#endif
}

template <int Count>
struct Lanes {
  float values[Count];

  // Loads every `Step`th element.
  template <int Step = 1, class T>
  UT_INLINE static Lanes at(const T* from) {
    Lanes lanes;
    unroll<Count>([&](int i) UT_INLINE_LAMBDA { lanes.values[i] = widen(from[i * Step]); });
    return lanes;
  }

  // Loads adjacent elements, and moves `from` past them.
  template <class T>
  UT_INLINE static Lanes take(const T*& from) {
    from += Count;
    return at(from - Count);
  }

  // A Cortex-M4 takes three cycles for a multiply-add, but one each to multiply and to add if other
  // work comes between. The order is fixed here, because compilers run out of registers when they
  // choose it.
  template <bool Split, class Factor>
  UT_INLINE void add_product(const Lanes& a, const Factor& b) {
#if UT_FPU && defined(__ARM_ARCH_7EM__)
    if (Split) {
      float terms[Count];
      unroll<Count>([&](int i) UT_INLINE_LAMBDA {
        __asm__ volatile("vmul.f32 %0, %1, %2"
                         : "=t"(terms[i])
                         : "t"(a.values[i]), "t"(lane(b, i)));
      });
      unroll<Count>([&](int i) UT_INLINE_LAMBDA {
        __asm__ volatile("vadd.f32 %0, %0, %1" : "+t"(values[i]) : "t"(terms[i]));
      });
      return;
    }
#endif
    unroll<Count>([&](int i) UT_INLINE_LAMBDA {
#if UT_FPU && defined(__ARM_FEATURE_FMA)
      __asm__ volatile("vfma.f32 %0, %1, %2" : "+t"(values[i]) : "t"(a.values[i]), "t"(lane(b, i)));
#else
      values[i] += a.values[i] * lane(b, i);
#endif
    });
  }

  UT_INLINE void at_least(float low) {
    unroll<Count>([&](int i) UT_INLINE_LAMBDA { values[i] = values[i] < low ? low : values[i]; });
  }

  UT_INLINE void at_most(float high) {
    unroll<Count>([&](int i) UT_INLINE_LAMBDA { values[i] = values[i] > high ? high : values[i]; });
  }

  UT_INLINE void put(float* to) const {
    unroll<Count>([&](int i) UT_INLINE_LAMBDA { to[i] = values[i]; });
  }

 private:
  UT_INLINE static float lane(float same, int) { return same; }
  UT_INLINE static float lane(const Lanes& lanes, int i) { return lanes.values[i]; }
};

// Tells the compiler which memory an instruction reads.
template <class T>
UT_INLINE const T (&four(const T* from))[4] {
  return *reinterpret_cast<const T(*)[4]>(from);
}

#if defined(__ARM_FEATURE_MVE) && (__ARM_FEATURE_MVE & 2)

template <>
struct Lanes<4> {
  typedef float Vector __attribute__((vector_size(16)));
  Vector values;

  template <int Step = 1, class T>
  UT_INLINE static Lanes at(const T* from) {
    if (Step == 1) return take(from);
    return {
        Vector{widen(from[0]), widen(from[Step]), widen(from[2 * Step]), widen(from[3 * Step])}};
  }

  UT_INLINE static Lanes take(const float*& from) {
    Vector v;
    __asm__("vldrw.u32 %q0, [%1], #16" : "=w"(v), "+r"(from) : "m"(four(from)));
    return {v};
  }

  UT_INLINE static Lanes take(const Half*& from) {
    register Vector v __asm__("q0");  // GNU as 2.40 encodes VCVTB with any other register wrongly
    __asm__("vldrh.u32 %q0, [%1], #8\n\tvcvtb.f32.f16 %q0, %q0"
            : "=w"(v), "+l"(from)
            : "m"(four(from)));
    return {v};
  }

  UT_INLINE static Lanes take(const int8_t*& from) {
    Vector v;
    __asm__("vldrb.s32 %q0, [%1], #4\n\tvcvt.f32.s32 %q0, %q0"
            : "=w"(v), "+l"(from)
            : "m"(four(from)));
    return {v};
  }

  template <bool Split>
  UT_INLINE void add_product(const Lanes& a, float b) {
    __asm__("vfma.f32 %q0, %q1, %2" : "+w"(values) : "w"(a.values), "r"(b));
  }

  template <bool Split>
  UT_INLINE void add_product(const Lanes& a, const Lanes& b) {
    __asm__("vfma.f32 %q0, %q1, %q2" : "+w"(values) : "w"(a.values), "w"(b.values));
  }

  // VMAXNM would turn a NaN into the bound.
  UT_INLINE void at_least(float low) {
    __asm__("vpt.f32 gt, %q1, %q0\n\tvorrt %q0, %q1, %q1"
            : "+w"(values)
            : "w"(Vector{low, low, low, low}));
  }

  UT_INLINE void at_most(float high) {
    __asm__("vpt.f32 gt, %q0, %1\n\tvdupt.32 %q0, %1" : "+w"(values) : "r"(high));
  }

  UT_INLINE void put(float* to) const {
    __asm__("vstrw.32 %q1, [%2]"
            : "=m"(*reinterpret_cast<float (*)[4]>(to))
            : "w"(values), "r"(to));
  }
};

#elif UT_FPU

// One VLDM takes 5 cycles where four VLDR take 8, and compilers do not choose it.
template <>
template <>
UT_INLINE Lanes<4> Lanes<4>::take(const float*& from) {
  register float a __asm__("s0"), b __asm__("s1"), c __asm__("s2"), d __asm__("s3");
  __asm__("vldmia %4!, {s0-s3}" : "=t"(a), "=t"(b), "=t"(c), "=t"(d), "+r"(from) : "m"(four(from)));
  return {{a, b, c, d}};
}

template <>
template <>
UT_INLINE Lanes<4> Lanes<4>::take(const Half*& from) {
  register float a __asm__("s0"), b __asm__("s1"), c __asm__("s2"), d __asm__("s3");
  __asm__(
      "vldmia %4!, {s2-s3}\n\t"
      "vcvtb.f32.f16 s0, s2\n\tvcvtt.f32.f16 s1, s2\n\t"
      "vcvtb.f32.f16 s2, s3\n\tvcvtt.f32.f16 s3, s3"
      : "=t"(a), "=t"(b), "=t"(c), "=t"(d), "+r"(from)
      : "m"(four(from)));
  return {{a, b, c, d}};
}

#endif

}  // namespace real
}  // namespace UT_RELEASE
}  // namespace ut
#endif
