#include "runtime/view.cuh"

// sweeps.PLANE, and then where the plane begins among an image's resized pixels, patches and tiles.
struct Plane {
  Offset width, height, step, across, down, row, word, columns, rows;
  Offset pixel, patch, tile;
};

// The counts are those of one image.
struct Sweep {
  const Plane* planes;
  const int* taps;
  unsigned char* resized;  // [images, pixels]
  Offset plane_count, pixels, patches, tiles, rows, words, images;
};

// The plane that holds an image's patch, tile or row number `index`. A whole warp asks together.
template <Offset Plane::*First>
__device__ inline const Plane& plane_of(const Sweep& sweep, Offset index) {
  int before = 0;
  for (int first = 0; first < sweep.plane_count; first += 32) {
    const int at = first + threadIdx.x % 32;
    before += __popc(__ballot_sync(~0u, at < sweep.plane_count && sweep.planes[at].*First <= index));
  }
  return sweep.planes[before - 1];
}
