#include "voxels/_gpu/values.cuh"

// Made in Python by blending.blend. tasks.Rule describes the members.
struct Rule {
  double background[3];
  int ops;  // four bits a case
  int active_cases, follows;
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
    case BACKGROUND: return background;
    default: return a < 0 ? -background : background;
  }
}

// Makes leaves from two fields, voxel by voxel. A thread owns a row, and so one byte of the mask.
__global__ void blend(Tree first_tree, Values first, Tree second_tree, Values second, Rule rule,
                      const Key* keys,  // [count]
                      int count,
                      Target target,  // [count, 512]
                      Byte* masks) {  // [count, 64], or none
  const Offset own = thread_index();
  if (own / ROWS >= count) return;
  const int row = own % ROWS;
  const Key key = keys[own / ROWS];
  const Slot first_slot = find(first_tree, key), second_slot = find(second_tree, key);
  const unsigned first_mask = row_mask(first_tree, first_slot, row);
  const unsigned second_mask = row_mask(second_tree, second_slot, row);
  for (int component = 0; component < target.components; component++) {
    double a[EDGE], b[EDGE], result[EDGE];
    load_row(first, first_slot, row, component, a);
    load_row(second, second_slot, row, component, b);
    unsigned mask = 0;
#pragma unroll
    for (int z = 0; z < EDGE; z++) {
      const int in_first = first_mask >> z & 1, in_second = second_mask >> z & 1, which = in_first + 2 * in_second;
      result[z] = apply(rule.ops >> 4 * which & 15, a[z], b[z], pick(rule.background, component));
      if (rule.follows) mask |= ((in_first && result[z] == a[z]) || (in_second && result[z] == b[z])) << z;
      else mask |= (rule.active_cases >> which & 1) << z;
    }
    store_row(target, own, component, result);
    if (masks && component == 0) masks[own] = mask;
  }
}
