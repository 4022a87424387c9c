// Marching cubes. In each kernel a warp owns a cell, and warps never wait for each other.
#include "voxels/contours/_gpu/halo.cuh"

// Made in Python by marching.link_faces. tasks.Numbering describes the members.
struct Numbering {
  const Key* keys;       // [cells]
  const Offset* starts;  // [cells]
  const Bits* words;     // [cells, ROWS]
  Offset cells;
};

__device__ inline int warp_index() { return threadIdx.x / WARP; }

// A lane takes whole rows of voxels, and of cubes.
__global__ void count(Tree tree, Values values, Contour contour, const Key* keys,
                      int* counts,  // [cells, 2]
                      bool* taken) {
  __shared__ Halo halos[WARPS];
  const Offset cell = thread_index() / WARP;
  if (cell >= contour.cells) return;
  Halo& halo = halos[warp_index()];
  int vertices = 0, faces = 0;
  if (halo.read(tree, values, contour, keys[cell])) {
    for (int row = lane_index(); row < ROWS; row += WARP) vertices += __popcll(halo.crossings_in(row));
    for (int row = lane_index(); row < CUBES * CUBES; row += WARP)
      for (unsigned left = halo.cubes_in(row / CUBES, row % CUBES); left; left &= left - 1)
        faces += halo.cube(contour, row / CUBES, row % CUBES, __ffs(left) - 1).triangles();
    vertices = warp_sum(vertices), faces = warp_sum(faces);
  }
  if (lane_index() == 0) counts[2 * cell] = vertices, counts[2 * cell + 1] = faces, taken[cell] = vertices + faces > 0;
}

// A lane makes the words of two rows. Then it takes every 32nd vertex, which it finds by bisecting their ranks.
__global__ void place_vertices(Tree tree, Values values, Contour contour, const Key* keys, const Offset* starts,
                               Offset first,
                               double* vertices,  // [count, 3]
                               Bits* words) {     // [cells, ROWS]
  __shared__ Halo halos[WARPS];
  __shared__ Bits all_words[WARPS][ROWS];
  const Offset cell = thread_index() / WARP;
  if (cell >= contour.cells) return;
  Halo& halo = halos[warp_index()];
  Bits* own = all_words[warp_index()];
  halo.read(tree, values, contour, keys[cell]);
  int total = 0;
  for (int row = lane_index(); row < ROWS; row += WARP) {
    const Bits crossings = halo.crossings_in(row);
    const int end = total + warp_scan(__popcll(crossings));
    words[cell * ROWS + row] = own[row] = Bits(end - __popcll(crossings)) << RANK_SHIFT | crossings;
    total = from_lane(end, WARP - 1);
  }
  __syncwarp();
  for (int rank = lane_index(); rank < total; rank += WARP) {
    int row = 0;
#pragma unroll
    for (int step = ROWS / 2; step; step /= 2)
      if (int(own[row + step] >> RANK_SHIFT) <= rank) row += step;
    Bits left = own[row];
    for (int before = int(left >> RANK_SHIFT); before < rank; before++) left &= left - 1;
    const int bit = __ffsll(left) - 1;
    const Point at = halo.vertex(values, contour, {row / EDGE + 1, row % EDGE + 1, bit % EDGE + 1, bit / EDGE});
    const double x = halo.origin[0] + at.x, y = halo.origin[1] + at.y, z = halo.origin[2] + at.z;
    double* out = vertices + 3 * (starts[cell] - first + rank);
#pragma unroll
    for (int axis = 0; axis < 3; axis++) out[axis] = contour.mapped(axis, x, y, z) + contour.matrix[axis][3];
  }
}

