// From points to indices. No operations are fused, so that both devices put a point in the same voxel.
#include "primitives/_gpu/numbers.cuh"
#include "voxels/_gpu/tree.cuh"

// Made in Python by arguments.points. transforms.Mapping describes the members.
struct Points {
  Numbers numbers;  // [count, 3], unless there are keys
  const Key* keys;  // [count / 512]
  Offset count;
  double matrix[3][3], origin[3], divisors[3], reciprocals[3], snap;
  Offset upright;  // the matrix is the identity
};

__device__ inline double dot(const double (&a)[3], const double (&b)[3]) {
  return __dadd_rn(__dadd_rn(__dmul_rn(a[0], b[0]), __dmul_rn(a[1], b[1])), __dmul_rn(a[2], b[2]));
}

// False if the point is not finite. One that is far out of range stays out of range, but comes to fit an int.
__device__ inline bool index_of(const Points& points, Offset point, double (&index)[3]) {
  double at[3];
  if (points.keys) {
    const Key key = points.keys[point / VOXELS];
#pragma unroll
    for (int axis = 0; axis < 3; axis++) at[axis] = origin_along(key, axis) + int(point >> 3 * (2 - axis) & 7);
  } else {
    AS_TYPED(double, points.numbers, for (int i = 0; i < 3; i++) at[i] = double(value_of(data[3 * point + i])))
  }
  if (!(fabs(at[0]) + fabs(at[1]) + fabs(at[2]) <= 1.7976931348623157e308)) return false;
#pragma unroll
  for (int axis = 0; axis < 3; axis++) at[axis] -= points.origin[axis];
#pragma unroll
  for (int axis = 0; axis < 3; axis++) {
    const double exact = points.upright ? at[axis] / points.divisors[axis] : dot(points.matrix[axis], at);
    index[axis] = min(max(exact, -2. * LIMIT), 2. * LIMIT);
  }
  return true;
}

__device__ inline double snapped(const Points& points, double index) {
  const double nearest = floor(index + 0.5);
  return fabs(index - nearest) <= points.snap ? nearest : index;
}

// Calls act(point, x, y, z) with the nearest voxel of each finite point in a thread block's share. A thread loads
// several points together. It multiplies where index_of divides, and asks that only if the two might round apart.
template <class Act>
__device__ inline void for_nearest_voxels(const Points& points, Offset share, Act act) {
  constexpr double ROUNDER = 0x1.8p52;  // Adding it leaves the nearest whole number in the low bits.
  const Offset start = share * BLOCK * POINTS_PER_THREAD;
  const unsigned first = threadIdx.x, count = min(points.count - start, Offset(BLOCK * POINTS_PER_THREAD));
  double at[3 * POINTS_PER_THREAD];
  AS_TYPED(double, points.numbers, for (int i = 0; i < 3 * POINTS_PER_THREAD; i++) {
    at[i] = double(value_of((data + 3 * start + 3 * min(first + i / 3 * BLOCK, count - 1))[i % 3]));
  })
  int voxels[POINTS_PER_THREAD][3];
  unsigned doubtful = 0;
#pragma unroll
  for (int i = 0; i < 3 * POINTS_PER_THREAD; i++) at[i] -= points.origin[i % 3];
  if (!points.upright) {
#pragma unroll
    for (int i = 0; i < 3 * POINTS_PER_THREAD; i += 3) {
      const double from[] = {at[i], at[i + 1], at[i + 2]};
#pragma unroll
      for (int axis = 0; axis < 3; axis++) at[i + axis] = dot(points.matrix[axis], from);
    }
  }
#pragma unroll
  for (int i = 0; i < 3 * POINTS_PER_THREAD; i++) {
    const double index = at[i] * points.reciprocals[i % 3], shifted = index + ROUNDER;
    voxels[i / 3][i % 3] = int(__double_as_longlong(shifted));
    if (!(fabs(index - (shifted - ROUNDER)) < 0.499999 && fabs(index) < 2. * LIMIT)) doubtful |= 1 << i / 3;
  }
#pragma unroll
  for (int i = 0; i < POINTS_PER_THREAD; i++)
    if (first + i * BLOCK < count && !(doubtful >> i & 1))
      act(start + first + i * BLOCK, voxels[i][0], voxels[i][1], voxels[i][2]);
  for (; doubtful; doubtful &= doubtful - 1) {
    const Offset point = start + first + (__ffs(doubtful) - 1) * BLOCK;
    double index[3];
    if (point < points.count && index_of(points, point, index))
      act(point, int(floor(index[0] + .5)), int(floor(index[1] + .5)), int(floor(index[2] + .5)));
  }
}
