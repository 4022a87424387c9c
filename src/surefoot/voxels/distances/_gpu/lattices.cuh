// Lattices, and the exact test that triangles and rims share. tasks.py describes them.
#include "voxels/_gpu/tree.cuh"

struct Lattices {
  const int* firsts;  // [count, 3]
  int count, bits;
};

// Where a lattice's tally has a point. A warp whose lanes each own two rows then reads and writes whole lines.
__device__ inline int place_of(int row, int z) { return (row % 2 * EDGE + z) * (ROWS / 2) + row / 2; }

// How the ray at (x, y) passes an edge, seen from above.
struct Passing {
  long long area;  // twice that of the triangle that they make
  int side;        // Its sign. A ray that meets the edge is taken to pass a little further along x.

  __device__ Passing(int from_x, int from_y, int to_x, int to_y, int x, int y) {
    const long long along_x = to_x - from_x, along_y = to_y - from_y;
    area = along_x * (y - from_y) - along_y * (x - from_x);
    const long long nudged = area ? area : -along_y;
    side = (nudged > 0) - (nudged < 0);
  }
};

// How far a position is outside a range.
template <class T>
__device__ inline T gap(T low, T high, T at) {
  return max(max(low - at, at - high), T(0));
}
