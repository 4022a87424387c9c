// float16 by its bits: CUDA's own header does not come with NVRTC.

// Moves the fields to their places in a float. Subnormal halves are counted in their own unit.
__device__ inline float from_half(unsigned bits) {
  const unsigned size = bits & 0x7fff;
  const float value =
      size < 0x400 ? size * 0x1p-24f : __uint_as_float((size << 13) + (size < 0x7c00 ? 112 << 23 : 224 << 23));
  return bits >> 15 ? -value : value;
}

struct Half {
  unsigned short bits;

  __device__ explicit operator double() const { return from_half(bits); }
};
