// From a lattice's tally to its values, or to what it holds. A warp owns a lattice, and a lane two of its rows.
#include "runtime/warp.cuh"
#include "voxels/distances/_gpu/lattices.cuh"

// tasks.Verdict describes the members.
struct Verdict {
  float shift, band, scale, background, within, slopes[3];
};

constexpr float PER_UNIT = 1.f / (1 << TURN_BITS);

// Whole turns are the mesh's own steps, and no slope.
__device__ inline float change(const int* turns, int voxel, int stride) {
  const int at = voxel / stride % EDGE, from = voxel - (at > 0) * stride, to = voxel + (at < EDGE - 1) * stride;
  const unsigned step = unsigned(turns[place_of(to / EDGE, to % EDGE)]) - turns[place_of(from / EDGE, from % EDGE)];
  return (int(step << (32 - TURN_BITS)) >> (32 - TURN_BITS)) * PER_UNIT / ((to - from) / stride);
}

__global__ void judge(const unsigned* nearness, const int* turns, Verdict verdict,
                      const int* picked,  // [count]; or none, for all
                      int count,
                      Byte* flags,                // [count]; or none, and instead
                      float4* values,             // [count, 128]
                      unsigned short* masks) {    // [count, 32]
  const Offset place = thread_index() / WARP;
  if (place >= count) return;
  const Offset first = (picked ? picked[place] : place) * VOXELS;
  unsigned mask = 0, found = 0;
  float own[2 * EDGE];
#pragma unroll
  for (int i = 0; i < 2 * EDGE; i++) {
    const int voxel = 2 * EDGE * lane_index() + i, at = place_of(voxel / EDGE, i % EDGE);
    const float winding = fabsf(turns[first + at] * PER_UNIT), apart = fabsf(winding - .5f);
    float distance = sqrtf(__uint_as_float(min(~nearness[first + at], 0x7f800000u)));
    if (apart < verdict.within) {
      const float x = verdict.slopes[0] * change(turns + first, voxel, ROWS);
      const float y = verdict.slopes[1] * change(turns + first, voxel, EDGE);
      const float z = verdict.slopes[2] * change(turns + first, voxel, 1);
      distance = min(distance, apart / sqrtf(x * x + y * y + z * z));
    }
    const float value = (winding > .5f ? -1 : 1) * max(distance, LEAST_DISTANCE) - verdict.shift;
    const bool near = fabsf(value) < verdict.band, inside = value < 0;
    found |= near * BAND | (inside ? INSIDE : OUTSIDE) | (winding > 1.5f) * OVERLAP;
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
