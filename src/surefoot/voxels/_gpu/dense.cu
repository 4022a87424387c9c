// Between dense arrays, whose rows run along x, and leaves, whose rows run along z. A thread owns a leaf's row, and
// neighbouring threads lie along x: so both sides are read and written in whole sectors.
#include "primitives/_gpu/numbers.cuh"
#include "runtime/warp.cuh"
#include "voxels/_gpu/values.cuh"

// Made in Python by dense._window.
struct Window {
  Numbers numbers;  // [depth, height, width, components]
  double background[3], tolerance, threshold;
  int width, height, depth, components, thresholds;

  __device__ bool holds(int x, int y) const { return unsigned(x) < unsigned(width) && unsigned(y) < unsigned(height); }

  // Loads Count values along z. Returns a bit for each that is in the window; the others are copies.
  template <int Count>
  __device__ unsigned column(int x, int y, int z, int component, double (&values)[Count]) const {
    const Offset plane = Offset(width) * height * components;
    const Offset first = (Offset(min(max(y, 0), height - 1)) * width + min(max(x, 0), width - 1)) * components;
    Offset places[Count];
    unsigned inside = 0;
#pragma unroll
    for (int i = 0; i < Count; i++) {
      places[i] = first + component + min(max(z + i, 0), depth - 1) * plane;
      inside |= (unsigned(z + i) < unsigned(depth)) << i;
    }
    AS_TYPED(double, numbers, for (int i = 0; i < Count; i++) values[i] = double(value_of(data[places[i]])))
    return holds(x, y) ? inside : 0;
  }

  template <int Count>
  __device__ unsigned active(const double (&values)[Count], int component) const {
    unsigned bits = 0;
#pragma unroll
    for (int i = 0; i < Count; i++)
      bits |= (thresholds ? values[i] >= threshold : !alike(values[i], pick(background, component), tolerance)) << i;
    return bits;
  }
};

// An unsigned integer that falls as a number rises, and is never 0.
__device__ inline Bits depth_of(double value) {
  const Bits bits = __double_as_longlong(value);
  return bits >> 63 ? bits : ~bits ^ Bits(1) << 63;
}

// Finds what each cell is to become. A block owns 4 cells along x.
__global__ void survey_dense(Window window,
                             Byte* touched,   // [z + 2, y + 2, x + 2] cells, zeros: those with a value to keep
                             Byte* flat,      // [z, y, x]: wholly active, and constant
                             Target firsts,   // [z, y, x]: the value of each one's first voxel
                             Bits* lowest) {  // the depth_of the least finite value, or 0
  constexpr int CELLS = WARP / EDGE;
  __shared__ unsigned uneven[CELLS], directions[CELLS];
  const int across = (window.width + EDGE - 1) / EDGE, down = (window.height + EDGE - 1) / EDGE;
  const int blocks = (across + CELLS - 1) / CELLS, part = lane_index() / EDGE;
  const int cell_x = blockIdx.x % blocks * CELLS + part, cell_y = blockIdx.x / blocks % down;
  const int cell_z = blockIdx.x / blocks / down, x = threadIdx.x % EDGE, y = threadIdx.x / WARP;
  const Offset cell = (Offset(cell_z) * down + cell_y) * across + cell_x;
  if (threadIdx.x < CELLS) uneven[threadIdx.x] = directions[threadIdx.x] = 0;
  __syncthreads();

  unsigned mask = 0;
  bool same = true;
  double low = __longlong_as_double(0x7ff0000000000000LL);
  const double infinity = low;
#pragma unroll 1
  for (int component = 0; component < window.components; component++) {
    double values[EDGE], first[1];
    const unsigned inside = window.column(cell_x * EDGE + x, cell_y * EDGE + y, cell_z * EDGE, component, values);
    window.column(cell_x * EDGE, cell_y * EDGE, cell_z * EDGE, component, first);
    mask |= window.active(values, component) & inside;
#pragma unroll
    for (int z = 0; z < EDGE; z++) {
      same = same && values[z] == first[0];
      if (values[z] < low && values[z] > -infinity) low = values[z];
    }
    if (x == 0 && y == 0 && cell_x < across) store(firsts, cell, component, first[0]);
  }

  unsigned reached = (mask != 0) << HERE;
  if (window.thresholds) {
    reached |= ((mask & ((1 << MARGIN) - 1)) != 0) << (HERE - 1) | (mask >> (EDGE - MARGIN) != 0) << (HERE + 1);
    reached |= y < MARGIN ? reached >> 3 : y >= EDGE - MARGIN ? reached << 3 : 0;
    reached |= x < MARGIN ? reached >> 9 : x >= EDGE - MARGIN ? reached << 9 : 0;
    if (low < infinity && depth_of(low) > *lowest) atomicMax(lowest, depth_of(low));
  }
  if (reached) atomicOr(directions + part, reached);
  if (!same || mask != 255) atomicOr(uneven + part, 1u);
  __syncthreads();

  const int direction = y * EDGE + x;
  if (cell_x >= across) return;
  if (direction == 0) flat[cell] = !uneven[part];
  if (direction < DIRECTIONS && directions[part] >> direction & 1) {
    const Offset row = Offset(cell_z + direction % 3) * (down + 2) + cell_y + direction / 3 % 3;
    touched[row * (across + 2) + cell_x + direction / 9] = 1;
  }
}

