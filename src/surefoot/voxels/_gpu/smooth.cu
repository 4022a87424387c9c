// Separable smoothing of active voxels. 64 threads own a leaf.
#include "voxels/_gpu/values.cuh"

struct Taps { float along[3][2 * FUSED_RADIUS + 1]; };  // x, y, z

// All three axes in one pass over memory. Rows are smoothed along z as they are loaded, into shared memory. Then a
// thread owns one (y, z): it smooths along y into registers, and along x from there. A block's leaves follow each
// other along z, so the halo that they read from each other comes from the L1 cache.
template <int Radius>
__global__ void __launch_bounds__(BLOCK)
    smooth(Tree tree, Values values, const Key* keys, int count, Taps taps, Target target) {
  constexpr int SIDE = EDGE + 2 * Radius, WIDTH = 2 * Radius + 1;
  __shared__ Slot all_slots[LEAVES_PER_BLOCK][DIRECTIONS];
  __shared__ __align__(16) float all_rows[LEAVES_PER_BLOCK][SIDE * SIDE * EDGE];
  const int group = threadIdx.x / ROWS, thread = threadIdx.x % ROWS;
  const int leaf = min(blockIdx.x * LEAVES_PER_BLOCK + group, count - 1);  // Spare threads repeat the last.
  Slot* slots = all_slots[group];
  float* rows = all_rows[group];
  if (thread < DIRECTIONS) slots[thread] = find(tree, neighbour(keys[leaf], thread));

#pragma unroll 1
  for (int component = 0; component < values.components; component++) {
    __syncthreads();
#pragma unroll
    for (int first = 0; first < SIDE * SIDE; first += ROWS) {
      const int row = first + thread, x = row / SIDE + EDGE - Radius, y = row % SIDE + EDGE - Radius;
      if (row >= SIDE * SIDE) break;
      const Slot* three = slots + x / EDGE * 9 + y / EDGE * 3;
      const int voxel = voxel_in_leaf(x, y, 0);
      float line[2 * EDGE], sums[EDGE] = {};
      load_four(values, three[0], voxel + 4, component, line);
      load_row(values, three[1], voxel / EDGE, component, line + 4);
      load_four(values, three[2], voxel, component, line + 12);
#pragma unroll
      for (int z = 0; z < EDGE; z++)
#pragma unroll
        for (int tap = 0; tap < WIDTH; tap++) sums[z] += taps.along[2][tap] * line[4 - Radius + z + tap];
      float4* halves = reinterpret_cast<float4*>(rows) + 2 * row;
      halves[0] = make_float4(sums[0], sums[1], sums[2], sums[3]);
      halves[1] = make_float4(sums[4], sums[5], sums[6], sums[7]);
    }
    __syncthreads();

    float line[SIDE] = {};
#pragma unroll
    for (int x = 0; x < SIDE; x++)
#pragma unroll
      for (int tap = 0; tap < WIDTH; tap++) line[x] += taps.along[1][tap] * rows[(x * SIDE + tap) * EDGE + thread];
    const Slot own = slots[HERE];
    float results[EDGE] = {};
#pragma unroll
    for (int x = 0; x < EDGE; x++) {
#pragma unroll
      for (int tap = 0; tap < WIDTH; tap++) results[x] += taps.along[0][tap] * line[x + tap];
      if (!(plane_mask(tree, own, x) >> thread & 1)) results[x] = load<float>(values, own, x * ROWS + thread, component);
    }
#pragma unroll
    for (int x = 0; x < EDGE; x++) store(target, Offset(leaf) * VOXELS + x * ROWS + thread, component, results[x]);
  }
}

// One axis, at any radius. A thread owns a line of 8 voxels, and walks through the cells that they reach.
__global__ void smooth_along(Tree tree, Values values, const Key* keys, int count, int axis,
                             const float* taps,  // [2 * radius + 1]
                             int radius, int is_last, Tree kept_tree,
                             Values kept,  // what inactive voxels keep, after the last axis
                             Target target) {
  const Offset leaf = thread_index() / ROWS;
  if (leaf >= count) return;
  const int thread = threadIdx.x % ROWS, stride = 1 << 3 * (2 - axis), cells = (radius + EDGE - 1) / EDGE;
  const int first = thread / stride * stride * EDGE + thread % stride;
  const Key key = keys[leaf];
  const Slot own = is_last ? find(kept_tree, key) : NOTHING;
#pragma unroll 1
  for (int component = 0; component < values.components; component++) {
    float sums[EDGE] = {};
    for (int start = -cells * EDGE; start <= cells * EDGE; start += EDGE) {
      const Slot slot = find(tree, key_moved(key, (axis == 0) * start, (axis == 1) * start, (axis == 2) * start));
      for (int from = 0; from < EDGE; from++) {
        const float value = load<float>(values, slot, first + from * stride, component);
#pragma unroll
        for (int to = 0; to < EDGE; to++) {
          const int tap = start + from - to + radius;
          if (tap >= 0 && tap <= 2 * radius) sums[to] += taps[tap] * value;
        }
      }
    }
#pragma unroll
    for (int to = 0; to < EDGE; to++) {
      const int voxel = first + to * stride;
      const bool stays = is_last && !(row_mask(kept_tree, own, voxel / EDGE) >> voxel % EDGE & 1);
      store(target, leaf * VOXELS + voxel, component, stays ? load<float>(kept, own, voxel, component) : sums[to]);
    }
  }
}
