#include "runtime/view.cuh"
#include "runtime/warp.cuh"

// Gives each thread the sum of its warp's values: enough to show that compiling, copying and launching all work.
__global__ void sum_warps(const int* values, int* sums) { sums[thread_index()] = warp_sum(values[thread_index()]); }
