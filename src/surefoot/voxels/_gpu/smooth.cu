// Separable smoothing of active voxels.
#include "runtime/warp.cuh"
#include "voxels/_gpu/values.cuh"

struct Taps { float along[3][2 * FUSED_RADIUS + 1]; };  // x, y, z

// A cell beside a leaf.
struct __align__(8) Beside {
  Slot slot;
  float constant;  // its value, unless it is a leaf
};

// Plain means one float32, whose loads need no branch.
template <bool Plain>
__device__ inline void load_beside(const Values& values, Beside cell, int voxel, int component, float (&four)[4]) {
  if constexpr (Plain) {
    float4 all = make_float4(cell.constant, cell.constant, cell.constant, cell.constant);
    const float* leaf = static_cast<const float*>(values.leaves) + Offset(max(cell.slot, 0)) * VOXELS;
    if (cell.slot >= 0) all = __ldg(reinterpret_cast<const float4*>(leaf + voxel));
    four[0] = all.x, four[1] = all.y, four[2] = all.z, four[3] = all.w;
  } else {
    load_four(values, cell.slot, voxel, component, four);
  }
}

// All three axes in one pass over memory. A warp owns a leaf at a time, and a lane half a row. Rows are smoothed along
// z as they are loaded, into shared memory; from there along y into registers, and then along x.
// A warp looks for the neighbours of all its leaves at once, to overlap the searches' latency. The warps of a block
// work on leaves that follow each other along z, so the halo that they read from each other is in the L1 cache.
template <int Radius, bool Plain>
__global__ void __launch_bounds__(WARPS * WARP, 7)
    smooth(Tree tree, Values values, const Key* keys, int count, Taps taps, Target target) {
  constexpr int SIDE = EDGE + 2 * Radius, WIDTH = 2 * Radius + 1, HALVES = 2 * SIDE * SIDE;
  constexpr int TURNS = (HALVES + WARP - 1) / WARP, BATCH = Radius == 1 && Plain ? TURNS : 3;
  __shared__ Beside all_cells[WARPS][LEAVES_PER_WARP][DIRECTIONS];
  __shared__ float4 all_halves[WARPS][HALVES];
  const int warp = threadIdx.x / WARP, lane = lane_index(), upper = lane & 1;
  const int first_leaf = blockIdx.x * WARPS * LEAVES_PER_WARP + warp, direction = min(lane, DIRECTIONS - 1);
  float4* halves = all_halves[warp];

  Key wanted[LEAVES_PER_WARP];
  Slot slots[LEAVES_PER_WARP];
#pragma unroll
  for (int i = 0; i < LEAVES_PER_WARP; i++)
    wanted[i] = neighbour(keys[min(first_leaf + i * WARPS, count - 1)], direction);
  find_each(tree, wanted, slots);

#pragma unroll 1
  for (int component = 0; component < (Plain ? 1 : values.components); component++) {
#pragma unroll
    for (int i = 0; i < LEAVES_PER_WARP; i++) {
      const float constant = slots[i] < 0 ? load<float>(values, slots[i], 0, component) : 0;
      if (lane < DIRECTIONS) all_cells[warp][i][lane] = {slots[i], constant};
    }
    __syncwarp();

#pragma unroll 1
    for (int i = 0; i < LEAVES_PER_WARP && first_leaf + i * WARPS < count; i++) {
      const Beside* cells = all_cells[warp][i];
#pragma unroll 1
      for (int first = 0; first < TURNS; first += BATCH) {
        float own[BATCH][4], outer[BATCH][4];  // the next leaf's last or first four along z
#pragma unroll
        for (int turn = 0; turn < BATCH; turn++) {
          const unsigned row = min((first + turn) * WARP + lane, HALVES - 1) / 2;
          const unsigned x = row / SIDE + EDGE - Radius, y = row % SIDE + EDGE - Radius;
          const Beside* three = cells + x / EDGE * 9 + y / EDGE * 3;
          const int voxel = voxel_in_leaf(x, y, 4 * upper);
          load_beside<Plain>(values, three[1], voxel, component, own[turn]);
          if constexpr (Plain && Radius == 1) {
            const Beside next = three[2 * upper];
            const float* leaf = static_cast<const float*>(values.leaves) + Offset(max(next.slot, 0)) * VOXELS;
            const int facing = voxel + (upper ? -4 : 7);
            outer[turn][0] = outer[turn][3] = next.slot >= 0 ? __ldg(leaf + facing) : next.constant;
          } else {
            load_beside<Plain>(values, three[2 * upper], voxel ^ 4, component, outer[turn]);
          }
        }
#pragma unroll
        for (int turn = 0; turn < BATCH; turn++) {
          float line[4 + 2 * Radius], sums[4] = {};
#pragma unroll
          for (int k = 0; k < Radius; k++) {
            const float inner = __shfl_xor_sync(ALL_LANES, upper ? own[turn][k] : own[turn][4 - Radius + k], 1);
            line[k] = upper ? inner : outer[turn][4 - Radius + k];
            line[Radius + 4 + k] = upper ? outer[turn][k] : inner;
          }
#pragma unroll
          for (int z = 0; z < 4; z++) line[Radius + z] = own[turn][z];
#pragma unroll
          for (int at = 0; at < 4 * WIDTH; at++) sums[at % 4] += taps.along[2][at / 4] * line[at % 4 + at / 4];
          const int half = (first + turn) * WARP + lane;
          if (half < HALVES) halves[half] = make_float4(sums[0], sums[1], sums[2], sums[3]);
        }
      }

      // Each half of the warp makes four planes of x.
      const int first_x = lane / 16 * 4, in_plane = lane % 16;
      const Beside here = cells[HERE];
      unsigned masks[4];
#pragma unroll
      for (int x = 0; x < 4; x++) masks[x] = tree.masks[Offset(here.slot) * ROWS + (first_x + x) * EDGE + in_plane / 2];
      __syncwarp();
      float results[4][4] = {};
#pragma unroll
      for (int plane = 0; plane < 4 + 2 * Radius; plane++) {
        float sums[4] = {};
#pragma unroll
        for (int tap = 0; tap < WIDTH; tap++) {
          const float4 four = halves[((first_x + plane) * SIDE + tap) * 2 + in_plane];
          const float share = taps.along[1][tap];
          sums[0] += share * four.x, sums[1] += share * four.y, sums[2] += share * four.z, sums[3] += share * four.w;
        }
#pragma unroll
        for (int at = 0; at < 16; at++)
          if (plane >= at / 4 && plane < at / 4 + WIDTH)
            results[at / 4][at % 4] += taps.along[0][plane - at / 4] * sums[at % 4];
      }
      __syncwarp();

      float kept[4][4];
#pragma unroll
      for (int x = 0; x < 4; x++) {
        masks[x] = masks[x] >> 4 * upper & 15;
        const Beside from = {masks[x] == 15 ? NOTHING : here.slot, 0};
        load_beside<Plain>(values, from, (first_x + x) * ROWS + 4 * in_plane, component, kept[x]);
      }
#pragma unroll
      for (int x = 0; x < 4; x++) {
        const Offset item = Offset(first_leaf + i * WARPS) * VOXELS + (first_x + x) * ROWS + 4 * in_plane;
#pragma unroll
        for (int z = 0; z < 4; z++) results[x][z] = masks[x] >> z & 1 ? results[x][z] : kept[x][z];
        store_four(Plain ? Target{target.data, FLOAT32, 1} : target, item, component, results[x]);
      }
    }
  }
}

