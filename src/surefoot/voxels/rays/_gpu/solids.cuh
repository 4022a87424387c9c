// Where a ray crosses a surface, and the normal there.
#include "voxels/rays/_gpu/cells.cuh"

constexpr int OUTSIDE = 0, INSIDE = 1, UNKNOWN = 2;  // the sides of a surface

// Whether a ray has changed sides.
__device__ inline bool changes(int& side, bool inside) {
  if (side == UNKNOWN) side = inside;
  return inside != side;
}

// Whether a ray has only just come through a face across this axis.
__device__ inline bool is_entering(float past, float direction) {
  return direction != 0 && (direction > 0 ? past : 1 - past) < ON_FACE;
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

  const float factor = __fdividef(1, max(max(high, -low), 1 / VAST)), length = end - walker.time;
  EACH_CORNER levels[corner] *= factor;
  float past[3];
  EACH_AXIS past[axis] = walker.past(axis, walker.time);
  if (high == least && walker.face != NO_FACE)  // The solid is no more than a face, which rounding must not pass.
    EACH_AXIS if (is_entering(past[axis], walker.direction[axis])) past[axis] = walker.direction[axis] < 0;
  const Cubic cubic = cubic_of(levels, past, walker.direction);
  if (changes(side, cubic.terms[0] >= least)) return true;
  const float2 turns = cubic.turns(length);
  float before = 0, after = turns.x;
  if ((cubic.at(after) >= least) == side) before = after, after = turns.y;
  if ((cubic.at(after) >= least) == side) before = after, after = length;
  if ((cubic.at(after) >= least) == side) return false;
  walker.time += cubic.crossing(least, side, before, after);
  return true;
}

__device__ inline bool is_block(const Scene& scene, const Brick& brick, const int (&voxel)[3]) {
  return is_active(scene, brick.slot_at(voxel), voxel_in_leaf(voxel[0], voxel[1], voxel[2]));
}

// Down the central differences of the trilinear values, which is against `gradient`; or down Sobel's, if soft.
// Where those are no guide, beside NaN or between close surfaces, it is the cell's own slope.
__device__ inline void descent_at(const Job& job, const Brick& brick, const int (&voxel)[3], const float (&past)[3],
                                  float (&descent)[3]) {
  const bool soft = job.look.soft;
  float own[3] = {};
  EACH_AXIS descent[axis] = 0;
#pragma unroll 1
  for (unsigned todo = soft ? (1 << DIRECTIONS) - 1 : STRAIGHT; todo; todo &= todo - 1) {
    const int direction = __ffs(todo) - 1, way[] = {direction / 9 - 1, direction / 3 % 3 - 1, direction % 3 - 1};
    int first[3];
    float t[3], levels[8];
    EACH_AXIS {
      const float there = past[axis] + way[axis] * (soft ? SOFT_SPREAD : 1);
      const int whole = soft && way[axis] ? __float2int_rd(there) : way[axis];
      first[axis] = voxel[axis] + whole, t[axis] = there - whole;
    }
    levels_at(job, brick, first, levels);
    if (direction == HERE) {
      EACH_CORNER {
        EACH_AXIS {
          const int side = corner >> (2 - axis) & 1;
          float across[] = {t[0], t[1], t[2]};
          across[axis] = side;
          own[axis] += (1 - 2 * side) * share_of(corner, across) * clamped(levels[corner], -VAST, VAST);
        }
      }
    } else {
      EACH_AXIS {
#pragma unroll
        for (int low = 0; low < 4 >> axis; low++) levels[low] += t[axis] * (levels[low + (4 >> axis)] - levels[low]);
      }
      const float weight = 4 >> (way[0] * way[0] + way[1] * way[1] + way[2] * way[2] - 1);
      EACH_AXIS descent[axis] -= weight * way[axis] * levels[0];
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
