// Collectives over a whole warp. Their order of operations is fixed, so float results repeat to the bit.

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffu;

__device__ inline int lane_index() { return threadIdx.x % WARP; }

template <class T>
__device__ inline T from_lane(T value, int lane) { return __shfl_sync(ALL_LANES, value, lane); }

template <class T>
__device__ inline T warp_sum(T value) {
#pragma unroll
  for (int bit = WARP / 2; bit; bit /= 2) value += __shfl_xor_sync(ALL_LANES, value, bit);
  return value;
}

struct Adding {
  template <class T>
  __device__ static T join(T earlier, T later) { return earlier + later; }
};

// Joins the values of the lanes up to this one.
template <class Rule = Adding, class T>
__device__ inline T warp_scan(T value) {
#pragma unroll
  for (int distance = 1; distance < WARP; distance *= 2) {
    const T below = __shfl_up_sync(ALL_LANES, value, distance);
    if (lane_index() >= distance) value = Rule::join(below, value);
  }
  return value;
}

__device__ inline float warp_max(float value) {
#pragma unroll
  for (int bit = WARP / 2; bit; bit /= 2) value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, bit));
  return value;
}

// Each exchange halves the values that a lane still carries.
template <int Count>
__device__ inline float fold_values(const float (&values)[Count]) {
  if constexpr (Count == 1) {
    return values[0];
  } else {
    constexpr int HALF = Count / 2;
    const bool upper = lane_index() & HALF;
    float kept[HALF];
#pragma unroll
    for (int i = 0; i < HALF; i++) {
      const float mine = upper ? values[i + HALF] : values[i], theirs = upper ? values[i] : values[i + HALF];
      kept[i] = mine + __shfl_xor_sync(ALL_LANES, theirs, HALF);
    }
    return fold_values(kept);
  }
}

// Sums Count values at once (a power of two up to 32), and returns the sum of values[lane % Count].
// This takes about Count shuffles, where separate sums take 5 * Count.
template <int Count>
__device__ inline float warp_sum_each(const float (&values)[Count]) {
  float sum = fold_values(values);
#pragma unroll
  for (int bit = Count; bit < WARP; bit *= 2) sum += __shfl_xor_sync(ALL_LANES, sum, bit);
  return sum;
}
