// The least distance from each point of a lattice to some triangles, and the crossings of its ray along z.
//
// A warp owns a lattice, and a lane two of its rows, in registers. The warp walks a tree of 32 children to a box, with
// a lane for each child. At the bottom, each lane turns its triangle into seven linear functions on the lattice, in
// double, and then all lanes take the triangles in turn, in float. A box that cannot bring any point nearer is skipped.
// Minima and integer sums know no order, so several warps, or launches, may share a lattice's triangles.
#include "runtime/warp.cuh"
#include "voxels/distances/_gpu/lattices.cuh"

struct Mesh {
  const int* corners;  // [groups, axis, corner, 32]
  const int* boxes;    // [groups + groups / 32 + groups / 1024, 6]
  int groups, shares;
};

struct Search {
  double linear[3][3];
  float scales[3], reach, half, radius;
  int winds;
};

struct Box {
  int low[3], high[3];
};

struct Bounds {  // in steps from the lattice's first point
  float low[3], high[3];
};

struct Frame {
  float4 height;     // above the plane: the change along x, y and z, and the value at the first point
  float4 across[3];  // outwards from each edge, within the plane
  float4 along[3];   // from each edge's start
  float past[3];     // the value of `along` at the first point, but from the edge's end
  float highest;     // Above this height, no voxel that a point stands for is within reach.
};

struct Vector {
  double x, y, z;
  __device__ double dot(Vector other) const { return x * other.x + y * other.y + z * other.z; }
  __device__ Vector cross(Vector b) const { return {y * b.z - z * b.y, z * b.x - x * b.z, x * b.y - y * b.x}; }
  __device__ Vector times(double factor) const { return {x * factor, y * factor, z * factor}; }
};

struct Walker {
  const Mesh& mesh;
  const Search& search;
  Frame* frames;    // [32], shared
  unsigned* sides;  // [512], or none
  int first[3], bits, share;
  float nearest[2][EDGE];
  unsigned turns[2][EDGE];

  __device__ int own_x() const { return lane_index() / 4; }
  __device__ int own_y(int row) const { return lane_index() % 4 * 2 + row; }
  __device__ float limit() const { return (search.reach + search.radius) * (search.reach + search.radius); }
  __device__ float slack() const { return sides ? SIDE_SLACK : 0; }

