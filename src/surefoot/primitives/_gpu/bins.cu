#include "primitives/_gpu/numbers.cuh"

// The bin of a value, or -1. Guesses as if all bins were equal, and searches only if the edges say otherwise.
template <class Edge>
__device__ inline int bin_of(Edge value, const Edge* edges, Edge first, Edge last, int bins, double scale) {
  if (!(first <= value && value <= last)) return -1;
  const double guess = double(value - first) * scale;
  int low = guess < bins ? int(guess) : 0, high = bins;
  if (edges[low] <= value && value < edges[low + 1]) return low;
  for (low = 0; high - low > 1;) {
    const int middle = low + (high - low) / 2;
    if (edges[middle] <= value) low = middle;
    else high = middle;
  }
  return low;
}

__device__ inline void add_streak(int bin, unsigned length, unsigned* near, Word* counts) {
  if (bin >= SHARED_BINS) atomicAdd(counts + bin, Word(length));
  else if (bin >= 0) atomicAdd(near + bin, length);
}

// Threads stride over the values. A block counts the first bins in shared memory, and a thread adds a streak of values
// in one bin at once, so that flat images do not queue on one counter.
template <class Edge>
__global__ void count_bins(Numbers values, Edge bias,
                           const Edge* edges,  // [bins + 1], with the bias added
                           int bins, double scale,
                           Word* counts) {  // [bins] zeros
  __shared__ unsigned near[SHARED_BINS];
  const int shared = min(bins, SHARED_BINS);
  for (int bin = threadIdx.x; bin < shared; bin += blockDim.x) near[bin] = 0;
  __syncthreads();

  const Edge first = edges[0], last = edges[bins];
  int current = -1;
  unsigned streak = 0;
  for (Offset start = thread_index(); start < values.count; start += BATCH * thread_count()) {
    Edge batch[BATCH] = {};
    AS_TYPED(Edge, values, load_batch(data, start, values.count, batch))
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
      const bool real = start + i * thread_count() < values.count;
      const int bin = real ? bin_of<Edge>(batch[i] + bias, edges, first, last, bins, scale) : -1;
      if (bin != current) add_streak(current, streak, near, counts);
      streak = bin == current ? streak + 1 : 1;
      current = bin;
    }
  }
  add_streak(current, streak, near, counts);
  __syncthreads();
  for (int bin = threadIdx.x; bin < shared; bin += blockDim.x)
    if (near[bin]) atomicAdd(counts + bin, Word(near[bin]));
}
