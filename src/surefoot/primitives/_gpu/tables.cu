#include "primitives/_gpu/numbers.cuh"
#include "runtime/warp.cuh"

// `carry` plus the values of the lanes up to this one. Floats are added from left to right, as on the CPU. The shuffle
// also keeps a square from being fused with the addition.
template <class Sum>
__device__ inline Sum scan_lanes(Sum value, Sum carry) {
  if constexpr (IS_FLOAT<Sum>) {
#pragma unroll
    for (int lane = 0; lane < WARP; lane++) {
      const Sum term = from_lane(value, lane);
      if (lane <= lane_index()) carry += term;
    }
  } else {
    carry += warp_scan(value);
  }
  return carry;
}

// A warp walks one channel of one row. `top` and `left` are 1 where the sums begin with a row or column of zeros.
template <class Sum>
__global__ void sum_rows(Numbers pixels,     // [n, height - top, width - left, channels]
                         const Sum* before,  // [channels] or null
                         Sum* sums,          // [n, height, width, channels]
                         Offset rows, Offset height, Offset width, Offset channels, int top, int left, int squared) {
  const Offset warp = thread_index() / WARP, row = warp / channels, channel = warp % channels;
  if (row >= rows) return;
  const bool border = row % height < top;
  const Offset source_row = row - (row / height + 1) * top;
  Sum carry = before ? before[channel] : Sum(0);
  for (Offset first = 0; first < width; first += WARP) {
    const Offset x = first + lane_index(), at = (source_row * (width - left) + x - left) * channels + channel;
    Sum value = 0;
    if (!border && left <= x && x < width) {
      AS_TYPED(Sum, pixels, value = Sum(value_of(data[at])))
    }
    const Sum sum = scan_lanes(squared ? value * value : value, carry);
    if (x < width) sums[(row * width + x) * channels + channel] = sum;
    carry = from_lane(sum, WARP - 1);
  }
}

// A thread walks down one column. It loads a batch of rows before it stores any, so that their latencies overlap.
template <class Sum>
__global__ void sum_columns(const Sum* values,  // [n, height, width]
                            const Sum* above,   // [width] or null
                            Sum* sums,          // [n, height, width], which may be `values`
                            Offset columns, Offset height, Offset width) {
  constexpr int ROWS_AHEAD = 16;
  const Offset column = thread_index();
  if (column >= columns) return;
  const Offset x = column % width, origin = (column - x) * height + x;
  Sum sum = above ? above[x] : Sum(0);
  for (Offset y = 0; y < height; y += ROWS_AHEAD) {
    Sum batch[ROWS_AHEAD];
#pragma unroll
    for (int i = 0; i < ROWS_AHEAD; i++) batch[i] = values[origin + min(y + i, height - 1) * width];
#pragma unroll
    for (int i = 0; i < ROWS_AHEAD; i++) {
      sum += batch[i];
      if (y + i < height) sums[origin + (y + i) * width] = one_nan(sum);
    }
  }
}