// Cuts leaves out of a window. With a threshold, the activity of the margin goes through shared memory.
__global__ void __launch_bounds__(BLOCK, 3)
    cut_leaves(Window window,
               const int* corners,  // [count, 3]: x, y and z in the window
               const Key* keys,     // [count]: in their place, if the window starts at voxel 0
               int count,
               const Offset* places,  // [count]: where each leaf goes in the target; or none, for in order
               Target target, Byte* masks) {
  constexpr int SIDE = EDGE + 2 * MARGIN;
  __shared__ unsigned short around[LEAVES_PER_BLOCK][SIDE][SIDE];
  const int group = threadIdx.x / ROWS, thread = threadIdx.x % ROWS, x = thread % EDGE, y = thread / EDGE;
  const Offset leaf = min(blockIdx.x * LEAVES_PER_BLOCK + group, count - 1);  // Spare threads repeat the last.
  const auto corner = [&](int axis) { return keys ? origin_along(keys[leaf], axis) : corners[3 * leaf + axis]; };
  const int x0 = corner(0), y0 = corner(1), z0 = corner(2);
  unsigned mask = 0, kept = 0;
  double values[EDGE];
  if (window.thresholds) {
    for (int at = thread; at < SIDE * SIDE; at += ROWS) {
      double line[SIDE];
      const unsigned inside = window.column(x0 + at % SIDE - MARGIN, y0 + at / SIDE - MARGIN, z0 - MARGIN, 0, line);
      around[group][at / SIDE][at % SIDE] = window.active(line, 0) & inside;
    }
    __syncthreads();
    unsigned near = 0;
    for (int j = 0; j <= 2 * MARGIN; j++)
      for (int i = 0; i <= 2 * MARGIN; i++) near |= around[group][y + j][x + i];
    for (int k = 0; k <= 2 * MARGIN; k++) kept |= near >> k;
    mask = around[group][y + MARGIN][x + MARGIN] >> MARGIN & 255;
  } else {
#pragma unroll 1
    for (int component = 0; component < window.components; component++) {
      const unsigned inside = window.column(x0 + x, y0 + y, z0, component, values);
      kept = mask |= window.active(values, component) & inside;
    }
  }
  const Offset row = (places ? places[leaf] : leaf) * ROWS + x * EDGE + y;
#pragma unroll 1
  for (int component = 0; component < window.components; component++) {
    const unsigned taken = kept & window.column(x0 + x, y0 + y, z0, component, values);
#pragma unroll
    for (int z = 0; z < EDGE; z++)
      if (!(taken >> z & 1) || (window.thresholds && values[z] != values[z]))
        values[z] = pick(window.background, component);
    store_four(target, row * EDGE, component, values);
    store_four(target, row * EDGE + 4, component, values + 4);
  }
  masks[row] = mask;
}

struct Box { int x, y, z, width, height, depth; };

// Writes values; or, if the target has no components, a byte that says whether each voxel is active.
// Here a thread owns a leaf's whole plane of one x, so that a search serves 64 voxels.
__global__ void __launch_bounds__(BLOCK, 4) densify(Tree tree, Values values, Box box, Target target) {
  const int down = ((box.y & 7) + box.height + EDGE - 1) / EDGE;
  const Offset line = thread_index() / box.width, z0 = (box.z & -EDGE) + line / down * EDGE - box.z;
  if (z0 >= box.depth) return;
  const int x = thread_index() - line * box.width, y0 = (box.y & -EDGE) + int(line % down) * EDGE - box.y;
  const Slot slot = find(tree, key_of(box.x + x, box.y + y0, box.z + int(z0)));
  const Offset plane = Offset(box.width) * box.height;
#pragma unroll 1
  for (int turn = 0; turn < EDGE * max(target.components, 1); turn++) {
    const int y = y0 + turn % EDGE, component = turn / EDGE, row = ((box.x + x) & 7) * EDGE + turn % EDGE;
    if (y < 0 || y >= box.height) continue;
    const Offset first = z0 * plane + Offset(y) * box.width + x;
    const unsigned mask = target.components ? 0 : row_mask(tree, slot, row);
    double eight[EDGE];
    load_row(values, slot, row, component, eight);
#pragma unroll
    for (int z = 0; z < EDGE; z++) {
      if (z0 + z < 0 || z0 + z >= box.depth) continue;
      if (target.components) store(target, first + z * plane, component, eight[z]);
      else static_cast<Byte*>(target.data)[first + z * plane] = mask >> z & 1;
    }
  }
}
