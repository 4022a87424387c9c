// Sets of cells, sorted without a sort. A hash table holds the 128³ blocks, each with a bit for each of its cells, in
// the order of their keys. So only the blocks need ranking, and there are some hundred times fewer of those.
#include "runtime/warp.cuh"
#include "voxels/_gpu/patches.cuh"

constexpr int BLOCK_BITS = 12, BLOCK_WORDS = (1 << BLOCK_BITS) / 32;

struct Report {
  Bits blocks;   // More than half the slots means that the table was too small.
  Bits cells;    // once they are counted
  Bits outside;  // 0; or, from the end, the number of the first item that reaches past the limits
  Bits unused;
};

struct Listed {
  Key block;
  int slot, cells;
};

// Made in Python by cell_sets.CellSet. Its memory starts as zeros.
struct CellSet {
  Report* report;  // and after it all the rest
  Offset bits;

  __device__ Offset slots() const { return Offset(1) << bits; }
  __device__ Listed* list() const { return reinterpret_cast<Listed*>(report + 1); }  // [slots / 2]
  __device__ Bits* table() const { return reinterpret_cast<Bits*>(report + 1) + slots(); }  // a block's key plus 1
  __device__ unsigned* words(Offset slot) const {
    return reinterpret_cast<unsigned*>(table() + slots()) + slot * BLOCK_WORDS;
  }

  // Almost all calls find their bit set, by two loads from the L1 cache. That may be stale, but only ever too empty.
  // Returns the block's slot, unless the report is to tell of a failure.
  __device__ unsigned mark(Key key, Offset from_end) const {
    if (key == NO_KEY) {
      atomicMax(&report->outside, Bits(from_end));
      return 0;
    }
    const Key block = key >> BLOCK_BITS;
    unsigned slot = hashed(block, bits);
    for (int probes = 1;; slot = (slot + 1) & unsigned(slots() - 1), probes++) {
      Bits held = table()[slot];
      if (!held) held = *static_cast<volatile Bits*>(table() + slot);
      if (!held) held = atomicCAS(table() + slot, Bits(0), Bits(block) + 1);
      if (held == Bits(block) + 1) break;
      if (!held) {
        const Offset place = atomicAdd(&report->blocks, Bits(1));
        if (place < slots() / 2) list()[place] = {block, int(slot), 0};
        break;
      }
      // Before Volta, the lanes that filled the table may not count their blocks until this one leaves the loop.
      if (probes % 8) continue;
      if (probes >= slots() || *static_cast<volatile Bits*>(&report->blocks) > Bits(slots() / 2)) return 0;
    }
    unsigned* word = words(slot) + unsigned(key) / 32 % BLOCK_WORDS;
    const unsigned bit = 1u << (key & 31);
    if (!(*word & bit) && !(*static_cast<volatile unsigned*>(word) & bit)) atomicOr(word, bit);
    return slot;
  }
};

// Where each point fell, for count_marked. Both arrays have whole fours of items; or there are none.
struct Falls {
  unsigned* rows;  // the slot, the cell in its block, and x and y in that
  Byte* depths;    // z in the cell, plus 1. They start as zeros, and stay so for a point that is skipped.
};

__global__ void __launch_bounds__(BLOCK, 4) mark_points(Points points, CellSet set, Falls falls) {
  for_nearest_voxels(points, blockIdx.x, [&](Offset point, int x, int y, int z) {
    const Key key = key_of(x, y, z);
    const unsigned cell = set.mark(key, points.count - point) << BLOCK_BITS | unsigned(key) % (1 << BLOCK_BITS);
    if (falls.rows) falls.rows[point] = cell * ROWS + voxel_in_leaf(x, y, 0) / EDGE, falls.depths[point] = (z & 7) + 1;
  });
}

__device__ inline bool hits_any(const Patch<true>& patch, const Footprint& footprint) {
  FOR_VOXELS(patch) if (patch.weight(footprint, x, y, z) > 0) return true;
  return false;
}

__global__ void mark_patches(Points points, Footprint footprint, CellSet set) {
  Patch<true> patch;
  if (patch.find_cell(points, footprint) && hits_any(patch, footprint))
    set.mark(patch.key(), points.count - patch.point);
}

