// Morphology on the masks alone. A warp owns a leaf, and its first 27 lanes find the neighbours.
#include "runtime/warp.cuh"
#include "voxels/_gpu/tree.cuh"

constexpr int SIDE = 3 * EDGE;

// The bits, of 8, that lie within `steps` of the neighbour on a `side`, which is 0, 1 (none) or 2.
__device__ inline unsigned near_side(int side, int steps) {
  return side == 0 ? 255 >> (EDGE - steps) : side == 2 ? 255 << (EDGE - steps) & 255 : 255;
}

// The directions in which a leaf's active voxels come within `steps` of a cell that is no leaf and no active tile.
__global__ void reach(Tree tree, const Key* keys, int count, int steps, unsigned* directions) {
  const Offset leaf = thread_index() / WARP;
  if (leaf >= count) return;
  const int direction = min(lane_index(), DIRECTIONS - 1);
  const Slot slot = find(tree, neighbour(keys[leaf], direction)), own = from_lane(slot, HERE);
  Bits planes = 0, rows = 0;
  for (int at = 0; at < EDGE; at++) {
    if (near_side(direction / 9, steps) >> at & 1) planes |= plane_mask(tree, own, at);
    if (near_side(direction / 3 % 3, steps) >> at & 1) rows |= Bits(near_side(direction % 3, steps)) << 8 * at;
  }
  const unsigned found = __ballot_sync(ALL_LANES, planes & rows && slot < 0 && !is_active_tile(tree, slot));
  if (lane_index() == 0) directions[leaf] = found & ((1 << DIRECTIONS) - 1);
}

// Dilates the 24³ bits around a leaf in registers: a lane holds one x, as a word of z for each y. What is missing at
// the edge creeps inward a voxel a step, so 8 steps leave the leaf itself exact. Erosion dilates the complement.
__global__ void grow(Tree tree, const Key* keys, int count, int steps, int connectivity, int erodes,
                     Bits* masks,       // [count, 8]
                     Byte* flatness) {  // [count]
  const Offset leaf = thread_index() / WARP;
  if (leaf >= count) return;
  const int x = min(lane_index(), SIDE - 1);
  const Slot slot = find(tree, neighbour(keys[leaf], min(lane_index(), DIRECTIONS - 1)));
  const Bits flip = erodes ? ~Bits(0) : 0;
  unsigned rows[SIDE] = {};
#pragma unroll
  for (int around = 0; around < 9; around++) {
    const Bits plane = plane_mask(tree, from_lane(slot, x / EDGE * 9 + around), x % EDGE) ^ flip;
#pragma unroll
    for (int y = 0; y < EDGE; y++) rows[around / 3 * EDGE + y] |= unsigned(plane >> 8 * y & 255) << around % 3 * EDGE;
  }
  for (int step = 0; step < steps; step++) {
    unsigned before = 0;
#pragma unroll
    for (int y = 0; y < SIDE; y++) {
      const unsigned own = rows[y], column = before | own | (y + 1 < SIDE ? rows[(y + 1) % SIDE] : 0);
      const unsigned cross = column | own << 1 | own >> 1, square = column | column << 1 | column >> 1;
      const unsigned aside = connectivity == 6 ? own : connectivity == 18 ? cross : square;
      rows[y] = (connectivity == 6 ? cross : square) | __shfl_up_sync(ALL_LANES, aside, 1) |
                __shfl_down_sync(ALL_LANES, aside, 1);
      before = own;
    }
  }
  Bits plane = 0;
#pragma unroll
  for (int y = 0; y < EDGE; y++) plane |= Bits(rows[EDGE + y] >> EDGE & 255) << 8 * y;
  plane ^= flip;
  const bool inside = x / EDGE == 1;
  if (inside) masks[leaf * EDGE + x - EDGE] = plane;
  const bool all = __all_sync(ALL_LANES, !inside || !~plane), none = __all_sync(ALL_LANES, !inside || !plane);
  if (lane_index() == 0) flatness[leaf] = all * ALL_ACTIVE | none * NONE_ACTIVE;
}
