#include "haar/detection/_gpu/sweep.cuh"

// Makes all planes from the source, as OpenCV's INTER_LINEAR_EXACT. A block takes a patch, and a thread one column.
__global__ void resize(Sweep sweep,
                       const unsigned char* __restrict__ source,  // [images, height, width]
                       int height, int width) {
  constexpr int ONE = 1 << TAP_BITS;
  const Offset image = blockIdx.x / unsigned(sweep.patches), index = blockIdx.x % unsigned(sweep.patches);
  const Plane plane = plane_of<&Plane::patch>(sweep, index);
  const unsigned patch = unsigned(index - plane.patch), across = (unsigned(plane.width) + blockDim.x - 1) / blockDim.x;
  const int x = patch % across * blockDim.x + threadIdx.x, top = patch / across * PATCH_HEIGHT;
  if (x >= plane.width) return;
  const int column = sweep.taps[plane.columns + x], right = column % ONE, beside = right > 0;
  source += image * height * width + column / ONE;
  unsigned char made[PATCH_HEIGHT];
#pragma unroll
  for (int i = 0; i < PATCH_HEIGHT; i++) {
    const unsigned row = sweep.taps[plane.rows + min(top + i, int(plane.height) - 1)], down = row % ONE;
    const unsigned char *above = source + Offset(row / ONE) * width, *below = above + (down ? width : 0);
    const int upper = above[0] * (ONE - right) + above[beside] * right;
    const int lower = below[0] * (ONE - right) + below[beside] * right;
    made[i] = (upper * (ONE - down) + lower * down + ONE * ONE / 2) >> 2 * TAP_BITS;
  }
  unsigned char* target = sweep.resized + image * sweep.pixels + plane.pixel + top * plane.width + x;
#pragma unroll
  for (int i = 0; i < PATCH_HEIGHT; i++)
    if (top + i < plane.height) target[i * plane.width] = made[i];
}