// tasks.Cells describes the arguments.
__global__ void mark_cells(const Key* keys, int count, const unsigned* directions, const Byte* flatness, int axis,
                           int reach, CellSet set) {
  const Offset at = thread_index();
  if (at >= count || (flatness && flatness[at] & NONE_ACTIVE)) return;
  for (unsigned left = directions ? directions[at] : 0; left; left &= left - 1)
    set.mark(neighbour(keys[at], __ffs(left) - 1), 1);
  for (int by = -reach * EDGE; by <= reach * EDGE && !directions; by += EDGE)
    set.mark(key_moved(keys[at], (axis == 0) * by, (axis == 1) * by, (axis == 2) * by), 1);
}

__device__ inline uint4 own_words(const CellSet& set, int slot) {
  return reinterpret_cast<const uint4*>(set.words(slot))[lane_index()];
}

__device__ inline int bits_in(uint4 words) {
  return __popc(words.x) + __popc(words.y) + __popc(words.z) + __popc(words.w);
}

// A warp owns a listed block.
__global__ void count_cells(CellSet set) {
  const Offset block = thread_index() / WARP;
  if (block >= min(Offset(set.report->blocks), set.slots() / 2)) return;
  const int cells = warp_sum(bits_in(own_words(set, set.list()[block].slot)));
  if (lane_index() == 0) set.list()[block].cells = cells, atomicAdd(&set.report->cells, Bits(cells));
}

// A warp owns a listed block. Unless it is told where its cells start, it adds up the blocks that come before.
__global__ void list_cells(CellSet set, const Offset* starts,
                           Key* keys,       // [cells], or none
                           uint2* ranks) {  // [slots, words]: each word, and the number of its first cell; or none
  const Offset block = thread_index() / WARP, blocks = min(Offset(set.report->blocks), set.slots() / 2);
  if (block >= blocks) return;
  const Listed own = set.list()[block];
  Offset before = 0;
  for (int other = lane_index(); other < blocks && !starts; other += WARP)
    if (set.list()[other].block < own.block) before += set.list()[other].cells;
  const uint4 words = own_words(set, own.slot);
  Offset cell = (starts ? starts[block] : warp_sum(before)) + warp_scan(bits_in(words)) - bits_in(words);
  const unsigned four[] = {words.x, words.y, words.z, words.w};
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const int word = 4 * lane_index() + i;
    if (ranks) ranks[Offset(own.slot) * BLOCK_WORDS + word] = make_uint2(four[i], cell);
    for (unsigned left = four[i]; left; left &= left - 1, cell++)
      if (keys) keys[cell] = own.block << BLOCK_BITS | (word * 32 + __ffs(left) - 1);
  }
}

// Counts points into their voxels, four to a thread. An addition that misses the L2 cache costs more than reading its
// point's fall again. So the falls are swept several times, and each sweep takes a part of the leaves.
__global__ void count_marked(Falls falls, Offset fours, const uint2* ranks, int sweeps, int* counts) {
  const unsigned shares = gridDim.x / sweeps, sweep = blockIdx.x / shares;
  const Offset own = Offset(blockIdx.x % shares) * blockDim.x + threadIdx.x;
  if (own >= fours) return;
  const unsigned depths = __ldcs(reinterpret_cast<const unsigned*>(falls.depths) + own);
  unsigned rows[4];
  if (depths & 255 && depths >> 8 & 255 && depths >> 16 & 255 && depths >> 24) {
    const uint4 four = __ldcs(reinterpret_cast<const uint4*>(falls.rows) + own);
    rows[0] = four.x, rows[1] = four.y, rows[2] = four.z, rows[3] = four.w;
  } else {
#pragma unroll
    for (int i = 0; i < 4; i++) rows[i] = depths >> 8 * i & 255 ? falls.rows[4 * own + i] : 0;
  }
  uint2 found[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const bool takes = depths >> 8 * i & 255 && __umulhi(rows[i] / ROWS * 0x9e3779b9u, sweeps) == sweep;
    found[i] = takes ? __ldg(ranks + rows[i] / ROWS / 32) : make_uint2(0, 0);
  }
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const Offset leaf = found[i].y + __popc(found[i].x & ((1u << rows[i] / ROWS % 32) - 1));
    if (found[i].x) atomicAdd(counts + leaf * VOXELS + (rows[i] % ROWS * EDGE + (depths >> 8 * i & 255) - 1), 1);
  }
}
