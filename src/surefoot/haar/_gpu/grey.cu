#include "runtime/view.cuh"

// One thread a pixel.
__global__ void to_grey(const unsigned char* colours,  // [count, channels]
                        int channels, unsigned char* grey, Offset count) {
  const Offset at = thread_index();
  if (at >= count) return;
  const unsigned char* colour = colours + at * channels;
  grey[at] = (RED * colour[0] + GREEN * colour[1] + BLUE * colour[2] + (1 << (LUMA_BITS - 1))) >> LUMA_BITS;
}
