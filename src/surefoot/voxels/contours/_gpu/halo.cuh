// A cell with one voxel all around: which of those 10³ are inside, and where the surface passes between them. A warp
// owns a halo, and keeps only a bit for each voxel. The few values beside the surface are read again, from the cache.
// Places in a halo count from 0, so the cell's own voxels are 1 to 8. tasks.py says what a cell owns.
#include "runtime/warp.cuh"
#include "voxels/_gpu/values.cuh"

constexpr int SIDE = EDGE + 2, CUBES = EDGE + 1;
constexpr unsigned ALL_PLACES = (1 << SIDE) - 1;

// Made in Python by marching._launch. tasks.Contour describes the members.
struct Contour {
  const Byte* table;  // [256, CASE_BYTES], from cases.py
  double level, matrix[3][4];
  int low[3], high[3];
  int below, clips, mirrored, cells;

  __device__ bool inside(double value) const { return below ? value < level : value >= level; }

  __device__ bool in_box(int x, int y, int z) const {
    return low[0] <= x && x <= high[0] && low[1] <= y && y <= high[1] && low[2] <= z && z <= high[2];
  }

  __device__ double mapped(int axis, double x, double y, double z) const {
    return matrix[axis][0] * x + matrix[axis][1] * y + matrix[axis][2] * z;
  }
};

struct Point {
  double x, y, z;
};

// The inside voxel of an edge that the surface crosses, and the way to the outside one.
struct Crossing {
  int x, y, z, way;
};

// A cube, by its first corner, and its row of the table.
struct Cube {
  int x, y, z;
  const Byte* row;

  __device__ int triangles() const { return row[0]; }

  __device__ Crossing crossing(int at) const {
    const int code = row[1 + at];
    return {x + (code >> 5), y + (code >> 4 & 1), z + (code >> 3 & 1), code & 7};
  }
};

__device__ inline int direction_of(int x, int y, int z) {
  return 9 * ((x + 7) >> 3) + 3 * ((y + 7) >> 3) + ((z + 7) >> 3);
}

__device__ inline int voxel_of(int x, int y, int z) { return voxel_in_leaf(x + 7, y + 7, z + 7); }

struct Halo {
  int origin[3];
  Slot slots[DIRECTIONS];
  unsigned short inside[SIDE * SIDE];  // by x and y, with a bit for each z

  // False if the cell owns nothing. Most tiles are found to be so by their neighbours' slots alone.
  __device__ bool read(const Tree& tree, const Values& values, const Contour& contour, Key key) {
    const int direction = lane_index() < DIRECTIONS ? lane_index() : HERE;
    const Slot slot = find(tree, neighbour(key, direction));
    const bool full = slot < 0 && contour.inside(load<double>(values, slot, 0, 0));
    if (__any_sync(ALL_LANES, direction == HERE && slot < 0 && !full)) return false;
    if (__all_sync(ALL_LANES, full) && !contour.clips) return false;
    if (lane_index() < DIRECTIONS) slots[direction] = slot;
    if (lane_index() < 3) origin[lane_index()] = origin_along(key, lane_index());
    __syncwarp();
    unsigned some = 0, every = ALL_PLACES;
    for (int at = lane_index(); at < SIDE * SIDE; at += WARP) {
      const int x = at / SIDE, y = at % SIDE;
      double row[SIDE];
      row[0] = value(values, x, y, 0), row[SIDE - 1] = value(values, x, y, SIDE - 1);
      load_row(values, slots[direction_of(x, y, 1)], voxel_of(x, y, 1) / EDGE, 0, row + 1);
      unsigned bits = 0;
#pragma unroll
      for (int z = 0; z < SIDE; z++) bits |= unsigned(contour.inside(row[z])) << z;
      for (int z = 0; z < SIDE && contour.clips; z++) bits &= ~(unsigned(!in_box(contour, x, y, z)) << z);
      inside[at] = bits;
      some |= bits, every &= bits;
    }
    __syncwarp();
    return __any_sync(ALL_LANES, some != 0) && __any_sync(ALL_LANES, every != ALL_PLACES);
  }

