#include "primitives/_gpu/numbers.cuh"

constexpr int RUNS = TILE / RUN;

// Pads the tile with zeros. No load is conditional, so their latencies overlap.
template <class T, class Sum>
__device__ inline void load_tile(const T* values, int count, Sum (*items)[RUN + 1]) {
#pragma unroll 8
  for (int step = 0; step < RUN; step++) {
    const int at = step * RUNS + threadIdx.x;
    const Sum value = Sum(value_of(values[min(at, count - 1)]));
    items[at / RUN][at % RUN] = at < count ? value : Sum(0);
  }
}

// A block owns a tile and a thread one run of it, so the additions come in the order that the CPU makes them too. The
// tile passes through shared memory, which keeps loads and stores coalesced. Without `sums`, it gives only the totals.
template <class Sum>
__global__ void sum_tiles(Numbers values,
                          const unsigned char* heads,  // [count] or null
                          Sum* carries,                // [tiles] sums before each tile; without `sums`, gets its own
                          unsigned char* has_head,     // [tiles] or null
                          Sum* sums,                   // [count] or null
                          int exclusive) {
  __shared__ Sum items[RUNS][RUN + 1];  // The odd pitch avoids bank conflicts.
  __shared__ Sum of_runs[RUNS];
  __shared__ unsigned marks[RUNS];  // a bit for each head in a run
  __shared__ int first_marked;
  const Offset start = Offset(blockIdx.x) * TILE;
  const int run = threadIdx.x, count = int(min(values.count - start, Offset(TILE)));

  AS_TYPED(Sum, values, load_tile(data + start, count, items))
  unsigned mine = 0;
  if (heads)
    for (int step = 0; step < min(RUN, count - run * RUN); step++)
      mine |= unsigned(heads[start + run * RUN + step] != 0) << step;
  __syncthreads();

  Sum sum = 0;
  for (int step = 0; step < RUN; step++) sum = (mine >> step & 1 ? Sum(0) : sum) + items[run][step];
  of_runs[run] = sum;
  marks[run] = mine;
  __syncthreads();

  if (run == 0) {
    int first = RUNS;
    sum = 0;
#pragma unroll 8
    for (int other = 0; other < RUNS; other++) {
      const Sum total = of_runs[other];
      of_runs[other] = sum;
      sum = (marks[other] ? Sum(0) : sum) + total;
      if (marks[other]) first = min(first, other);
    }
    first_marked = first;
    if (!sums) carries[blockIdx.x] = sum;
    if (has_head) has_head[blockIdx.x] = first < RUNS;
  }
  if (!sums) return;
  __syncthreads();

  Sum earlier_tiles = run > first_marked ? Sum(0) : carries[blockIdx.x], earlier_runs = of_runs[run];
  sum = 0;
  for (int step = 0; step < RUN; step++) {
    if (mine >> step & 1) earlier_tiles = earlier_runs = sum = 0;
    const Sum before = sum;
    sum += items[run][step];
    items[run][step] = one_nan(earlier_tiles + (earlier_runs + (exclusive ? before : sum)));
  }
  __syncthreads();
  for (int at = run; at < count; at += RUNS) sums[start + at] = items[at / RUN][at % RUN];
}
