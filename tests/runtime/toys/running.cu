#include "runtime/view.cuh"
#include "runtime/warp.cuh"

// One block walks the values a tile at a time: warps scan by shuffles, and pass their totals on in shared memory.
__global__ void accumulate(const unsigned short* values,  // [count]
                           Offset* sums,                  // [count]
                           Offset count, Offset carried) {
  __shared__ Offset totals[THREADS / WARP];
  const int warp = threadIdx.x / WARP;
  for (Offset start = 0; start < count; start += THREADS) {
    const Offset index = start + threadIdx.x;
    Offset sum = index < count ? values[index] : 0;
    for (int distance = 1; distance < WARP; distance *= 2) {
      const Offset below = __shfl_up_sync(ALL_LANES, sum, distance);
      if (lane_index() >= distance) sum += below;
    }
    if (lane_index() == WARP - 1) totals[warp] = sum;
    __syncthreads();
    for (int other = 0; other < THREADS / WARP; other++) {
      if (other == warp && index < count) sums[index] = carried + sum;
      carried += totals[other];
    }
    __syncthreads();
  }
}