  __device__ Bounds bounds_of(const Box& box) const {
    const float per_quantum = __int_as_float((127 - bits) << 23);
    Bounds bounds;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
      bounds.low[axis] = (box.low[axis] - first[axis]) * per_quantum - PADDING;
      bounds.high[axis] = (box.high[axis] - first[axis]) * per_quantum + PADDING;
    }
    return bounds;
  }

  __device__ bool is_near(const Bounds& bounds) const {
    float squared = 0;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
      const float apart = search.scales[axis] * gap(bounds.low[axis] - (EDGE - 1), bounds.high[axis], 0.f);
      squared += apart * apart;
    }
    return squared < limit();
  }

  // Whether a ray passes through it. That spares a wall's triangles, which mostly stand between the rays.
  __device__ bool is_crossed(const Box& box) const {
    bool crossed = search.winds && box.high[2] > first[2];
#pragma unroll
    for (int axis = 0; axis < 2; axis++) {
      const int from = -((first[axis] - box.low[axis]) >> bits), to = (box.high[axis] - first[axis]) >> bits;
      crossed &= max(from, 0) <= min(to, EDGE - 1);
    }
    return crossed;
  }

  // For the box that one lane holds.
  __device__ bool may_be_nearer(const Bounds& bounds, int lane) const {
    float low[3], high[3];
#pragma unroll
    for (int axis = 0; axis < 3; axis++)
      low[axis] = from_lane(bounds.low[axis], lane), high[axis] = from_lane(bounds.high[axis], lane);
    const float x = search.scales[0] * gap(low[0], high[0], float(own_x()));
    bool nearer = false;
#pragma unroll
    for (int row = 0; row < 2; row++) {
      const float y = search.scales[1] * gap(low[1], high[1], float(own_y(row)));
#pragma unroll
      for (int k = 0; k < EDGE; k++) {
        const float z = search.scales[2] * gap(low[2], high[2], float(k));
        nearer |= x * x + y * y - slack() + z * z < nearest[row][k];
      }
    }
    return __any_sync(ALL_LANES, nearer);
  }

  __device__ Vector length_of(double x, double y, double z) const {
    const auto& m = search.linear;
    return {m[0][0] * x + m[0][1] * y + m[0][2] * z, m[1][0] * x + m[1][1] * y + m[1][2] * z,
            m[2][0] * x + m[2][1] * y + m[2][2] * z};
  }

  __device__ float4 on_lattice(Vector direction, Vector zero) const {
    const auto& m = search.linear;
    const Vector step = direction.times(1 << bits);
    return make_float4(step.dot({m[0][0], m[1][0], m[2][0]}), step.dot({m[0][1], m[1][1], m[2][1]}),
                       step.dot({m[0][2], m[1][2], m[2][2]}), -direction.dot(zero));
  }

  // False if the triangle has no area, or its plane is out of reach.
  __device__ bool make_frame(const int (&at)[3][3], Frame& frame) const {
    Vector starts[3], edges[3], whole[3];
    double longest = 0;
#pragma unroll
    for (int i = 0; i < 3; i++) {
      const int next = (i + 1) % 3;
      whole[i] = {double(at[0][next] - at[0][i]), double(at[1][next] - at[1][i]), double(at[2][next] - at[2][i])};
      longest = max(longest, whole[i].dot(whole[i]));
      starts[i] = length_of(at[0][i] - first[0], at[1][i] - first[1], at[2][i] - first[2]);
      edges[i] = length_of(whole[i].x, whole[i].y, whole[i].z);
    }
    const Vector area = whole[0].cross(whole[1]);
    if (area.dot(area) <= LEAST_HEIGHT * LEAST_HEIGHT * longest) return false;
    Vector normal = edges[0].cross(edges[1]);
    normal = normal.times(rsqrt(normal.dot(normal)));
    const float4 height = frame.height = on_lattice(normal, starts[0]);
    const float tilt = fabsf(height.x) + fabsf(height.y) + fabsf(height.z), middle = (EDGE - 1) / 2.f;
    frame.highest = search.reach + search.half * tilt;
    const float central = height.w + middle * (height.x + height.y + height.z);
    if (fabsf(central) > frame.highest + middle * tilt + PADDING) return false;
#pragma unroll
    for (int i = 0; i < 3; i++) {
      const Vector along = edges[i].times(rsqrt(edges[i].dot(edges[i])));
      frame.along[i] = on_lattice(along, starts[i]);
      frame.across[i] = on_lattice(along.cross(normal), starts[i]);
      frame.past[i] = -along.dot(starts[(i + 1) % 3]);
    }
    return true;
  }

  __device__ void measure(const Frame& frame) {
#pragma unroll
    for (int row = 0; row < 2; row++) {
      const float x = own_x(), y = own_y(row), level = frame.height.w + x * frame.height.x + y * frame.height.y;
      float across[3], along[3];
#pragma unroll
      for (int i = 0; i < 3; i++) {
        across[i] = frame.across[i].w + x * frame.across[i].x + y * frame.across[i].y;
        along[i] = x * frame.along[i].x + y * frame.along[i].y;
      }
#pragma unroll
      for (int k = 0; k < EDGE; k++) {
        float out[3], squared[3];
#pragma unroll
        for (int i = 0; i < 3; i++) out[i] = across[i] + k * frame.across[i].z;
        // Beyond the tip of a needle, rounding may say so too. The distance along the edges still counts there.
        const bool within = max(max(out[0], out[1]), out[2]) <= 0;
#pragma unroll
        for (int i = 0; i < 3; i++) {
          const float on = along[i] + k * frame.along[i].z;
          const float beyond = max(max(-frame.along[i].w - on, frame.past[i] + on), 0.f), off = within ? 0 : out[i];
          squared[i] = beyond * beyond + off * off;
        }
        const float height = level + k * frame.height.z;
        const float distance = height * height + min(min(squared[0], squared[1]), squared[2]);
        const float size = fabsf(height);
        if (size < frame.highest) nearest[row][k] = min(nearest[row][k], distance);
        if (sides && within && size > LEAST_SIDE && size < min(frame.highest, 15.99f / SIDE_BINS))
          atomicOr(sides + place_of(2 * lane_index() + row, k), (height > 0 ? 1u << 16 : 1u) << int(size * SIDE_BINS));
      }
    }
  }

  // With the triangle that one lane holds.
  __device__ void cross(const int (&held)[3][3], int lane) {
    int at[3][3];
#pragma unroll
    for (int i = 0; i < 9; i++) at[i / 3][i % 3] = from_lane(held[i / 3][i % 3], lane) - first[i / 3];
#pragma unroll
    for (int row = 0; row < 2; row++) {
      const int x = own_x() << bits, y = own_y(row) << bits;
      const Passing a(at[0][1], at[1][1], at[0][2], at[1][2], x, y), b(at[0][2], at[1][2], at[0][0], at[1][0], x, y);
      const Passing c(at[0][0], at[1][0], at[0][1], at[1][1], x, y);
      if (!a.side || a.side != b.side || a.side != c.side) continue;
      const double weighted = double(a.area) * at[2][0] + double(b.area) * at[2][1] + double(c.area) * at[2][2];
      const int below = int(ceil(weighted / double(a.area + b.area + c.area) + CROSSING_BIAS));
#pragma unroll
      for (int k = 0; k < EDGE; k++) turns[row][k] += k << bits < below ? unsigned(a.side) << TURN_BITS : 0;
    }
  }

  __device__ void take(int group) {
    int at[3][3];
    Box box;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
#pragma unroll
      for (int i = 0; i < 3; i++) at[axis][i] = mesh.corners[(Offset(group) * 9 + 3 * axis + i) * WARP + lane_index()];
      box.low[axis] = min(min(at[axis][0], at[axis][1]), at[axis][2]);
      box.high[axis] = max(max(at[axis][0], at[axis][1]), at[axis][2]);
    }
    for (unsigned left = __ballot_sync(ALL_LANES, is_crossed(box)); left; left &= left - 1) cross(at, __ffs(left) - 1);
    const Bounds bounds = bounds_of(box);
    __syncwarp();
    const bool near = is_near(bounds) && make_frame(at, frames[lane_index()]);
    __syncwarp();
    for (unsigned left = __ballot_sync(ALL_LANES, near); left; left &= left - 1)
      if (may_be_nearer(bounds, __ffs(left) - 1)) measure(frames[__ffs(left) - 1]);
  }

  // The 32 boxes of a level from `start` on. Those of level 0 are groups.
  template <int Level>
  __device__ void walk(int start) {
    Offset before = 0;
    int count = mesh.groups;
#pragma unroll
    for (int level = 0; level < Level; level++) before += count, count = (count + WARP - 1) / WARP;
    const int own = start + lane_index();
    const Box box = reinterpret_cast<const Box*>(mesh.boxes)[before + min(own, count - 1)];
    const Bounds bounds = bounds_of(box);
    const bool ours = own < count && (Level || own % mesh.shares == share);
    const unsigned crossed = __ballot_sync(ALL_LANES, ours && is_crossed(box));
    for (unsigned left = crossed | __ballot_sync(ALL_LANES, ours && is_near(bounds)); left; left &= left - 1) {
      const int child = __ffs(left) - 1;
      if constexpr (Level) walk<Level - 1>((start + child) * WARP);
      else if (crossed >> child & 1 || may_be_nearer(bounds, child)) take(start + child);
    }
  }
};

