// Reads and writes a channel, whose type is known only at run time. Kernels work in float; or in double, which holds
// every stored value exactly.
#include "runtime/denormals.cuh"
#include "runtime/half.cuh"
#include "voxels/_gpu/tree.cuh"

// Made in Python by arguments.target.
struct Target {
  void* data;  // [items, components]
  int kind, components;
};

// Made in Python by arguments.values.
struct Values {
  const void* leaves;  // [leaves, 512, components]; none if the background is everywhere
  const void* tiles;   // [tiles, components]
  double background[3];
  int kind, components;
};

template <class Work>
__device__ inline Work from_float(float value) {
  if constexpr (sizeof(Work) == 8) return widened(value);
  else return value;
}

__device__ inline float to_float(float value) { return value; }
__device__ inline float to_float(double value) { return narrowed(value); }

__device__ inline int to_int(double value) {
  return value != value ? 0 : int(rint(min(max(value, -2147483648.), 2147483647.)));
}

template <class Work>
__device__ inline Work element(const void* data, int kind, Offset at) {
  if (kind == FLOAT32) return from_float<Work>(static_cast<const float*>(data)[at]);
  if (kind == FLOAT16) return from_half(static_cast<const unsigned short*>(data)[at]);
  return Work(static_cast<const int*>(data)[at]);
}

// Without indexing, which would move the kernel's arguments to local memory.
__device__ inline double pick(const double (&three)[3], int at) {
  return at == 0 ? three[0] : at == 1 ? three[1] : three[2];
}

// A channel of one component answers for any.
template <class Work>
__device__ inline Work load(const Values& values, Slot slot, int voxel, int component) {
  if (values.components == 1) component = 0;
  if (slot == NOTHING || !(values.leaves || values.tiles)) return Work(pick(values.background, component));
  const Offset item = slot < 0 ? tile_in(slot) : Offset(slot) * VOXELS + voxel;
  return element<Work>(slot < 0 ? values.tiles : values.leaves, values.kind, item * values.components + component);
}

// Half a row, from a `voxel` that is a multiple of 4.
template <class Work>
__device__ inline void load_four(const Values& values, Slot slot, int voxel, int component, Work* four) {
  if (slot < 0 || !values.leaves) {
    four[0] = four[1] = four[2] = four[3] = load<Work>(values, slot, 0, component);
  } else if (values.kind == FLOAT32 && values.components == 1) {
    const float4 all = __ldg(static_cast<const float4*>(values.leaves) + Offset(slot) * (VOXELS / 4) + voxel / 4);
    four[0] = from_float<Work>(all.x), four[1] = from_float<Work>(all.y);
    four[2] = from_float<Work>(all.z), four[3] = from_float<Work>(all.w);
  } else {
    const Offset first = (Offset(slot) * VOXELS + voxel) * values.components + min(component, values.components - 1);
#pragma unroll
    for (int i = 0; i < 4; i++) four[i] = element<Work>(values.leaves, values.kind, first + i * values.components);
  }
}

template <class Work>
__device__ inline void load_row(const Values& values, Slot slot, int row, int component, Work* eight) {
  load_four(values, slot, row * EDGE, component, eight);
  load_four(values, slot, row * EDGE + 4, component, eight + 4);
}

template <class Work>
__device__ inline void store(const Target& target, Offset item, int component, Work value) {
  const Offset at = item * target.components + component;
  if (target.kind == FLOAT32) static_cast<float*>(target.data)[at] = to_float(value);
  else if (target.kind == FLOAT16) static_cast<unsigned short*>(target.data)[at] = to_half(to_float(value));
  else static_cast<int*>(target.data)[at] = to_int(value);
}

// From an `item` that is a multiple of 4.
template <class Work>
__device__ inline void store_four(const Target& target, Offset item, int component, const Work* four) {
  if (target.kind == FLOAT32 && target.components == 1) {
    const float4 all = make_float4(to_float(four[0]), to_float(four[1]), to_float(four[2]), to_float(four[3]));
    static_cast<float4*>(target.data)[item / 4] = all;
  } else {
#pragma unroll
    for (int i = 0; i < 4; i++) store(target, item + i, component, four[i]);
  }
}

// As NumPy's: a NaN wins.
__device__ inline double least(double a, double b) { return a < b || a != a ? a : b; }
__device__ inline double greatest(double a, double b) { return a > b || a != a ? a : b; }

__device__ inline bool alike(double a, double b, double tolerance) {
  return a == b || (a != a && b != b) || fabs(a - b) <= tolerance;
}
