// The ways in which the fast kernels combine pixels. Each starts from 0 and `add`s a pixel at a time, first into a
// Value along one axis and then into a Total along the other. Fused operations are spelt out, so that a pixel's bits
// do not depend on where in a tile it falls.
#include "filters/_gpu/tiles.cuh"
#include "filters/_gpu/keys.cuh"

// Made in Python by tiles.taps.
template <class Weight, int Count>
struct Taps {
  float scale;
  unsigned flip;  // for keys, repeated to fill the word
  Weight at[Count];
};

constexpr float ROUNDER = 12582912.f;  // 1.5 × 2²³: adding it leaves a small float's integer in the low bits

template <class T> constexpr bool IS_SIGNED = T(-1) < T(0);

template <class Out>
__device__ inline unsigned rounded(float value) {
  if constexpr (sizeof(Out) == 4) {
    return __float_as_uint(value);
  } else {
    constexpr float LEAST = IS_SIGNED<Out> ? -32768 : 0, GREATEST = LEAST + (1 << 8 * sizeof(Out)) - 1;
    return __float_as_uint(__fadd_rn(fminf(fmaxf(value, LEAST), GREATEST), ROUNDER));
  }
}

// A weighted sum in float32, which holds that of small integers exactly.
template <class Source, class Result>
struct Linear {
  using In = Source;
  using Out = Result;
  using Weight = float;
  using Value = float;
  using Total = float;

  // Placing an integer under a float's exponent runs at several times the rate of a conversion.
  template <int Count>
  __device__ static void read(Value (&values)[Count], Packed<In, Count> packed, unsigned) {
    constexpr bool SHIFTED = sizeof(In) == 2 && IS_SIGNED<In>;
    if constexpr (SHIFTED) packed = packed.flipped(0x80008000);
#pragma unroll
    for (int i = 0; i < Count; i++) {
      values[i] = __uint_as_float(packed.bits(i, 0x4b000000));
      if constexpr (sizeof(In) < 4) values[i] -= 8388608.f + SHIFTED * 32768;
    }
  }

  __device__ static float add(float total, float value, float weight) { return __fmaf_rn(value, weight, total); }
  __device__ static unsigned finish(float total, float scale, unsigned) {
    if (sizeof(In) > sizeof(Out) && total != total) return 0;
    return rounded<Out>(__fmul_rn(total, scale));
  }
};

// OpenCV's 16-bit Gaussian, whose sum takes 48 bits.
struct Fixed16 {
  using In = unsigned short;
  using Out = unsigned short;
  using Weight = unsigned;
  using Value = unsigned;
  using Total = unsigned long long;

  template <int Count>
  __device__ static void read(Value (&values)[Count], Packed<In, Count> packed, unsigned) {
#pragma unroll
    for (int i = 0; i < Count; i++) values[i] = packed.bits(i);
  }

  template <class Sum>
  __device__ static Sum add(Sum total, unsigned value, unsigned weight) { return total + Sum(value) * weight; }
  __device__ static unsigned finish(Total total, float, unsigned) { return unsigned((total + (1u << 31)) >> 32); }
};

// The greatest key in a rectangle.
template <class Key>
struct Greatest {
  using In = Key;
  using Out = Key;
  using Weight = unsigned;
  using Value = unsigned;
  using Total = unsigned;

  template <int Count>
  __device__ static void read(Value (&values)[Count], Packed<In, Count> packed, unsigned flip) {
    if constexpr (sizeof(Key) < 4) packed = packed.flipped(flip);
#pragma unroll
    for (int i = 0; i < Count; i++) values[i] = sizeof(Key) < 4 ? packed.bits(i) : to_key(packed.bits(i), flip);
  }

  __device__ static unsigned add(unsigned total, unsigned value, unsigned) { return max(total, value); }
  __device__ static unsigned finish(unsigned total, float, unsigned flip) {
    return sizeof(Key) < 4 ? total ^ flip : from_key(total, flip);
  }
};
