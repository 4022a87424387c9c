// Takes a ray from brick to brick, and through the cells of one. Each step moves a whole index on along one axis, and
// none back, so every ray ends, whatever the rounding.
#include "voxels/rays/_gpu/jobs.cuh"

constexpr int NO_FACE = -1, PLANE = 3;  // Other faces are numbered by their axis.
constexpr float FAR = 1024;             // voxels, after which float32 starts afresh from a point in float64

// Whether a face closes the solid.
__device__ inline bool is_cap(const Scene& scene, int face) {
  return face == PLANE || (scene.capped && face != NO_FACE);
}

// The part of a ray that is in the scene's box, and that its plane leaves. It counts the tree's voxels.
struct Path {
  double origin[3], direction[3], length;
  double skipped, pace;  // before `origin`; and world units for each voxel
  int entry, exit;       // faces
};

template <int Seek>
__device__ inline bool clip(const Scene& scene, const Ray& ray, Path& path) {
  if (!(ray.limit >= 0)) return false;
  EACH_AXIS {
    path.origin[axis] = dot(scene.to_tree[axis], ray.origin) + scene.offset[axis];
    path.direction[axis] = dot(scene.to_tree[axis], ray.direction);
  }
  path.pace = rsqrt(dot(path.direction, path.direction));
  double near = 0, far = ray.limit / path.pace, inverse[3];
  path.entry = path.exit = NO_FACE;
  if (scene.cut) {
    const double height = dot(scene.plane, ray.origin) - scene.plane[3], rate = dot(scene.plane, ray.direction);
    const double there = -height / (rate * path.pace);
    if (rate == 0 && (height > 0 || Seek == SECTION)) return false;
    if (Seek == SECTION) near = max(near, there), far = min(far, there);
    else if (rate < 0 && there >= near) near = there, path.entry = PLANE;
    else if (rate > 0 && there <= far) far = there, path.exit = PLANE;
  }
  double last = far;
  EACH_AXIS {
    double& direction = path.direction[axis];
    direction = fabs(direction * path.pace) < 1 / VAST ? 0 : direction * path.pace;
    inverse[axis] = 1 / direction;
    const double low = scene.low[axis] - path.origin[axis], high = scene.high[axis] - path.origin[axis];
    if (!(fabs(low) < infinity()) || (direction == 0 && (low > 0 || high < 0))) return false;
    if (direction == 0) continue;
    const double in = (direction > 0 ? low : high) * inverse[axis];
    if (in >= near) near = in, path.entry = axis;
    last = min(last, (direction > 0 ? high : low) * inverse[axis]);
  }
  if (!(near <= last && near < infinity())) return false;
  path.skipped = near, path.length = far - near;
  EACH_AXIS {  // From far away, only what is measured from the entry is precise.
    const double direction = path.direction[axis], low = scene.low[axis], high = scene.high[axis];
    double& origin = path.origin[axis];
    origin = axis == path.entry ? direction > 0 ? low : high : clamped(origin + near * direction, low, high);
    const double out = ((direction > 0 ? high : low) - origin) * inverse[axis];
    if (direction != 0 && out <= path.length) path.length = out, path.exit = axis;
  }
  return true;
}

// A point that moves along a line, and the box of voxels that it is in.
struct Walker {
  float origin[3], direction[3], inverse[3];
  float time;
  int anchor[3];  // that `origin` counts from
  int voxel[3], low[3], high[3];
  int face;  // by which it came in

  __device__ float exit(int& next) const {
    float first = infinity();
    next = 0;
    EACH_AXIS {
      const float out = ((direction[axis] > 0 ? high[axis] : low[axis]) - anchor[axis] - origin[axis]) * inverse[axis];
      if (direction[axis] != 0 && out < first) first = out, next = axis;
    }
    return max(first, time);
  }

  // To where it is at its time, past the face `next`.
  __device__ void move(int next) {
    EACH_AXIS {
      const int found = anchor[axis] + __float2int_rd(at(axis, time));
      if (axis == next) voxel[axis] = direction[axis] > 0 ? high[axis] : low[axis] - 1;
      else if (direction[axis] > 0) voxel[axis] = clamped(found, voxel[axis], high[axis] - 1);
      else voxel[axis] = clamped(found, low[axis], voxel[axis]);
    }
    if (next != NO_FACE) face = next;
  }

  __device__ void start(const Path& path, double along) {
    time = 0;
    EACH_AXIS {
      const double there = path.origin[axis] + along * path.direction[axis];
      anchor[axis] = int(floor(there)), origin[axis] = float(there - floor(there));
    }
  }

  __device__ float at(int axis, float when) const { return origin[axis] + when * direction[axis]; }

  // How far it is past its voxel at some time.
  __device__ float past(int axis, float when) const { return origin[axis] - voxel[axis] + when * direction[axis]; }
};

// The node that was last searched, whose children have a side of 2^bits voxels.
struct Search {
  int node, bits;
};

