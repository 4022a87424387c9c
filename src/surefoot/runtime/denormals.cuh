// Conversions that keep denormal floats. Plain ones flush them to zero, as CuPy compiles with -ftz.

__device__ inline double widened(float value) {
#ifdef __CUDA_ARCH__
  double wide;
  asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(value));
  return wide;
#else
  return value;
#endif
}

__device__ inline float narrowed(double value) {
#ifdef __CUDA_ARCH__
  float narrow;
  asm("cvt.rn.f32.f64 %0, %1;" : "=f"(narrow) : "d"(value));
  return narrow;
#else
  return float(value);
#endif
}
