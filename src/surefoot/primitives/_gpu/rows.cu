#include "primitives/_gpu/numbers.cuh"
#include "runtime/warp.cuh"

// A warp walks one tile. A vote ranks each true element among those of its step, so the order needs no atomics.
__global__ void list_true(const unsigned char* mask,  // [count]
                          Offset count,
                          const Offset* starts,  // [tiles] true elements before each tile
                          Offset* indices) {
  const Offset tile = thread_index() / WARP, stop = min((tile + 1) * TILE, count);
  if (tile * TILE >= count) return;
  Offset found = starts[tile];
  for (Offset first = tile * TILE; first < stop; first += WARP) {
    const Offset at = first + lane_index();
    const bool kept = at < stop && mask[at];
    const unsigned votes = __ballot_sync(ALL_LANES, kept);
    if (kept) indices[found + __popc(votes & ((1u << lane_index()) - 1))] = at;
    found += __popc(votes);
  }
}

template <class T>
__device__ inline void store(void* to, Offset at, T value) { static_cast<T*>(to)[at] = value; }

// Gathers or scatters rows, one word per thread. The host picks the widest word that rows are aligned for.
__global__ void move_rows(void* to, const void* from, const Offset* indices,  // [count / row_words]
                          Offset count, Offset row_words, int word_bytes, int scatters) {
  const Offset at = thread_index();
  if (at >= count) return;
  const Offset row = row_words == 1 ? at : at / row_words, other = at + (indices[row] - row) * row_words;
  AS_WORDS(from, word_bytes, store(to, scatters ? other : at, data[scatters ? at : other]))
}
