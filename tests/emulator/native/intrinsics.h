// CUDA's arithmetic. The fast approximations are exact here, and denormals are not flushed.
#pragma once

#include <math.h>

namespace {

template <class T>
inline T __ldg(const T* address) { return *address; }

template <class T>
inline T __ldcs(const T* address) { return *address; }

// As in CUDA, mixed types convert as they would in a sum, and a NaN loses to a number.
template <class A, class B>
inline auto min(A a, B b) {
  const decltype(a + b) first = a, second = b;
  return second < first || first != first ? second : first;
}

template <class A, class B>
inline auto max(A a, B b) {
  const decltype(a + b) first = a, second = b;
  return second > first || first != first ? second : first;
}

inline int __float_as_int(float value) { return __builtin_bit_cast(int, value); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline long long __double_as_longlong(double value) { return __builtin_bit_cast(long long, value); }
inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }

inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline float __frcp_rn(float value) { return 1 / value; }
inline float __fsqrt_rn(float value) { return sqrtf(value); }
inline float __fdividef(float a, float b) { return a / b; }
inline float __saturatef(float value) { return min(max(value, 0.f), 1.f); }
inline float rsqrtf(float value) { return 1 / sqrtf(value); }
inline double rsqrt(double value) { return 1 / sqrt(value); }

// The sum rounded down. Knuth's two-sum tells which way the ordinary sum was rounded.
inline float __fadd_rd(float a, float b) {
  const float sum = a + b, b_part = sum - a, error = (a - (sum - b_part)) + (b - b_part);
  if (sum == 0) return -(-a - b);  // -0, unless both are +0
  return error < 0 ? __int_as_float(__float_as_int(sum) + (sum > 0 ? -1 : 1)) : sum;
}

// Conversions saturate, and turn NaN into 0.
inline int __float2int_rz(float value) {
  return value != value ? 0 : value >= 0x1p31f ? 0x7fffffff : int(max(value, -0x1p31f));
}
inline int __float2int_rn(float value) { return __float2int_rz(rintf(value)); }
inline int __float2int_rd(float value) { return __float2int_rz(floorf(value)); }
inline int __float2int_ru(float value) { return __float2int_rz(ceilf(value)); }

inline float __expf(float value) { return expf(value); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned choices) {
  const unsigned long long both = (unsigned long long)high << 32 | low;
  const auto byte = [&](int at) { return unsigned(both >> 8 * (choices >> 4 * at & 7) & 255) << 8 * at; };
  return byte(0) | byte(1) | byte(2) | byte(3);
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return unsigned(((unsigned long long)high << 32 | low) >> shift % 32);
}

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return unsigned(((unsigned long long)high << 32 | low) << shift % 32 >> 32);
}

inline unsigned __vminu2(unsigned a, unsigned b) { return min(a >> 16, b >> 16) << 16 | min(a & 0xffff, b & 0xffff); }
inline unsigned __vmaxu2(unsigned a, unsigned b) { return max(a >> 16, b >> 16) << 16 | max(a & 0xffff, b & 0xffff); }

inline unsigned __umulhi(unsigned a, unsigned b) { return unsigned((unsigned long long)a * b >> 32); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }

}  // namespace
