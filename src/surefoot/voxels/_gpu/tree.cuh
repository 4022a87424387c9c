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

// A place in a table of 2^bits, to probe linearly from. The factors are the golden ratio, and MurmurHash3's.
__device__ inline unsigned hashed(Key key, int bits) {
  const unsigned once = unsigned(key) * 0x9e3779b9u + unsigned(key >> 32) * 0x85ebca6bu;
  return (once ^ once >> 15) * 0xc2b2ae35u >> (32 - bits);
}

// For each key, the last of some sorted ones that is not above it; or the first. All searches take the same number of
// steps, so lanes stay together, and a thread's loads overlap.
template <int Count>
__device__ inline void bisect(const Key* sorted, int count, const Key (&keys)[Count], unsigned (&at)[Count]) {
#pragma unroll
  for (int i = 0; i < Count; i++) at[i] = 0;
  for (unsigned left = count; left > 1; left -= left / 2) {
#pragma unroll
    for (int i = 0; i < Count; i++)
      if (__ldg(sorted + (at[i] + left / 2)) <= keys[i]) at[i] += left / 2;
  }
}

template <int Count>
__device__ inline void find_each(const Tree& tree, const Key (&keys)[Count], Slot (&slots)[Count]) {
  unsigned at[Count];
  bool all_found = true;
  bisect(tree.keys, tree.leaves, keys, at);
#pragma unroll
  for (int i = 0; i < Count; i++) {
    slots[i] = tree.leaves && tree.keys[at[i]] == keys[i] ? Slot(at[i]) : NOTHING;
    all_found = all_found && slots[i] != NOTHING;
  }
  if (all_found || !tree.tiles) return;
  bisect(tree.tile_keys, tree.tiles, keys, at);
#pragma unroll
  for (int i = 0; i < Count; i++) {
    const int level = tree.tile_levels[at[i]], span_bits = level == 0 ? 0 : level == 1 ? 12 : 27;
    if (slots[i] == NOTHING && !((keys[i] ^ tree.tile_keys[at[i]]) >> span_bits)) slots[i] = NOTHING - 1 - Slot(at[i]);
  }
}

__device__ inline Slot find(const Tree& tree, Key key) {
  const Key keys[] = {key};
  Slot slots[1];
  find_each(tree, keys, slots);
  return slots[0];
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
