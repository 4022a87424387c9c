#include "primitives/_gpu/numbers.cuh"
#include "runtime/warp.cuh"

// An unsigned integer that sorts as the number with these bits does. See rules.landmarks.
__device__ inline Word rank_of(Word bits, Word sign, Word infinity) {
  const Word magnitude = bits & ~sign;
  if (!infinity) return bits ^ sign;
  return magnitude > infinity ? sign + infinity + 1 : bits & sign ? sign - magnitude : sign + magnitude;
}

// One key per thread. Ranks may be narrower than their keys, and then keep the low bits.
__global__ void rank_keys(Numbers keys, Word sign, Word infinity, void* ranks, int rank_bytes) {
  const Offset at = thread_index();
  if (at >= keys.count) return;
  Word rank = 0;
  AS_WORDS(keys.data, keys.bytes, rank = rank_of(data[at], sign, infinity))
  if (rank_bytes == 1) static_cast<unsigned char*>(ranks)[at] = static_cast<unsigned char>(rank);
  else if (rank_bytes == 2) static_cast<unsigned short*>(ranks)[at] = static_cast<unsigned short>(rank);
  else if (rank_bytes == 4) static_cast<unsigned*>(ranks)[at] = static_cast<unsigned>(rank);
  else static_cast<Word*>(ranks)[at] = rank;
}

// Threads stride over the values, and each warp merges its findings with one pair of atomics.
__global__ void find_extremes(Numbers values, Word sign, Word infinity,
                              Word* found) {  // [2] zeros; gets the least rank, inverted, and the greatest
  Word inverted = 0, greatest = 0;
  for (Offset start = thread_index(); start < values.count; start += BATCH * thread_count()) {
    Word batch[BATCH];
    AS_WORDS(values.data, values.bytes, load_batch(data, start, values.count, batch))
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
      const Word rank = rank_of(batch[i], sign, infinity);
      inverted = max(inverted, ~rank);
      greatest = max(greatest, rank);
    }
  }
  for (int bit = WARP / 2; bit; bit /= 2) {
    inverted = max(inverted, __shfl_xor_sync(ALL_LANES, inverted, bit));
    greatest = max(greatest, __shfl_xor_sync(ALL_LANES, greatest, bit));
  }
  if (lane_index() == 0) {
    atomicMax(found, inverted);
    atomicMax(found + 1, greatest);
  }
}
