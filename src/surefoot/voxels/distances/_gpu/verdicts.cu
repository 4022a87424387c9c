// From a lattice's tally to its values, or to what it holds. A warp owns a lattice, and a lane two of its rows.
#include "runtime/warp.cuh"
#include "voxels/distances/_gpu/lattices.cuh"

// tasks.Verdict describes the members.
struct Verdict {
  float shift, band, scale, background, within, slopes[3], pitches[3];
  int low[3], high[3], mirrored;
};

constexpr float PER_UNIT = 1.f / (1 << TURN_BITS);

// Whole turns are the mesh's own steps, and no slope.
__device__ inline float change(const int* turns, int voxel, int stride) {
  const int at = voxel / stride % EDGE, from = voxel - (at > 0) * stride, to = voxel + (at < EDGE - 1) * stride;
  const unsigned step = unsigned(turns[place_of(to / EDGE, to % EDGE)]) - turns[place_of(from / EDGE, from % EDGE)];
  return (int(step << (32 - TURN_BITS)) >> (32 - TURN_BITS)) * PER_UNIT / ((to - from) / stride);
}

// How far a point is outside the box; negative within it.
__device__ inline float past_box(const Verdict& verdict, const Lattices& lattices, Offset lattice, int voxel) {
  float past = -3e38f;
#pragma unroll
  for (int axis = 0; axis < 3; axis++) {
    const int at = lattices.firsts[3 * lattice + axis] + ((voxel >> (6 - 3 * axis) & 7) << lattices.bits);
    past = max(past, verdict.pitches[axis] * max(verdict.low[axis] - at, at - verdict.high[axis]));
  }
  return past;
}

__global__ void judge(Lattices lattices, const unsigned* nearness, const int* turns,
                      const unsigned* sides,  // or none
                      Verdict verdict, int count,
                      const int* picked,        // [count]; or none, for all
                      Byte* flags,              // [count]; or none, and instead
                      float4* values,           // [count, 128]
                      unsigned short* masks) {  // [count, 32]
  const Offset place = thread_index() / WARP;
  if (place >= count) return;
  const Offset lattice = picked ? picked[place] : place, first = lattice * VOXELS;
  unsigned mask = 0, found = 0;
  float own[2 * EDGE];
#pragma unroll
  for (int i = 0; i < 2 * EDGE; i++) {
    const int voxel = 2 * EDGE * lane_index() + i, at = place_of(voxel / EDGE, i % EDGE);
    const float winding = fabsf(turns[first + at] * PER_UNIT), apart = fabsf(winding - .5f);
    float distance = sqrtf(__uint_as_float(min(~nearness[first + at], 0x7f800000u)));
    if (winding > .5f) found |= turns[first + at] > 0 ? FORWARDS : BACKWARDS;
    if (sides && winding > .5f) {
      const unsigned in_front = sides[first + at] >> ((turns[first + at] > 0) != verdict.mirrored ? 16 : 0);
      if (in_front & ((4u << int(min(distance * SIDE_BINS, 14.f))) - 1)) found |= BURIED;
    }
    if (apart < verdict.within) {
      const float x = verdict.slopes[0] * change(turns + first, voxel, ROWS);
      const float y = verdict.slopes[1] * change(turns + first, voxel, EDGE);
      const float z = verdict.slopes[2] * change(turns + first, voxel, 1);
      distance = min(distance, apart / sqrtf(x * x + y * y + z * z));
    }
    float value = (winding > .5f ? -1 : 1) * max(distance, LEAST_DISTANCE) - verdict.shift;
    if (verdict.within) value = max(value, past_box(verdict, lattices, lattice, voxel));
    const bool near = fabsf(value) < verdict.band, inside = value < 0;
    found |= near * BAND | (inside ? INSIDE : OUTSIDE);
    mask |= (near || (inside && !verdict.scale)) << i;
    const float beyond = inside ? -verdict.background : verdict.background;
    own[i] = !verdict.scale ? near || inside : near ? value * verdict.scale : beyond;
  }
  if (flags) {
    for (int bit = WARP / 2; bit; bit /= 2) found |= __shfl_xor_sync(ALL_LANES, found, bit);
    if (lane_index() == 0) flags[place] = found;
    return;
  }
  masks[thread_index()] = mask;
#pragma unroll
  for (int i = 0; i < 4; i++)
    values[4 * thread_index() + i] = make_float4(own[4 * i], own[4 * i + 1], own[4 * i + 2], own[4 * i + 3]);
}
