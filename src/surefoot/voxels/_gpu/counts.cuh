// Counts points into their nearest voxels.
#include "voxels/_gpu/points.cuh"

// An addition that misses the L2 cache costs more than reading its point again. So the points are swept several times,
// and each sweep takes a part of the leaves. leaf_of(key) is negative for a cell that is none of them.
template <class LeafOf>
__device__ inline void count_in_sweeps(const Points& points, int sweeps, LeafOf leaf_of, int* counts) {
  const unsigned shares = gridDim.x / sweeps, sweep = blockIdx.x / shares;
  for_nearest_voxels(points, blockIdx.x % shares, [&](Offset, int x, int y, int z) {
    if (__umulhi(((x >> 3) + 3 * (y >> 3) + 7 * (z >> 3)) * 0x9e3779b9u, sweeps) != sweep) return;
    const Offset leaf = leaf_of(key_of(x, y, z));
    if (leaf >= 0) atomicAdd(counts + leaf * VOXELS + voxel_in_leaf(x, y, z), 1);
  });
}
