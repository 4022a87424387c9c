// A block takes 32 features, one to each lane of all its warps, which share the windows out. rules.py has the method.
#include "haar/features/_gpu/features.cuh"
#include "runtime/warp.cuh"

constexpr int WARPS = THREADS / WARP, RUN = 16;  // A lane's bins of so many windows are one load.

struct Samples {
  Tables tables;
  const Grid* grids;
  const float4* scales;
  int features, positives, count;

  __device__ int feature(int group) const { return min(group * WARP + lane_index(), features - 1); }
  __device__ Offset place(int group, int run) const {
    return (Offset(group) * (count / RUN) + run) * WARP + lane_index();
  }
};

class Binning {
  const Samples& samples;
  Feature feature;
  float centre, spread;

  __device__ void scaled(int bunch, float (&values)[BUNCH]) const {
    int sums[BUNCH];
    feature.evaluate(samples.tables.bunch(bunch), sums);
    const float4 four = __ldg(samples.scales + bunch);
    const float scales[] = {four.x, four.y, four.z, four.w};
#pragma unroll
    for (int i = 0; i < BUNCH; i++) values[i] = __fmul_rn(float(sums[i]), scales[i]);
  }

  __device__ unsigned bins_of(int bunch) const {
    float values[BUNCH];
    scaled(bunch, values);
    unsigned bins = 0;
#pragma unroll
    for (int i = 0; i < BUNCH; i++) {
      const float away = __fsub_rn(values[i], centre), share = __fdiv_rn(away, __fadd_rn(fabsf(away), spread));
      bins |= unsigned(__fadd_rn(__fmul_rn(share, (BINS - 1) / 2.f), BINS / 2)) << 8 * i;
    }
    return bins;
  }

 public:
  // The whole block comes here. `sample` is shared memory, and free again afterwards.
  __device__ Binning(const Samples& samples, int group, float (*sample)[WARP])
      : samples(samples), feature(samples.grids[samples.feature(group)], samples.tables, true) {
    for (int first = threadIdx.x / WARP * BUNCH; first < 2 * SAMPLE; first += WARPS * BUNCH) {
      float values[BUNCH];
      scaled((first < SAMPLE ? first : first - SAMPLE + samples.positives) / BUNCH, values);
#pragma unroll
      for (int i = 0; i < BUNCH; i++) sample[first + i][lane_index()] = values[i];
    }
    __syncthreads();
    centre = spread = 0;
    for (int i = 0; i < 2 * SAMPLE; i++) centre = __fadd_rn(centre, sample[i][lane_index()]);
    centre = __fmul_rn(centre, 0.5f / SAMPLE);
    for (int i = 0; i < 2 * SAMPLE; i++) spread = __fadd_rn(spread, fabsf(__fsub_rn(sample[i][lane_index()], centre)));
    spread = __fadd_rn(__fmul_rn(spread, 0.5f / SAMPLE), LEAST_SPREAD);
    __syncthreads();
  }

  __device__ uint4 operator()(int run) const {
    return {bins_of(4 * run), bins_of(4 * run + 1), bins_of(4 * run + 2), bins_of(4 * run + 3)};
  }
};

struct Loading {
  const uint4* bins;  // the lane's first

  __device__ uint4 operator()(int run) const { return __ldcs(bins + Offset(run) * WARP); }
};

__global__ void __launch_bounds__(THREADS) fill_bins(Samples samples, int first_group, uint4* bins) {
  __shared__ float sample[2 * SAMPLE][WARP];
  const int group = first_group + blockIdx.x;
  const Binning binning(samples, group, sample);
  for (int run = threadIdx.x / WARP; run < samples.count / RUN; run += WARPS)
    bins[samples.place(group, run)] = binning(run);
}

// Each lane has its own bank, so the atomics never conflict. The next run is on its way while one is added.
template <class Source>
__device__ inline void add_windows(const Source& source, int first, int stop, const int4* weights,
                                   int (*histogram)[WARP]) {
  int run = first / RUN + threadIdx.x / WARP;
  uint4 next = {};
  if (run < stop / RUN) next = source(run);
  for (; run < stop / RUN; run += WARPS) {
    const unsigned words[] = {next.x, next.y, next.z, next.w};
    if (run + WARPS < stop / RUN) next = source(run + WARPS);
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const int4 four = __ldg(weights + 4 * run + i);
      const int each[] = {four.x, four.y, four.z, four.w};
#pragma unroll
      for (int k = 0; k < 4; k++) atomicAdd(&histogram[__byte_perm(words[i], 0, 0x4440 + k)][lane_index()], each[k]);
    }
  }
  __syncthreads();
}

__device__ inline float side_gain(int positive, int weight) {
  const float lead = float(positive - (weight - positive));
  return __fdiv_rn(__fmul_rn(lead, lead), float(max(weight, 1)));
}

// Two histograms would not fit 48 KiB, so that of the positives waits in registers while the negatives are added to it.
template <class Source>
__device__ inline float best_gain(const Source& source, const Samples& samples, const int4* weights,
                                  int (*histogram)[WARP]) {
  constexpr int OWN = BINS / WARPS;
  __shared__ int2 totals[WARPS][WARP];
  const int lane = lane_index(), warp = threadIdx.x / WARP;
  int (*own)[WARP] = histogram + warp * OWN;
#pragma unroll
  for (int i = 0; i < OWN; i++) own[i][lane] = 0;
  __syncthreads();
  add_windows(source, 0, samples.positives, weights, histogram);
  int positives[OWN];
#pragma unroll
  for (int i = 0; i < OWN; i++) positives[i] = own[i][lane];
  __syncthreads();
  add_windows(source, samples.positives, samples.count, weights, histogram);

  int2 mine = {}, left = {}, all = {};  // positive weight, and all weight
#pragma unroll
  for (int i = 0; i < OWN; i++) mine.x += positives[i], mine.y += own[i][lane];
  totals[warp][lane] = mine;
  __syncthreads();
  for (int other = 0; other < WARPS; other++) {
    if (other == warp) left = all;
    all.x += totals[other][lane].x, all.y += totals[other][lane].y;
  }
  float best = 0;
#pragma unroll
  for (int i = 0; i < OWN; i++) {
    left.x += positives[i], left.y += own[i][lane];
    best = fmaxf(best, __fadd_rn(side_gain(left.x, left.y), side_gain(all.x - left.x, all.y - left.y)));
  }
  return best;
}

template <bool Stored>
__global__ void __launch_bounds__(THREADS, Stored ? (__CUDA_ARCH__ == 750 ? 2 : 3) : 1)  // Turing holds 1,024 threads.
    search(Samples samples, int first_group,
           const uint4* bins,  // [groups, count / RUN, 32] if Stored
           int4* weights) {    // [count / 4], and then the best key
  __shared__ int histogram[BINS][WARP];
  const int group = first_group + blockIdx.x;
  float gain;
  if constexpr (Stored) {
    gain = best_gain(Loading{bins + samples.place(group, 0)}, samples, weights, histogram);
  } else {
    __shared__ float sample[2 * SAMPLE][WARP];
    gain = best_gain(Binning(samples, group, sample), samples, weights, histogram);
  }
  const unsigned long long key = (unsigned long long)__float_as_uint(gain) << 32 | ~unsigned(samples.feature(group));
  unsigned long long* best = reinterpret_cast<unsigned long long*>(weights + samples.count / 4);
  const float highest = warp_max(gain);
  if (lane_index() == __ffs(__ballot_sync(ALL_LANES, gain == highest)) - 1) atomicMax(best, key);
}
