// Finds cells in a topology, by bisecting its keys. cells.py describes them.
#include "runtime/view.cuh"

using Key = long long;
using Byte = unsigned char;
using Bits = unsigned long long;

[[maybe_unused]] constexpr int EDGE = 8, ROWS = 64, VOXELS = 512;  // of a leaf. A row runs along z.
constexpr Key NO_KEY = -1;

// Made in Python by arguments.tree.
struct Tree {
  const Key* keys;          // [leaves]
  const Byte* masks;        // [leaves, x, y], a bit for each z
  const Key* tile_keys;     // [tiles]
  const Byte* tile_levels;  // [tiles]
  const Byte* tile_active;  // [tiles]
  int leaves, tiles;
};

// A leaf's number, NOTHING, or NOTHING - 1 - a tile's number.
using Slot = int;
constexpr Slot NOTHING = -1;

__device__ inline int tile_in(Slot slot) { return NOTHING - 1 - slot; }

__device__ inline Key key_of(int x, int y, int z) {
  const unsigned i = unsigned(x + LIMIT) >> 3, j = unsigned(y + LIMIT) >> 3, k = unsigned(z + LIMIT) >> 3;
  if ((i | j | k) >> 21) return NO_KEY;
  const unsigned upper = (i >> 4 & 31) << 10 | (j >> 4 & 31) << 5 | (k >> 4 & 31);
  const unsigned lower = (i & 15) << 8 | (j & 15) << 4 | (k & 15);
  return Key(i >> 9) << 51 | Key((j >> 9) << 12 | k >> 9) << 27 | upper << 12 | lower;
}

__device__ inline int origin_along(Key key, int axis) {
  const int after = 2 - axis;
  const int root = key >> (27 + 12 * after) & 0xfff, upper = key >> (12 + 5 * after) & 31;
  return (root << 9 | upper << 4 | int(key >> 4 * after & 15)) * EDGE - LIMIT;
}

__device__ inline Key key_moved(Key key, int x, int y, int z) {
  return key_of(origin_along(key, 0) + x, origin_along(key, 1) + y, origin_along(key, 2) + z);
}

// Directions are numbered as cells.DIRECTIONS are.
[[maybe_unused]] constexpr int DIRECTIONS = 27, HERE = 13;

__device__ inline Key neighbour(Key key, int direction) {
  return key_moved(key, (direction / 9 - 1) * EDGE, (direction / 3 % 3 - 1) * EDGE, (direction % 3 - 1) * EDGE);
}

__device__ inline int voxel_in_leaf(int x, int y, int z) { return (x & 7) << 6 | (y & 7) << 3 | (z & 7); }

// The last of some keys that is not above `key`; or the first. All lanes take the same number of steps.
__device__ inline int bisect(const Key* keys, int count, Key key) {
  int at = 0;
  while (count > 1) {
    const int half = count >> 1;
    if (__ldg(keys + at + half) <= key) at += half;
    count -= half;
  }
  return at;
}

__device__ inline Slot find(const Tree& tree, Key key) {
  if (key == NO_KEY) return NOTHING;
  if (tree.leaves) {
    const int leaf = bisect(tree.keys, tree.leaves, key);
    if (tree.keys[leaf] == key) return leaf;
  }
  if (tree.tiles) {
    const int tile = bisect(tree.tile_keys, tree.tiles, key), level = tree.tile_levels[tile];
    if (!((key ^ tree.tile_keys[tile]) >> (level == 0 ? 0 : level == 1 ? 12 : 27))) return NOTHING - 1 - tile;
  }
  return NOTHING;
}

// A key that is one of the tree's own needs no search.
__device__ inline Slot find_listed(const Tree& tree, const Key* key) {
  const Bits leaf = (Bits(key) - Bits(tree.keys)) / sizeof(Key);
  return leaf < Bits(tree.leaves) ? Slot(leaf) : find(tree, *key);
}

__device__ inline bool is_active_tile(const Tree& tree, Slot slot) {
  return slot < NOTHING && tree.tile_active[tile_in(slot)];
}

__device__ inline unsigned row_mask(const Tree& tree, Slot slot, int row) {
  return slot >= 0 ? tree.masks[Offset(slot) * ROWS + row] : is_active_tile(tree, slot) ? 255 : 0;
}

// Bit 8 y + z.
__device__ inline Bits plane_mask(const Tree& tree, Slot slot, int x) {
  if (slot < 0) return is_active_tile(tree, slot) ? ~Bits(0) : 0;
  return reinterpret_cast<const Bits*>(tree.masks)[Offset(slot) * EDGE + x];
}