  __device__ double value(const Values& values, int x, int y, int z) const {
    return load<double>(values, slots[direction_of(x, y, z)], voxel_of(x, y, z), 0);
  }

  __device__ bool in_box(const Contour& contour, int x, int y, int z) const {
    return contour.in_box(origin[0] + x - 1, origin[1] + y - 1, origin[2] + z - 1);
  }

  // The bits of a row's word that stand for vertices.
  __device__ Bits crossings_in(int row) const {
    const int at = (row / EDGE + 1) * SIDE + row % EDGE + 1;
    const unsigned middle = inside[at], own = middle >> 1 & 255;
    const int beside[] = {inside[at - SIDE] >> 1, inside[at + SIDE] >> 1, inside[at - 1] >> 1,
                          inside[at + 1] >> 1,    int(middle),            int(middle >> 2)};
    Bits word = 0;
#pragma unroll
    for (int way = 0; way < 6; way++) word |= Bits(own & ~beside[way]) << EDGE * way;
    return word;
  }

  // A bit for each z at which a cube starts that the cell owns and the surface cuts.
  __device__ unsigned cubes_in(int x, int y) const {
    unsigned owned = 0, some = 0, every = ALL_PLACES;
#pragma unroll
    for (int corner = 0; corner < 8; corner++) {
      const int i = x + (corner >> 2), j = y + (corner >> 1 & 1), up = corner & 1;
      const unsigned bits = inside[i * SIDE + j] >> up;
      if (1 <= i && i <= EDGE && 1 <= j && j <= EDGE) owned |= bits & ~some & 255 << (1 - up);
      some |= bits, every &= bits;
    }
    return owned & ~every;
  }

  __device__ Cube cube(const Contour& contour, int x, int y, int z) const {
    int found = 0;
#pragma unroll
    for (int pair = 0; pair < 4; pair++) found |= (inside[(x + pair / 2) * SIDE + y + pair % 2] >> z & 3) << 2 * pair;
    return {x, y, z, contour.table + found * CASE_BYTES};
  }

  // From the cell's first voxel, in voxels.
  __device__ Point vertex(const Values& values, const Contour& contour, Crossing at) const {
    const int sign = 2 * (at.way & 1) - 1, axis = at.way >> 1;
    const int dx = sign * (axis == 0), dy = sign * (axis == 1), dz = sign * (axis == 2);
    const double start = value(values, at.x, at.y, at.z), rise = value(values, at.x + dx, at.y + dy, at.z + dz) - start;
    const bool capped = !in_box(contour, at.x + dx, at.y + dy, at.z + dz) && in_box(contour, at.x, at.y, at.z);
    const double clear = CLEARANCE;
    const double share = capped || !isfinite(rise) ? .5 : min(max((contour.level - start) / rise, clear), 1 - clear);
    return {at.x - 1 + share * dx, at.y - 1 + share * dy, at.z - 1 + share * dz};
  }
};

// The cubes of a halo in order, so that lanes share them evenly however the surface lies.
struct CubeList {
  unsigned short places[CUBES * CUBES * CUBES];  // 4 bits each for x, y and z

  // Returns their number.
  __device__ int fill(const Halo& halo) {
    int count = 0;
    for (int first = 0; first < CUBES * CUBES; first += WARP) {
      const int x = (first + lane_index()) / CUBES, y = (first + lane_index()) % CUBES;
      unsigned left = x < CUBES ? halo.cubes_in(x, y) : 0;
      const int end = count + warp_scan(__popc(left));
      for (int at = end - __popc(left); left; left &= left - 1) places[at++] = x << 8 | y << 4 | (__ffs(left) - 1);
      count = from_lane(end, WARP - 1);
    }
    __syncwarp();
    return count;
  }

  __device__ Cube get(const Halo& halo, const Contour& contour, int at) const {
    return halo.cube(contour, places[at] >> 8, places[at] >> 4 & 15, places[at] & 15);
  }
};
