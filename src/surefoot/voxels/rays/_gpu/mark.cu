// Marks the cells that have a corner inside a surface, so that rays pass all others without reading a value.
#include "runtime/warp.cuh"
#include "voxels/rays/_gpu/cells.cuh"

__device__ inline bool is_inside(const Look& look, float value) {
  return (value - look.level) * look.scale >= look.least;
}

// A thread reads a row of a leaf, at the speed of a copy.
__global__ void sign_leaves(Channel shape, Look look, Byte* signs, Offset rows) {  // [leaves, x, y], a bit for each z
  const Offset row = thread_index();
  if (row >= rows) return;
  float values[EDGE];
  load_row(Values{shape.leaves, nullptr, {}, shape.kind, 1}, Slot(row / ROWS), int(row % ROWS), 0, values);
  unsigned bits = 0;
#pragma unroll
  for (int z = 0; z < EDGE; z++) bits |= is_inside(look, values[z]) << z;
  signs[row] = Byte(bits);
}

__device__ inline Bits plane_signs(const Job& job, const Bits* signs, const Slot* slots, int x, int y, int z) {
  const Channel& shape = job.scene.shape;
  const Slot slot = slots[4 * (x / EDGE) + 2 * y + z];
  if (slot >= 0) return signs[Offset(slot) * EDGE + x % EDGE];
  const float value = slot == NOTHING ? shape.background[0] : element<float>(shape.tiles, shape.kind, tile_in(slot));
  return is_inside(job.look, value) ? ~Bits(0) : 0;
}

// A thread takes a plane of a brick's cells as one word, from the two planes of voxels at its sides.
__global__ void mark_bricks(Job job, const Bits* signs, Bits* marks, Byte* marked, int bricks) {
  constexpr Bits EACH_ROW = 0x0101010101010101;
  const Offset brick = thread_index() / EDGE;
  const int x = threadIdx.x % EDGE + MARGIN;
  Bits cells = 0;
  if (brick < bricks) {
    const Slot* slots = job.scene.slots + 8 * brick;
#pragma unroll
    for (int y = 0; y < 2; y++) {
      const Bits low = plane_signs(job, signs, slots, x, y, 0) | plane_signs(job, signs, slots, x + 1, y, 0);
      const Bits high = plane_signs(job, signs, slots, x, y, 1) | plane_signs(job, signs, slots, x + 1, y, 1);
      const Bits rows = (low >> 4 & 0x0f * EACH_ROW) | (low >> 5 & 0x07 * EACH_ROW) | (high << 4 & 0xf0 * EACH_ROW) |
                        (high << 3 & 0xf8 * EACH_ROW);
      cells |= y ? rows << 32 | rows << 24 : rows >> 32 | rows >> 40;
    }
    marks[thread_index()] = cells;
  }
  const unsigned some = __ballot_sync(ALL_LANES, cells != 0);
  if (brick < bricks && x == MARGIN) marked[brick] = (some >> lane_index() & 255) != 0;
}
