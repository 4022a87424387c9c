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
};

constexpr float PER_RADIAN = -(1 << TURN_BITS) / (2 * 3.14159265358979f);

// The distance to a point less its height, without cancellation. `flat` is the squared distance as seen from above.
__device__ inline float slant(float flat, float height) {
  const float distance = sqrtf(flat + height * height);
  return height > 0 ? flat / (distance + height) : distance - height;
}

__global__ void tally_rim(const Node* nodes, int count, Lattices lattices, unsigned* turns) {  // [lattices, 512]
  const Offset lattice = thread_index() / ROWS;
  if (lattice >= lattices.count) return;
  const int row = thread_index() % ROWS, *first = lattices.firsts + 3 * lattice, bits = lattices.bits;
  const int x = first[0] + (row / EDGE << bits), y = first[1] + (row % EDGE << bits), z = first[2];
  unsigned sums[EDGE] = {};
  for (int at = 0; at < count;) {
    const Node node = nodes[at];
    const float ax = (node.low[0] - x) * RIM_UNIT, ay = (node.low[1] - y) * RIM_UNIT;
    const float bx = (node.high[0] - x) * RIM_UNIT, by = (node.high[1] - y) * RIM_UNIT;
    const float dx = gap(ax, bx, 0.f), dy = gap(ay, by, 0.f), dz = max(z - node.high[2], 0) * RIM_UNIT;
    if (node.after == at + 1) {
      const Passing passing(node.low[0], node.low[1], node.high[0], node.high[1], x, y);
      const float area = fabsf(float(passing.area)) * (RIM_UNIT * RIM_UNIT), dot = ax * bx + ay * by;
#pragma unroll
      for (int k = 0; k < EDGE; k++) {
        const float az = (node.low[2] - z - (k << bits)) * RIM_UNIT, bz = (node.high[2] - z - (k << bits)) * RIM_UNIT;
        const float angle = atan2f(area, slant(ax * ax + ay * ay, az) * slant(bx * bx + by * by, bz) + dot);
        sums[k] += __float2int_rn(passing.side * PER_RADIAN * angle);
      }
    } else if (dx * dx + dy * dy + dz * dz > node.far) {
      const float rx = (ax + bx) / 2, ry = (ay + by) / 2, flat = rx * rx + ry * ry;
      const float4 mx = node.moments[0], my = node.moments[1];
      const float even = rx * my.w - ry * mx.w + my.x - mx.y, up = rx * my.z - ry * mx.z;
      const float out = rx * (rx * my.x - ry * mx.x) + ry * (rx * my.y - ry * mx.y);
#pragma unroll
      for (int k = 0; k < EDGE; k++) {
        const float rz = (node.low[2] - z + (node.high[2] - node.low[2]) / 2 - (k << bits)) * RIM_UNIT;
        const float squared = flat + rz * rz, s = slant(flat, rz), field = 1 / (sqrtf(squared) * s);
        sums[k] += __float2int_rn(PER_RADIAN / 2 * field * (even - field * out + (up * s - out) / squared));
      }
    } else {
      at++;
      continue;
    }
    at = node.after;
  }
#pragma unroll
  for (int k = 0; k < EDGE; k++) turns[lattice * VOXELS + place_of(row, k)] += sums[k];
}