__global__ void __launch_bounds__(WARPS* WARP, 4)
    tally_triangles(Mesh mesh, Lattices lattices, Search search,
                    unsigned* nearness,  // [count, 512]
                    unsigned* turns,     // [count, 512]
                    unsigned* sides) {   // [count, 512], or none
  __shared__ Frame frames[WARPS][WARP];
  const Offset warp = thread_index() / WARP, lattice = warp / mesh.shares;
  if (lattice >= lattices.count) return;
  const int* first = lattices.firsts + 3 * lattice;
  unsigned* own_sides = sides ? sides + lattice * VOXELS : nullptr;
  Walker walker{mesh, search, frames[threadIdx.x / WARP], own_sides, {first[0], first[1], first[2]}, lattices.bits};
  walker.share = warp % mesh.shares;
#pragma unroll
  for (int i = 0; i < 2 * EDGE; i++) walker.nearest[i / EDGE][i % EDGE] = walker.limit();
  for (int start = 0; start <= (mesh.groups - 1) / (WARP * WARP); start += WARP) walker.walk<2>(start);
#pragma unroll
  for (int i = 0; i < 2 * EDGE; i++) {
    const Offset at = lattice * VOXELS + place_of(2 * lane_index() + i / EDGE, i % EDGE);
    const float nearest = walker.nearest[i / EDGE][i % EDGE];
    if (nearest < walker.limit()) atomicMax(nearness + at, ~__float_as_uint(nearest));
    if (walker.turns[i / EDGE][i % EDGE]) atomicAdd(turns + at, walker.turns[i / EDGE][i % EDGE]);
  }
}
