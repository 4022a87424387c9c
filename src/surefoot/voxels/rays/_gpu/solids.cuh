// Where a ray crosses a surface, and the normal there.
#include "voxels/rays/_gpu/cells.cuh"

constexpr int OUTSIDE = 0, INSIDE = 1, UNKNOWN = 2;  // the sides of a surface

// Whether a ray has changed sides.
__device__ inline bool changes(int& side, bool inside) {
  if (side == UNKNOWN) side = inside;
  return inside != side;
}

// The first crossing in the walker's cell, which sets its time. Between its turning points the cubic is monotonic, so
// no crossing is missed, however thin the solid.
__device__ inline bool meets_surface(const Job& job, const Brick& brick, Walker& walker, float end, int& side) {
  const float least = job.look.least;
  float levels[8], low = infinity(), high = -infinity();
  levels_at(job, brick, walker.voxel, levels);
  EACH_CORNER {
    levels[corner] = clamped(levels[corner], -VAST, VAST);
    low = min(low, levels[corner]), high = max(high, levels[corner]);
  }
  if (low >= least || high < least || low == -VAST) return changes(side, low >= least);

  const float factor = 1 / max(max(high, -low), 1 / VAST), length = end - walker.time;
  EACH_CORNER levels[corner] *= factor;
  const Cubic cubic = cubic_of(levels, walker);
  if (changes(side, cubic.terms[0] >= least)) return true;
  const float a = 3 * cubic.terms[3], b = cubic.terms[2], c = cubic.terms[1];
  const float q = -b - copysignf(sqrtf(max(b * b - a * c, 0.f)), b);
  const float one = clamped(q / a, 0.f, length), other = clamped(c / q, 0.f, length);
  float before = 0, after = min(one, other);
  if ((cubic.at(after) >= least) == side) before = after, after = max(one, other);
  if ((cubic.at(after) >= least) == side) before = after, after = length;
  if ((cubic.at(after) >= least) == side) return false;
  for (int i = 0; i < HALVINGS; i++) {
    const float middle = (before + after) / 2;
    if ((cubic.at(middle) >= least) == side) before = middle;
    else after = middle;
  }
  const float first = cubic.at(before);
  walker.time += before + (after - before) * clamped(first / (first - cubic.at(after)), 0.f, 1.f);
  return true;
}

__device__ inline bool meets_block(const Scene& scene, const Brick& brick, const Walker& walker, int& side) {
  const int voxel = voxel_in_leaf(walker.voxel[0], walker.voxel[1], walker.voxel[2]);
  return changes(side, is_active(scene, brick.slot_at(walker.voxel), voxel));
}

// A tent, or the quadratic B-spline.
__device__ inline float bump(bool soft, float x) {
  const float near = max((soft ? 1.5f : 1) - fabsf(x), 0.f), nearer = max(.5f - fabsf(x), 0.f);
  return soft ? .5f * near * near - 1.5f * nearer * nearer : near;
}

// Down the central differences, interpolated as `gradient` does, or smoothed further. Where those are no guide, beside
// NaN or between close surfaces, it is the cell's own slope.
__device__ inline void descent_at(const Job& job, const Brick& brick, const int (&voxel)[3], const float (&past)[3],
                                  float (&descent)[3]) {
  const bool soft = job.look.soft;
  const int cubes = soft ? 3 : 2;
  float levels[8], own[3] = {};
  EACH_AXIS descent[axis] = 0;
#pragma unroll 1
  for (int cube = 0; cube <= cubes * cubes * cubes; cube++) {
    const bool last = cube == cubes * cubes * cubes;  // the cell itself
    const int place[] = {cube / (cubes * cubes), cube / cubes % cubes, cube % cubes};
    int first[3];
    float weights[3][2], slopes[3][2];
    EACH_AXIS {
      first[axis] = voxel[axis] + (last ? 0 : 2 * place[axis] + 1 - cubes);
#pragma unroll
      for (int side = 0; side < 2; side++) {
        const float x = first[axis] + side - voxel[axis] - past[axis];
        const float ahead = bump(soft, x + 1), behind = bump(soft, x - 1);
        weights[axis][side] = soft && !last ? ahead + 2 * bump(soft, x) + behind : bump(false, x);
        slopes[axis][side] = last ? 1 - 2 * side : ahead - behind;
      }
    }
    levels_at(job, brick, first, levels);
    float sums[3] = {};
    EACH_CORNER {
      const int x = corner >> 2, y = corner >> 1 & 1, z = corner & 1;
      const float level = last ? clamped(levels[corner], -VAST, VAST) : levels[corner];
      sums[0] += level * slopes[0][x] * weights[1][y] * weights[2][z];
      sums[1] += level * weights[0][x] * slopes[1][y] * weights[2][z];
      sums[2] += level * weights[0][x] * weights[1][y] * slopes[2][z];
    }
    EACH_AXIS {
      if (last) own[axis] = sums[axis];
      else descent[axis] += sums[axis];
    }
  }
  const bool sloped = normalize(own);
  if (!normalize(descent) || (sloped && dot(descent, own) <= 0)) EACH_AXIS descent[axis] = own[axis];
}

// How much of its colour a block keeps at a point, in the lines along its edges.
__device__ inline float seam_shade(const Look& look, const float (&past)[3], int face) {
  float nearest = 1;
  EACH_AXIS if (axis != face) nearest = min(nearest, min(past[axis], 1 - past[axis]));
  return 1 - look.seams * SEAM_SHADE * max(1 - nearest / SEAM_WIDTH, 0.f);
}
