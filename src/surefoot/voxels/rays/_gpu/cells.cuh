// What a ray reads at the 8 corners of a cell, which are numbered 4 x + 2 y + z.
#include "voxels/rays/_gpu/walk.cuh"

#define EACH_CORNER _Pragma("unroll") for (int corner = 0; corner < 8; corner++)

struct Corners {
  Slot slots[8];
  int voxels[8];  // in their leaves
};

__device__ inline Corners corners_at(const Scene& scene, const Brick& brick, const int (&voxel)[3]) {
  int cells[3][2], places[3][2];
  EACH_AXIS {
#pragma unroll
    for (int side = 0; side < 2; side++) {
      int at = voxel[axis] + side;
      if (scene.capped) at = clamped(at, scene.first[axis] - brick.corner[axis], scene.last[axis] - brick.corner[axis]);
      cells[axis][side] = (at >= brick.side) << (2 - axis), places[axis][side] = (at & 7) << 3 * (2 - axis);
    }
  }
  Corners corners;
  EACH_CORNER {
    const int x = corner >> 2, y = corner >> 1 & 1, z = corner & 1;
    corners.slots[corner] = __ldg(brick.slots + (cells[0][x] | cells[1][y] | cells[2][z]));
    corners.voxels[corner] = places[0][x] | places[1][y] | places[2][z];
  }
  return corners;
}

// With no branch, so that all 8 loads are under way together. Nothing reads from a harmless address.
template <int Kind>
__device__ inline void load_as(const Channel& channel, const void* harmless, const Corners& corners, int components,
                               int component, float (&values)[8]) {
  const float background =
      component == 0 ? channel.background[0] : component == 1 ? channel.background[1] : channel.background[2];
  EACH_CORNER {
    const Slot slot = corners.slots[corner];
    const void* data = slot >= 0 ? channel.leaves : slot < NOTHING ? channel.tiles : harmless;
    const Offset item = slot >= 0 ? Offset(slot) * VOXELS + corners.voxels[corner] : max(tile_in(slot), 0);
    const float value = element<float>(data, Kind, item * components + component);
    values[corner] = slot == NOTHING ? background : value;
  }
}

__device__ inline void load(const Scene& scene, const Channel& channel, const Corners& corners, int components,
                            int component, float (&values)[8]) {
  Slot all = 0;
  EACH_CORNER all |= corners.slots[corner];
  if (channel.kind == FLOAT32 && all >= 0) {
    const float* leaves = static_cast<const float*>(channel.leaves) + component;
    EACH_CORNER {
      const Bits item = Bits(unsigned(corners.slots[corner])) * VOXELS + unsigned(corners.voxels[corner]);
      values[corner] = __ldg(leaves + item * components);
    }
  } else if (channel.kind == FLOAT32) load_as<FLOAT32>(channel, scene.nodes, corners, components, component, values);
  else if (channel.kind == FLOAT16) load_as<FLOAT16>(channel, scene.nodes, corners, 1, 0, values);
  else load_as<INT32>(channel, scene.nodes, corners, 1, 0, values);
}

// The shape's values, as the look counts them.
__device__ inline void levels_at(const Job& job, const Brick& brick, const int (&voxel)[3], float (&levels)[8]) {
  load(job.scene, job.scene.shape, corners_at(job.scene, brick, voxel), 1, 0, levels);
  EACH_CORNER levels[corner] = (levels[corner] - job.look.level) * job.look.scale;
}

__device__ inline bool is_active(const Scene& scene, Slot slot, int voxel) {
  if (slot >= 0) return __ldg(scene.masks + Offset(slot) * ROWS + voxel / EDGE) >> voxel % EDGE & 1;
  return slot < NOTHING && __ldg(scene.tile_active + tile_in(slot));
}

// Trilinear values along a line, in the time since the walker's.
struct Cubic {
  float terms[4];

  __device__ float at(float time) const { return terms[0] + time * (terms[1] + time * (terms[2] + time * terms[3])); }

  // Its turning points in order, between which it is monotonic. `factor` keeps the squares of its terms in range.
  __device__ float2 turns(float length, float factor = 1) const {
    const float a = 3 * terms[3] * factor, b = terms[2] * factor, c = terms[1] * factor;
    const float q = -b - copysignf(sqrtf(max(b * b - a * c, 0.f)), b);
    const float one = clamped(__fdividef(q, a), 0.f, length), other = clamped(__fdividef(c, q), 0.f, length);
    return make_float2(min(one, other), max(one, other));
  }