// The brick that holds a walker's voxel, or 0 in empty space. It becomes the walker's box. The next is mostly a child
// of the same node.
__device__ inline int find_brick(const Scene& scene, Search& search, Walker& walker) {
  const int(&at)[3] = walker.voxel;
  if (((at[0] ^ walker.low[0]) | (at[1] ^ walker.low[1]) | (at[2] ^ walker.low[2])) >> (search.bits + 2))
    search = {0, scene.top};
  int brick = -1, bits = 0;
  while (brick < 0) {
    const Bits* node = scene.nodes + 4 * Offset(search.node);
    const ulonglong2 masks = __ldg(reinterpret_cast<const ulonglong2*>(node));
    bits = search.bits;
    const int child = (at[0] >> bits & 3) << 4 | (at[1] >> bits & 3) << 2 | (at[2] >> bits & 3);
    const Bits before = (Bits(1) << child) - 1;
    if (masks.x >> child & 1) search = {int(__ldg(node + 2)) + __popcll(masks.x & before), bits - 2};
    else if (masks.y >> child & 1) brick = int(__ldg(node + 3)) + __popcll(masks.y & before);
    else brick = 0, bits += !((masks.x | masks.y) >> (child & 0b101010) & 0x330033);  // All eight around it are empty.
  }
  EACH_AXIS walker.low[axis] = at[axis] >> bits << bits, walker.high[axis] = walker.low[axis] + (1 << bits);
  return brick;
}

// Its voxels count from the corner of its first cell, so rays cross those from MARGIN to MARGIN + side.
struct Brick {
  const Slot* slots;
  int corner[3], side;
  bool flat;  // It has no leaf.

  __device__ Slot slot_at(const int (&voxel)[3]) const {
    return __ldg(slots + (4 * (voxel[0] >= side) + 2 * (voxel[1] >= side) + (voxel[2] >= side)));
  }
};

__device__ inline Brick brick_of(const Scene& scene, int row, const Walker& outer) {
  Brick brick = {scene.slots + 8 * Offset(row), {}, outer.high[0] - outer.low[0], false};
  EACH_AXIS brick.corner[axis] = outer.low[axis] - MARGIN;
  const int4* fours = reinterpret_cast<const int4*>(brick.slots);
  const int4 a = __ldg(fours), b = __ldg(fours + 1);
  brick.flat = (a.x & a.y & a.z & a.w & b.x & b.y & b.z & b.w) < 0;
  return brick;
}

__device__ inline void enter(const Brick& brick, const Walker& outer, Walker& inner) {
  inner.time = 0, inner.face = outer.face;
  EACH_AXIS {
    inner.origin[axis] = outer.anchor[axis] - brick.corner[axis] + outer.at(axis, outer.time);
    inner.direction[axis] = outer.direction[axis], inner.inverse[axis] = outer.inverse[axis];
    inner.anchor[axis] = 0, inner.voxel[axis] = outer.voxel[axis] - brick.corner[axis];
  }
}

// Sets the walker's box to its cell. A `wide` one reaches as far as the values stay the same along each axis.
__device__ inline void find_cell(const Brick& brick, bool wide, Walker& inner) {
  const int seam = brick.side - 1;
  EACH_AXIS {
    const int at = inner.voxel[axis];
    inner.low[axis] = !wide || at == seam ? at : at < seam ? MARGIN : brick.side;
    inner.high[axis] = !wide || at == seam ? at + 1 : at < seam ? seam : brick.side + MARGIN;
  }
}

// To the next cell, unless the ray or the brick ends first.
__device__ inline bool step(const Brick& brick, Walker& inner, float end, int next, float length) {
  inner.time = end;
  bool last = end >= length;
  EACH_AXIS {
    const bool rim = inner.direction[axis] > 0 ? inner.high[axis] == MARGIN + brick.side : inner.low[axis] == MARGIN;
    last |= axis == next && rim;
  }
  if (!last) inner.move(next);
  return !last;
}

// Takes the steps of `step` through single voxels, as far as a marked one. False if the ray or the brick ends first.
__device__ inline bool pass_unmarked(const Bits* marks, Walker& inner, float length) {
  int at[3], way[3];
  float planes[3], outs[3];
  EACH_AXIS {
    at[axis] = inner.voxel[axis] - MARGIN, way[axis] = inner.direction[axis] > 0 ? 1 : -1;
    planes[axis] = inner.voxel[axis] + (way[axis] > 0);
    outs[axis] = inner.direction[axis] != 0 ? (planes[axis] - inner.origin[axis]) * inner.inverse[axis] : infinity();
  }
  bool goes_on = true;
  while (goes_on && !(__ldg(reinterpret_cast<const Byte*>(marks) + (EDGE * at[0] + at[1])) >> at[2] & 1)) {
    const float first = min(outs[0], min(outs[1], outs[2]));
    inner.face = first == outs[0] ? 0 : first == outs[1] ? 1 : 2, inner.time = max(first, inner.time);
    EACH_AXIS {
      if (axis != inner.face) continue;
      at[axis] += way[axis], planes[axis] += way[axis];
      outs[axis] = (planes[axis] - inner.origin[axis]) * inner.inverse[axis];
    }
    goes_on = inner.time < length && unsigned(at[0] | at[1] | at[2]) < EDGE;
  }
  EACH_AXIS inner.voxel[axis] = at[axis] + MARGIN;
  return goes_on;
}

// Calls `visit(end)` for each cell until it gives true, and says whether it did. Cells that `marks` leave out are
// passed in a loop of their own, so that a warp's threads make their visits together.
template <class Visit>
__device__ inline bool cross(const Scene& scene, const Brick& brick, const Bits* marks, Walker& inner, float length,
                             Visit visit) {
  bool goes_on = true, stops = false;
  while (goes_on && !stops) {
    if (marks) goes_on = pass_unmarked(marks, inner, length);
    if (goes_on) {
      find_cell(brick, brick.flat && !scene.by_voxel, inner);
      int next;
      const float end = min(inner.exit(next), length);
      stops = visit(end);
      if (!stops) goes_on = step(brick, inner, end, next, length);
    }
  }
  return stops;
}
