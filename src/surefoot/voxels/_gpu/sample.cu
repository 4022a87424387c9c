// Interpolation. A thread owns a point, and looks up only those of the 8 cells that its stencil meets.
// No operations are fused: what is constant then comes out constant on both devices, and so is pruned alike.
#include "runtime/warp.cuh"
#include "voxels/_gpu/points.cuh"
#include "voxels/_gpu/values.cuh"

struct ToWorld { float rows[3][3]; };  // of a gradient along the grid's axes

__device__ inline float plus_product(float sum, float a, float b) { return __fadd_rn(sum, __fmul_rn(a, b)); }

__device__ inline float cubic(float t, float a, float b, float c, float d) {
  return plus_product(a, t, plus_product(b, t, plus_product(c, t, d)));
}

// Of the voxels -1, 0, 1 and 2, at `t` from 0 to 1: Catmull and Rom's, or linear ones with central differences.
__device__ inline void weigh(int method, float t, float (&weights)[4], float (&slopes)[4]) {
  if (method == TRICUBIC) {
    weights[0] = cubic(t, 0, -.5f, 1, -.5f), weights[1] = cubic(t, 1, 0, -2.5f, 1.5f);
    weights[2] = cubic(t, 0, .5f, 2, -1.5f), weights[3] = cubic(t, 0, 0, -.5f, .5f);
    slopes[0] = cubic(t, -.5f, 2, -1.5f, 0), slopes[1] = cubic(t, 0, -5, 4.5f, 0);
    slopes[2] = cubic(t, .5f, 4, -4.5f, 0), slopes[3] = cubic(t, 0, -1, 1.5f, 0);
  } else {
    weights[0] = 0, weights[1] = 1 - t, weights[2] = t, weights[3] = 0;
    slopes[0] = -.5f * (1 - t), slopes[1] = -.5f * t, slopes[2] = .5f * (1 - t), slopes[3] = .5f * t;
  }
}

__device__ inline float one_of(const float (&four)[4], int voxel) {
  return voxel < 1 ? (voxel < 0 ? four[0] : four[1]) : voxel < 2 ? four[2] : four[3];
}

// The voxels from First to Last along each axis, counted from `base`.
template <int First, int Last>
struct Stencil {
  int base[3];
  Slot slots[8];  // by the axes along which a voxel is in another cell than the first

  __device__ int crosses(int axis, int offset) const { return ((base[axis] + First) & 7) + offset - First >= EDGE; }

  __device__ void find_cells(const Tree& tree) {
    const int crossed = crosses(0, Last) << 2 | crosses(1, Last) << 1 | crosses(2, Last);
    int corner = 0;
    do {
      const int x = corner & 4 ? Last : First, y = corner & 2 ? Last : First, z = corner & 1 ? Last : First;
      slots[corner] = find(tree, key_of(base[0] + x, base[1] + y, base[2] + z));
    } while ((corner = (corner - crossed) & crossed));
  }

  __device__ Slot slot(int x, int y, int z) const {
    return slots[crosses(0, x) << 2 | crosses(1, y) << 1 | crosses(2, z)];
  }

  __device__ int voxel(int x, int y, int z) const { return voxel_in_leaf(base[0] + x, base[1] + y, base[2] + z); }

  __device__ bool is_active(const Tree& tree, int x, int y, int z) const {
    return row_mask(tree, slot(x, y, z), voxel(x, y, z) / EDGE) >> voxel(x, y, z) % EDGE & 1;
  }
};

// Taps is 1, 2 or 4. Differences from the nearest voxel are summed, so that a constant is exact. A voxel with no
// weight is not read, so that a NaN there does no harm.
template <int Taps, bool Gradient>
__global__ void __launch_bounds__(BLOCK, Taps == 4 ? 2 : 4)
    sample(Tree tree, Values values, Points points, int method, ToWorld to_world,
           Target target,      // [count], or [count, components, 3] floats for gradients
           unsigned* masks) {  // a bit a point, or none; then the count is a multiple of 32
  constexpr int FIRST = Taps == 4 ? -1 : 0, LAST = FIRST + Taps - 1;
  const Offset point = thread_index();
  if (point >= points.count) return;
  double index[3] = {};
  const bool finite = index_of(points, point, index);
  Stencil<FIRST, LAST> stencil;
  float t[3], weights[3][4], slopes[3][4];
#pragma unroll
  for (int axis = 0; axis < 3; axis++) {
    const double at = method == NEAREST ? floor(index[axis] + .5) : snapped(points, index[axis]);
    stencil.base[axis] = int(floor(at));
    t[axis] = float(at - floor(at));
    weigh(Taps == 2 ? TRILINEAR : method, t[axis], weights[axis], slopes[axis]);
  }
  stencil.find_cells(tree);

#pragma unroll 1
  for (int component = 0; component < values.components; component++) {
    if constexpr (Taps == 1) {
      const double missing = values.kind == INT32 ? values.background[0] : not_a_number();
      const double value = load<double>(values, stencil.slot(0, 0, 0), stencil.voxel(0, 0, 0), component);
      store(target, point, component, finite ? value : missing);
    } else {
      const int near_x = t[0] >= .5f, near_y = t[1] >= .5f, near_z = t[2] >= .5f;
      float nearest =
          load<float>(values, stencil.slot(near_x, near_y, near_z), stencil.voxel(near_x, near_y, near_z), component);
      if (!(fabsf(nearest) <= 3.4028235e38f)) nearest = 0;
      float sums[3] = {};
#pragma unroll(Taps == 2 ? 2 : 1)
      for (int x = FIRST; x <= LAST; x++) {
        const float in_x = one_of(weights[0], x), slope_x = one_of(slopes[0], x);
#pragma unroll
        for (int tap = 0; tap < Taps * Taps; tap++) {
          const int y = FIRST + tap / Taps, z = FIRST + tap % Taps;
          const float in_y = weights[1][y + 1], in_z = weights[2][z + 1];
          const float shares[3] = {(Gradient ? slope_x : in_x) * in_y * in_z,
                                   Gradient ? in_x * slopes[1][y + 1] * in_z : 0,
                                   Gradient ? in_x * in_y * slopes[2][z + 1] : 0};
          if (shares[0] == 0 && shares[1] == 0 && shares[2] == 0) continue;
          const float change = load<float>(values, stencil.slot(x, y, z), stencil.voxel(x, y, z), component) - nearest;
#pragma unroll
          for (int i = 0; i < (Gradient ? 3 : 1); i++) sums[i] = plus_product(sums[i], shares[i], change);
        }
      }
      if constexpr (Gradient) {
#pragma unroll
        for (int i = 0; i < 3; i++) {
          float slope = finite ? 0 : not_a_number();
#pragma unroll
          for (int axis = 0; axis < 3; axis++) slope = plus_product(slope, to_world.rows[i][axis], sums[axis]);
          static_cast<float*>(target.data)[(point * values.components + component) * 3 + i] = slope;
        }
      } else {
        store(target, point, component, !finite ? not_a_number() : sums[0] == 0 ? nearest : nearest + sums[0]);
      }
    }
  }

  if (!Gradient && masks) {
    bool active = false;
#pragma unroll
    for (int corner = 0; corner < (Taps == 1 ? 1 : 8); corner++) {
      const int x = corner >> 2, y = corner >> 1 & 1, z = corner & 1;
      if (t[0] != 1 - x && t[1] != 1 - y && t[2] != 1 - z) active |= stencil.is_active(tree, x, y, z);
    }
    const unsigned bits = __ballot_sync(ALL_LANES, active);
    if (lane_index() == 0) masks[point / WARP] = bits;
  }
}
