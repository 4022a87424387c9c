#include "runtime/view.cuh"
#include "runtime/warp.cuh"

// A warp walks one row. A vote ranks each bright pixel among those of its step, so the order needs no atomics.
template <bool Fill>
__global__ void scan_rows(View<const unsigned char> image, int threshold,
                          Offset* counts,        // [rows] written when counting
                          const Offset* starts,  // [rows] of each row's points, counted from the whole image's first
                          int2* points, int top) {
  const Offset y = thread_index() / WARP;
  if (y >= image.rows) return;
  Offset found = Fill ? starts[y] - starts[0] : 0;
  for (int first = 0; first < image.columns; first += WARP) {
    const int x = first + lane_index();
    const bool bright = x < image.columns && image.at(y, x) > threshold;
    const unsigned votes = __ballot_sync(ALL_LANES, bright);
    if (Fill && bright) points[found + __popc(votes & ((1u << lane_index()) - 1))] = make_int2(x, top + y);
    found += __popc(votes);
  }
  if (!Fill && lane_index() == 0) counts[y] = found;
}