// Eight voxels, 2^shift apart.
__device__ inline void load_line(const Values& values, Slot slot, int first, int shift, int component, float* line) {
  if (shift == 0 || slot < 0) return load_row(values, slot, first / EDGE, component, line);
  const Offset start = (Offset(slot) * VOXELS + first) * values.components + component;
  const int step = values.components << shift;
  if (values.kind == FLOAT32) {
#pragma unroll
    for (int i = 0; i < EDGE; i++) line[i] = element<float>(values.leaves, FLOAT32, start + i * step);
  } else {
#pragma unroll
    for (int i = 0; i < EDGE; i++) line[i] = element<float>(values.leaves, FLOAT16, start + i * step);
  }
}

// One axis, at any radius. 64 threads own a leaf, and each a line of 8 voxels. They walk through the cells in reach,
// which the lanes of a warp have found together.
__global__ void __launch_bounds__(BLOCK, 4)
    smooth_along(Tree tree, Values values, const Key* keys, int count, int axis,
                 const float* taps,  // [2 * radius + 1]
                 int radius, int is_last, Tree kept_tree,
                 Values kept,  // what inactive voxels keep, after the last axis
                 Target target) {
  const Offset leaf = thread_index() / ROWS;
  if (leaf >= count) return;
  const int thread = threadIdx.x % ROWS, shift = 3 * (2 - axis), cells = (radius + EDGE - 1) / EDGE;
  const int first = (thread >> shift << (shift + 3)) + (thread & ((1 << shift) - 1));
  const Slot own = is_last ? find_listed(kept_tree, keys + leaf) : NOTHING;
#pragma unroll 1
  for (int component = 0; component < values.components; component++) {
    float sums[EDGE] = {};
    Slot found = NOTHING;
#pragma unroll 1
    for (int cell = 0; cell <= 2 * cells; cell++) {
      if (cell % WARP == 0) {
        const int by = (min(cell + lane_index(), 2 * cells) - cells) * EDGE;
        found = find(tree, key_moved(keys[leaf], (axis == 0) * by, (axis == 1) * by, (axis == 2) * by));
      }
      float line[EDGE];
      load_line(values, from_lane(found, cell % WARP), first, shift, component, line);
#pragma unroll
      for (int distance = 1 - EDGE; distance < EDGE; distance++) {
        const int tap = (cell - cells) * EDGE + distance + radius;
        if (tap < 0 || tap > 2 * radius) continue;
        const float weight = taps[tap];
#pragma unroll
        for (int to = 0; to < EDGE; to++)
          if (to + distance >= 0 && to + distance < EDGE) sums[to] += weight * line[to + distance];
      }
    }
#pragma unroll
    for (int to = 0; to < EDGE; to++) {
      const int voxel = first + (to << shift);
      if (is_last && !(row_mask(kept_tree, own, voxel / EDGE) >> voxel % EDGE & 1))
        sums[to] = load<float>(kept, own, voxel, component);
    }
    if (axis == 2) {
      store_four(target, leaf * VOXELS + first, component, sums);
      store_four(target, leaf * VOXELS + first + 4, component, sums + 4);
    } else {
#pragma unroll
      for (int to = 0; to < EDGE; to++) store(target, leaf * VOXELS + first + (to << shift), component, sums[to]);
    }
  }
}
