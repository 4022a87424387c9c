#include "runtime/view.cuh"

// Sums a square around each pixel, one pixel per thread. The window ends only where the image does, so clamping to the
// window repeats the image's edge.
__global__ void sum_squares(View<const float> window,  // the piece, with its halo
                            View<float> sums,          // the piece
                            int top, int left) {       // the piece's corner in the window
  int y, x;
  if (!sums.locate(thread_index(), y, x)) return;
  float sum = 0;
  for (int dy = -RADIUS; dy <= RADIUS; dy++)
    for (int dx = -RADIUS; dx <= RADIUS; dx++)
      sum += window.at(min(max(top + y + dy, 0), window.rows - 1), min(max(left + x + dx, 0), window.columns - 1));
  sums.at(y, x) = sum;
}