  // When it crosses a level, which it does once between these times, and has `reached` at the first or not.
  __device__ float crossing(float level, bool reached, float before, float after) const {
    for (int i = 0; i < HALVINGS; i++) {
      const float middle = (before + after) / 2;
      if ((at(middle) >= level) == reached) before = middle;
      else after = middle;
    }
    const float first = at(before);
    return before + (after - before) * clamped(__fdividef(first - level, first - at(after)), 0.f, 1.f);
  }
};

// From a point that is `past` the cell's first corner.
__device__ inline Cubic cubic_of(const float (&values)[8], const float (&past)[3], const float (&direction)[3]) {
  float terms[8][4] = {};
  EACH_CORNER terms[corner][0] = values[corner];
  EACH_AXIS {  // Each halves the corners, and raises the degree.
#pragma unroll
    for (int low = 0; low < 4 >> axis; low++) {
#pragma unroll
      for (int power = axis; power >= 0; power--) {
        const float rise = terms[low + (4 >> axis)][power] - terms[low][power];
        terms[low][power + 1] += rise * direction[axis];
        terms[low][power] += rise * past[axis];
      }
    }
  }
  return {{terms[0][0], terms[0][1], terms[0][2], terms[0][3]}};
}

__device__ inline float share_of(int corner, const float (&past)[3]) {
  float share = 1;
  EACH_AXIS share *= corner >> (2 - axis) & 1 ? past[axis] : 1 - past[axis];
  return share;
}

__device__ inline float4 table_at(const Look& look, float share) {
  const float place = clamped(share, 0.f, 1.f) * (look.rows - 1);
  const int row = min(int(place), look.rows - 2);
  const float4 a = __ldg(look.table + row), b = __ldg(look.table + row + 1);
  const float t = place - row;
  return make_float4(a.x + t * (b.x - a.x), a.y + t * (b.y - a.y), a.z + t * (b.z - a.z), a.w + t * (b.w - a.w));
}

// As an integer, since floats would merge large ones.
__device__ inline unsigned label_at(const Channel& paint, Slot slot, int voxel) {
  if (slot >= 0) return static_cast<const int*>(paint.leaves)[Offset(slot) * VOXELS + voxel];
  return slot < NOTHING ? static_cast<const int*>(paint.tiles)[tile_in(slot)] : int(paint.background[0]);
}

// The colour at a point `past` a voxel. Inactive voxels count only where no other does, and NaN never: then this is
// false, and the colour is the look's own.
__device__ inline bool color_at(const Job& job, const Brick& brick, const int (&voxel)[3], const float (&past)[3],
                                float (&color)[3]) {
  const Channel& paint = job.scene.paint;
  EACH_AXIS color[axis] = job.look.color[axis];
  if (!job.look.painted) return true;
  const Corners corners = corners_at(job.scene, brick, voxel);
  float shares[8], most = 0, mixed[3] = {};
  EACH_CORNER {
    const bool counts = job.look.own_paint || is_active(job.scene, corners.slots[corner], corners.voxels[corner]);
    shares[corner] = share_of(corner, past) * (counts ? 1 : 1e-12f);
    most = max(most, shares[corner]);
  }
  if (job.look.labels) {
    Slot slot = NOTHING;
    int place = 0;
    EACH_CORNER if (shares[7 - corner] == most) slot = corners.slots[7 - corner], place = corners.voxels[7 - corner];
    const float4 row = __ldg(job.look.table + label_at(paint, slot, place) % job.look.rows);
    color[0] = row.x, color[1] = row.y, color[2] = row.z;
    return true;
  }
#pragma unroll 1
  for (int component = 0; component < paint.components; component++) {
    float values[8], sum = 0, weight = 0;
    load(job.scene, paint, corners, paint.components, component, values);
    EACH_CORNER {
      const float value = (values[corner] - job.look.paint_level) * job.look.paint_scale;
      if (value == value && (!paint.nearest || (shares[corner] == most && weight == 0)))
        sum += shares[corner] * clamped(value, -VAST, VAST), weight += shares[corner];
    }
    if (weight == 0) return false;
    EACH_AXIS if (axis == component) mixed[axis] = clamped(sum / weight, 0.f, 1.f);
  }
  if (paint.components == 1) {
    const float4 row = table_at(job.look, mixed[0]);
    mixed[0] = row.x, mixed[1] = row.y, mixed[2] = row.z;
  }
  EACH_AXIS color[axis] = mixed[axis];
  return true;
}
