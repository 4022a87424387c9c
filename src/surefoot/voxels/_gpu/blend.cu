#include "runtime/warp.cuh"
#include "voxels/_gpu/values.cuh"

// Made in Python by blending.blend. tasks.Rule describes the members.
struct Rule {
  double background[3], low, high;
  int ops;  // four bits a case
  int active_cases, follows, limited;
};

__device__ inline double apply(int op, double a, double b, double background) {
  switch (op) {
    case FIRST: return a;
    case SECOND: return b;
    case ADD: return a + b;
    case SUBTRACT: return a - b;
    case MULTIPLY: return a * b;
    case DIVIDE: return a / b;
    case MINIMUM: return least(a, b);
    case MAXIMUM: return greatest(a, b);
    case ABSOLUTE: return fabs(a);
    case CUT: return greatest(a, -b);
    case BACKGROUND: return background;
    default: return a < 0 ? -background : background;
  }
}

// Makes leaves from two fields, voxel by voxel. A warp owns a leaf, and its lanes take four voxels at a time.
__global__ void __launch_bounds__(BLOCK, 4)
    blend(Tree first_tree, Values first, Tree second_tree, Values second, Rule rule,
          const Key* keys,  // [count]
          int count,
          Target target,  // [count, 512]
          Byte* masks) {  // [count, 64], or none
  const Offset leaf = thread_index() / WARP;
  if (leaf >= count) return;
  const Slot first_slot = find_listed(first_tree, keys + leaf), second_slot = find_listed(second_tree, keys + leaf);
#pragma unroll 1
  for (int turn = 0; turn < VOXELS / (4 * WARP) * target.components; turn++) {
    const int voxel = 4 * (turn * WARP + lane_index()) % VOXELS, component = turn * 4 * WARP / VOXELS;
    double a[4], b[4], result[4];
    const unsigned first_mask = row_mask(first_tree, first_slot, voxel / EDGE) >> voxel % EDGE;
    const unsigned second_mask = row_mask(second_tree, second_slot, voxel / EDGE) >> voxel % EDGE;
    load_four(first, first_slot, voxel, component, a);
    load_four(second, second_slot, voxel, component, b);
    unsigned mask = 0;
#pragma unroll
    for (int z = 0; z < 4; z++) {
      const int in_first = first_mask >> z & 1, in_second = second_mask >> z & 1, which = in_first + 2 * in_second;
      result[z] = apply(rule.ops >> 4 * which & 15, a[z], b[z], pick(rule.background, component));
      if (rule.follows) mask |= ((in_first && result[z] == a[z]) || (in_second && result[z] == b[z])) << z;
      else mask |= (rule.active_cases >> which & 1) << z;
      if (rule.limited) {
        const double value = result[z];
        result[z] = value != value ? rule.background[0] : least(greatest(value, rule.low), rule.high);
        mask &= ~((fabs(result[z]) == fabs(rule.background[0])) << z);
      }
    }
    store_four(target, leaf * VOXELS + voxel, component, result);
    mask |= __shfl_down_sync(ALL_LANES, mask, 1) << 4;
    if (masks && component == 0 && voxel % EDGE == 0) masks[leaf * ROWS + voxel / EDGE] = mask;
  }
}