// A lane takes every 32nd cube. One word of the cell that owns a vertex gives its number.
__global__ void link_faces(Tree tree, Values values, Contour contour, const Key* keys, const Offset* starts,
                           Offset first,
                           int* faces,  // [count, 3]
                           Numbering numbering) {
  __shared__ Halo halos[WARPS];
  __shared__ CubeList lists[WARPS];
  __shared__ unsigned all_owners[WARPS][DIRECTIONS];
  const Offset cell = thread_index() / WARP;
  if (cell >= contour.cells) return;
  Halo& halo = halos[warp_index()];
  CubeList& list = lists[warp_index()];
  unsigned* owners = all_owners[warp_index()];
  if (lane_index() < DIRECTIONS) {  // A neighbour that is not there owns no vertex, so what it finds is never used.
    const Key wanted[] = {neighbour(keys[cell], lane_index())};
    unsigned found[1];
    bisect(numbering.keys, int(numbering.cells), wanted, found);
    owners[lane_index()] = found[0];
  }
  halo.read(tree, values, contour, keys[cell]);
  const int cubes = list.fill(halo);
  Offset done = starts[cell] - first;
  for (int round = 0; round < cubes; round += WARP) {
    const Cube cube = list.get(halo, contour, min(round + lane_index(), cubes - 1));
    const int triangles = round + lane_index() < cubes ? cube.triangles() : 0, end = warp_scan(triangles);
    int* out = faces + 3 * (done + end - triangles);
    for (int corner = 0; corner < 3 * triangles; corner++) {
      const Crossing at = cube.crossing(contour.mirrored ? 3 * triangles - 1 - corner : corner);
      const Offset owner = owners[direction_of(at.x, at.y, at.z)];
      const int voxel = voxel_of(at.x, at.y, at.z);
      const Bits word = __ldg(numbering.words + owner * ROWS + voxel / EDGE);
      const int rank = int(word >> RANK_SHIFT) + __popcll(word & ((Bits(1) << (EDGE * at.way + voxel % EDGE)) - 1));
      out[corner] = int(__ldg(numbering.starts + owner)) + rank;
    }
    done += from_lane(end, WARP - 1);
  }
}

// A lane takes every 32nd cube. A triangle's share of the volume is its shadow along x, times its mean x. That is
// summed from the cell's first voxel, which keeps the digits of a grid far from index 0.
__global__ void measure(Tree tree, Values values, Contour contour, const Key* keys,
                        double* shares) {  // [cells, 2]
  __shared__ Halo halos[WARPS];
  __shared__ CubeList lists[WARPS];
  const Offset cell = thread_index() / WARP;
  if (cell >= contour.cells) return;
  Halo& halo = halos[warp_index()];
  CubeList& list = lists[warp_index()];
  double volume = 0, area = 0;
  if (halo.read(tree, values, contour, keys[cell])) {
    const int cubes = list.fill(halo);
    double moment = 0, shadow = 0;
    for (int at = lane_index(); at < cubes; at += WARP) {
      const Cube cube = list.get(halo, contour, at);
      for (int corner = 0; corner < 3 * cube.triangles(); corner += 3) {
        const Point a = halo.vertex(values, contour, cube.crossing(corner));
        const Point b = halo.vertex(values, contour, cube.crossing(corner + 1));
        const Point c = halo.vertex(values, contour, cube.crossing(corner + 2));
        const double across = (b.y - a.y) * (c.z - a.z) - (b.z - a.z) * (c.y - a.y);
        moment += across * (a.x + b.x + c.x), shadow += across;
        double u[3], v[3];
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
          u[axis] = contour.mapped(axis, b.x - a.x, b.y - a.y, b.z - a.z);
          v[axis] = contour.mapped(axis, c.x - a.x, c.y - a.y, c.z - a.z);
        }
        const double x = u[1] * v[2] - u[2] * v[1], y = u[2] * v[0] - u[0] * v[2], z = u[0] * v[1] - u[1] * v[0];
        area += sqrt(x * x + y * y + z * z);
      }
    }
    volume = warp_sum(moment) / 6 + halo.origin[0] * warp_sum(shadow) / 2, area = warp_sum(area) / 2;
  }
  if (lane_index() == 0) shares[2 * cell] = volume, shares[2 * cell + 1] = area;
}
