// From points to the values of leaves.
#include "runtime/warp.cuh"
#include "voxels/_gpu/patches.cuh"
#include "voxels/_gpu/values.cuh"

// Fills a hash table that starts as zeros. An entry is a key plus 1, and its leaf: one load gets both.
__global__ void index_leaves(const Key* keys, int count, Bits* entries, int bits) {
  const Offset leaf = thread_index();
  if (leaf >= count) return;
  Offset at = hashed(keys[leaf], bits);
  while (atomicCAS(entries + 2 * at, Bits(0), Bits(keys[leaf]) + 1)) at = (at + 1) & ((Offset(1) << bits) - 1);
  entries[2 * at + 1] = leaf;
}

// -1 if the cell is not among this piece's leaves.
__device__ inline Offset leaf_of(const ulonglong2* entries, int bits, Key key) {
  for (unsigned at = hashed(key, bits);; at = (at + 1) & ~0u >> (32 - bits)) {
    const ulonglong2 entry = __ldg(entries + at);
    if (!entry.x) return -1;
    if (entry.x == Bits(key) + 1) return entry.y;
  }
}

__global__ void __launch_bounds__(BLOCK, 4)
    count_points(Points points, const ulonglong2* entries, int bits, int* counts) {
  for_nearest_voxels(points, blockIdx.x, [&](Offset, int x, int y, int z) {
    const Offset leaf = leaf_of(entries, bits, key_of(x, y, z));
    if (leaf >= 0) atomicAdd(counts + leaf * VOXELS + voxel_in_leaf(x, y, z), 1);
  });
}

// Adds a field to the new counts, and makes the masks. A thread owns a row.
__global__ void finish_counts(Tree tree, Values values, const Key* keys, int count, int* counts, Byte* masks) {
  const Offset own = thread_index();
  if (own / ROWS >= count) return;
  const int4* halves = reinterpret_cast<const int4*>(counts) + 2 * own;
  const int4 front = halves[0], back = halves[1];
  const int fresh[EDGE] = {front.x, front.y, front.z, front.w, back.x, back.y, back.z, back.w};
  const Slot slot = find(tree, keys[own / ROWS]);
  const unsigned old_mask = row_mask(tree, slot, own % ROWS);
  unsigned mask = old_mask;
#pragma unroll
  for (int z = 0; z < EDGE; z++) {
    mask |= (fresh[z] != 0) << z;
    if (slot == NOTHING && values.background[0] == 0) continue;
    const double old = load<double>(values, slot, own % ROWS * EDGE + z, 0);
    counts[own * EDGE + z] = to_int(fresh[z] && !(old_mask >> z & 1) ? fresh[z] : old + fresh[z]);
  }
  masks[own] = mask;
}

// tasks.Tally describes these.
struct Tally {
  unsigned* peaks;
  Bits* sums;
  Offset components;
};

constexpr int NOT_FINITE = 2047;       // as a biased exponent
constexpr int UNIT = 1022 + SUM_BITS;  // less the peak, this scales a term to a whole number

// Tallies weight × attribute. All points first raise the peaks, and then all add to the sums.
template <bool Wide>
__global__ void tally_points(Points points, Footprint footprint, const ulonglong2* entries, int bits,
                             Numbers attribute,  // [points, components]; or none, which stands for ones
                             Tally tally, int sums_up) {
  Patch<Wide> patch;
  if (!patch.find_plane(points, footprint)) return;
  Key last = NO_KEY;
  Offset leaf = -1;
  double values[3] = {1, 1, 1};
  if (attribute.data) {
    const Offset first = patch.point * tally.components;
    AS_TYPED(double, attribute,
             for (int i = 0; i < 3; i++) values[i] = double(value_of(data[first + (i < tally.components ? i : 0)])))
  }
  FOR_VOXELS(patch) {
    const double weight = patch.weight(footprint, x, y, z);
    if (weight == 0) continue;
    if (key_of(x, y, z) != last) leaf = leaf_of(entries, bits, last = key_of(x, y, z));
    for (int component = 0; leaf >= 0 && component < tally.components; component++) {
      const Offset at = (leaf * VOXELS + voxel_in_leaf(x, y, z)) * tally.components + component;
      const double term = weight * pick(values, component);
      const unsigned peak = tally.peaks[at], exponent = __double_as_longlong(term) >> 52 & NOT_FINITE;
      if (!sums_up && exponent > peak) atomicMax(tally.peaks + at, exponent);
      if (sums_up && peak < NOT_FINITE) atomicAdd(tally.sums + at, Bits(Offset(rint(ldexp(term, UNIT - int(peak))))));
    }
  }
}

__device__ inline double total(const Tally& tally, Offset at) {
  const int peak = tally.peaks[at];
  return peak < NOT_FINITE ? ldexp(double(Offset(tally.sums[at])), peak - UNIT) : not_a_number();
}

// Joins the new points' mean to a field's; or, if there is no tally of `terms`, their weight. A warp owns a leaf.
__global__ void finish_means(Tree tree, Values old_values, Values old_weights, const Key* keys, int count,
                             Tally weights, Tally terms, Target target, unsigned* masks) {
  const Offset leaf = thread_index() / WARP;
  if (leaf >= count) return;
  const Slot slot = find(tree, keys[leaf]);
  for (int voxel = lane_index(); voxel < VOXELS; voxel += WARP) {
    const Offset item = leaf * VOXELS + voxel;
    const bool was_active = row_mask(tree, slot, voxel / EDGE) >> voxel % EDGE & 1;
    const double weight = total(weights, item);
    const double before = was_active ? max(load<double>(old_weights, slot, voxel, 0), 0.) : 0;
    for (int component = 0; component < target.components; component++) {
      double value = load<double>(old_values, slot, voxel, component);
      if (weight > 0 && terms.sums) {
        const double earlier = before > 0 ? __dmul_rn(value, before) : 0;
        value = __dadd_rn(earlier, total(terms, item * target.components + component)) / (before + weight);
      } else if (weight > 0) {
        value = before + weight;
      }
      store(target, item, component, value);
    }
    const unsigned mask = __ballot_sync(ALL_LANES, was_active || weight > 0);
    if (masks && lane_index() == 0) masks[item / WARP] = mask;
  }
}
