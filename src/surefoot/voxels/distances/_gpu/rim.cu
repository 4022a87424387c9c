// What the winding number of an open mesh differs from its crossings by. A curtain that hangs from the rim closes the
// mesh, and no ray along z crosses it. So the difference is the curtain's own winding number: a term for each edge.
//
// A thread owns a row of a lattice, and walks the tree of edges for all 8 points. The terms are a line integral of a
// field that is smooth away from the row's ray, so a cluster that is far from the ray counts by its moments.
#include "voxels/distances/_gpu/lattices.cuh"

// hierarchies.NODE describes the members.
struct __align__(16) Node {
  int low[3], high[3], after;
  float far;
  float4 moments[2];
  __device__ int centre(int axis) const { return (low[axis] + high[axis]) / 2; }  // whole, as both are odd
};

// The lower triangle of hierarchies.rim_frame.
struct Frame {
  float xx, yx, yy, zx, zy, zz;
  __device__ float3 operator()(float x, float y, float z) const {
    return make_float3(xx * x, yx * x + yy * y, zx * x + zy * y + zz * z);
  }
};

constexpr float PER_RADIAN = -(1 << TURN_BITS) / (2 * 3.14159265358979f);

// The distance to a point less its height, without cancellation. `flat` is the squared distance as seen from above.
__device__ inline float slant(float flat, float height) {
  const float distance = sqrtf(flat + height * height);
  return height > 0 ? flat / (distance + height) : distance - height;
}

__global__ void tally_rim(const Node* nodes, int count, Frame frame, Lattices lattices,
                          unsigned* turns) {  // [lattices, 512]
  const Offset lattice = thread_index() / ROWS;
  if (lattice >= lattices.count) return;
  const int row = thread_index() % ROWS, *first = lattices.firsts + 3 * lattice, bits = lattices.bits;
  const int x = first[0] + (row / EDGE << bits), y = first[1] + (row % EDGE << bits), z = first[2];
  const float rise = frame.zz * (1 << bits);
  unsigned sums[EDGE] = {};
  for (int at = 0; at < count;) {
    const Node node = nodes[at];
    if (node.after == at + 1) {
      const Passing passing(node.low[0], node.low[1], node.high[0], node.high[1], x, y);
      const float3 a = frame(node.low[0] - x, node.low[1] - y, node.low[2] - z);
      const float3 b = frame(node.high[0] - x, node.high[1] - y, node.high[2] - z);
      const float area = fabsf(float(passing.area)) * frame.xx * frame.yy, dot = a.x * b.x + a.y * b.y;
#pragma unroll
      for (int k = 0; k < EDGE; k++) {
        const float from = slant(a.x * a.x + a.y * a.y, a.z - k * rise);
        const float to = slant(b.x * b.x + b.y * b.y, b.z - k * rise);
        sums[k] += __float2int_rn(passing.side * PER_RADIAN * atan2f(area, from * to + dot));
      }
    } else {
      const float3 r = frame(node.centre(0) - x, node.centre(1) - y, node.centre(2) - z);
      const float flat = r.x * r.x + r.y * r.y, below = min(r.z, 0.f);
      if (flat + below * below <= node.far) {
        at++;
        continue;
      }
      const float4 mx = node.moments[0], my = node.moments[1];
      const float even = r.x * my.w - r.y * mx.w + my.x - mx.y, up = r.x * my.z - r.y * mx.z;
      const float out = r.x * (r.x * my.x - r.y * mx.x) + r.y * (r.x * my.y - r.y * mx.y);
#pragma unroll
      for (int k = 0; k < EDGE; k++) {
        const float rz = r.z - k * rise;
        const float squared = flat + rz * rz, s = slant(flat, rz), field = 1 / (sqrtf(squared) * s);
        sums[k] += __float2int_rn(PER_RADIAN / 2 * field * (even - field * out + (up * s - out) / squared));
      }
    }
    at = node.after;
  }
#pragma unroll
  for (int k = 0; k < EDGE; k++) turns[lattice * VOXELS + place_of(row, k)] += sums[k];
}
