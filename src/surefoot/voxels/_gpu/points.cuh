// From points to indices. No operations are fused, so that both devices put a point in the same voxel.
#include "primitives/_gpu/numbers.cuh"
#include "voxels/_gpu/tree.cuh"

// Made in Python by arguments.points. transforms.Mapping describes the members.
struct Points {
  Numbers numbers;  // [count, 3], unless there are keys
  const Key* keys;  // [count / 512]
  Offset count;
  double matrix[3][3], origin[3], divisors[3], snap;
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
