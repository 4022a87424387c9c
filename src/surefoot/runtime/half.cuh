// float16 by its bits: CUDA's own header does not come with NVRTC.

// Moves the fields to their places in a float. Subnormal halves are counted in their own unit.
__device__ inline float from_half(unsigned bits) {
  const unsigned size = bits & 0x7fff;
  const float value =
      size < 0x400 ? size * 0x1p-24f : __uint_as_float((size << 13) + (size < 0x7c00 ? 112 << 23 : 224 << 23));
  return bits >> 15 ? -value : value;
}

// Drops the low bits, rounding to even.
__device__ inline unsigned shortened(unsigned bits, int count) {
  return (bits + (1u << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

__device__ inline unsigned to_half(float value) {
  const float size = fabsf(value);
  const unsigned sign = __float_as_uint(value) >> 16 & 0x8000;
  if (!(size < 65520.f)) return sign | (size != size ? 0x7e00 : 0x7c00);
  return sign | (size < 0x1p-14f ? __float2int_rn(size * 0x1p24f) : shortened(__float_as_uint(size) - (112 << 23), 13));
}

struct Half {
  unsigned short bits;

  __device__ explicit operator double() const { return from_half(bits); }
};
