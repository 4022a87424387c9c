// What each leaf holds. A warp owns a leaf, and a lane two of its rows.
#include "runtime/warp.cuh"
#include "voxels/_gpu/values.cuh"

constexpr int PER_LANE = VOXELS / WARP;

__device__ inline void load_share(const Values& values, int leaf, int component, double (&share)[PER_LANE]) {
  load_row(values, leaf, 2 * lane_index(), component, share);
  load_row(values, leaf, 2 * lane_index() + 1, component, share + EDGE);
}

// Of the active voxels: their count, least, greatest, sum, and the sum of their squared distances from their mean.
__global__ void summarise(Values values, const unsigned short* masks, int count,
                          double* summaries) {  // [5, components, count]
  const Offset leaf = thread_index() / WARP;
  if (leaf >= count) return;
  const unsigned mask = masks[thread_index()];
  const int active = warp_sum(__popc(mask));
#pragma unroll 1
  for (int component = 0; component < values.components; component++) {
    double share[PER_LANE], low = __longlong_as_double(0x7ff0000000000000LL), high = -low, sum = 0, squares = 0;
    load_share(values, leaf, component, share);
#pragma unroll
    for (int i = 0; i < PER_LANE; i++)
      if (mask >> i & 1) low = least(low, share[i]), high = greatest(high, share[i]), sum += share[i];
    sum = warp_sum(sum);
    const double mean = sum / max(active, 1);
#pragma unroll
    for (int i = 0; i < PER_LANE; i++)
      if (mask >> i & 1) squares += (share[i] - mean) * (share[i] - mean);
    for (int bit = WARP / 2; bit; bit /= 2) {
      low = least(low, __shfl_xor_sync(ALL_LANES, low, bit));
      high = greatest(high, __shfl_xor_sync(ALL_LANES, high, bit));
    }
    const double five[] = {double(active), low, high, sum, warp_sum(squares)};
#pragma unroll
    for (int i = 0; i < 5; i++)
      if (lane_index() == i) summaries[Offset(i * values.components + component) * count + leaf] = five[i];
  }
}

// tasks.Flatness describes the flags.
__global__ void flatness(Values values, const unsigned short* masks, int count, double tolerance, Byte* flags,
                         Target firsts) {  // [count]
  const Offset leaf = thread_index() / WARP;
  if (leaf >= count) return;
  bool like_first = true, like_background = true;
#pragma unroll 1
  for (int component = 0; component < values.components; component++) {
    double share[PER_LANE];
    load_share(values, leaf, component, share);
    const double first = from_lane(share[0], 0);
#pragma unroll
    for (int i = 0; i < PER_LANE; i++) {
      like_first = like_first && alike(share[i], first, tolerance);
      like_background = like_background && alike(share[i], pick(values.background, component), tolerance);
    }
    if (lane_index() == 0) store(firsts, leaf, component, first);
  }
  const unsigned mask = masks[thread_index()];
  int found = __all_sync(ALL_LANES, like_first) * LIKE_FIRST;
  found |= __all_sync(ALL_LANES, like_background) * LIKE_BACKGROUND;
  found |= __all_sync(ALL_LANES, mask == 0xffff) * ALL_ACTIVE;
  found |= __all_sync(ALL_LANES, mask == 0) * NONE_ACTIVE;
  if (lane_index() == 0) flags[leaf] = found;
}
