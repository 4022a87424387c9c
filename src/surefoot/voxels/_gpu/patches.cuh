// The voxels that a point hits. Several threads share a wide point: by cells, or by planes of x.
#include "voxels/_gpu/points.cuh"

// Made in Python by arguments.footprint. tasks.Footprint describes the members.
struct Footprint {
  double reach[3], metric[3][3], rim;
  int spans[3], planes;
};

// Unless it is Wide, a point hits only its nearest voxel.
template <bool Wide>
struct Patch {
  Offset point;
  double index[3];
  int nearest[3], low[3], high[3];

  // Each of these is false if this thread has no voxels.
  __device__ bool find_cell(const Points& points, const Footprint& footprint) {
    int part;
    if (!find(points, footprint, footprint.spans[0] * footprint.spans[1] * footprint.spans[2], part)) return false;
#pragma unroll
    for (int axis = 2; axis >= 0; axis--) {
      const int cell = (low[axis] & -EDGE) + part % footprint.spans[axis] * EDGE;
      part /= footprint.spans[axis];
      low[axis] = max(low[axis], cell), high[axis] = min(high[axis], cell + EDGE - 1);
    }
    return low[0] <= high[0] && low[1] <= high[1] && low[2] <= high[2];
  }

  __device__ bool find_plane(const Points& points, const Footprint& footprint) {
    int part;
    if (!find(points, footprint, Wide ? footprint.planes : 1, part) || low[0] + part > high[0]) return false;
    high[0] = low[0] += part;
    return true;
  }

  __device__ bool find(const Points& points, const Footprint& footprint, int parts, int& part) {
    point = thread_index() / parts;
    part = thread_index() - point * parts;
    if (point >= points.count || !index_of(points, point, index)) return false;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
      low[axis] = high[axis] = nearest[axis] = int(floor(index[axis] + .5));
      if constexpr (Wide) {
        index[axis] = snapped(points, index[axis]);
        low[axis] = min(int(ceil(index[axis] - footprint.reach[axis])), nearest[axis]);
        high[axis] = max(int(floor(index[axis] + footprint.reach[axis])), nearest[axis]);
      }
    }
    return true;
  }

  __device__ Key key() const { return key_of(low[0], low[1], low[2]); }

  // 0 if the voxel is not hit.
  __device__ double weight(const Footprint& footprint, int x, int y, int z) const {
    if constexpr (Wide) {
      const double offset[3] = {x - index[0], y - index[1], z - index[2]};
      const auto& metric = footprint.metric;
      const double scaled[3] = {dot(metric[0], offset), dot(metric[1], offset), dot(metric[2], offset)};
      const double squared = dot(scaled, scaled), rest = max(1 - squared, 0.);
      const bool hit = squared <= footprint.rim || (x == nearest[0] && y == nearest[1] && z == nearest[2]);
      return hit ? max(rest * rest, double(LEAST_WEIGHT)) : 0;
    } else {
      return 1;
    }
  }
};

#define FOR_VOXELS(patch)                                 \
  for (int x = patch.low[0]; x <= patch.high[0]; x++)     \
    for (int y = patch.low[1]; y <= patch.high[1]; y++)   \
      for (int z = patch.low[2]; z <= patch.high[2]; z++)
