// Samples a B-spline from quads: a coefficient and the three to its right. The prefilter holds the weights' divisor.

// Adding this, rounded down, leaves floor(x) in the low bits: several times quicker than converting to an integer.
constexpr float FLOOR_BIAS = 12582912.0f;  // 1.5 * 2^23
constexpr unsigned FLOOR_BIAS_BITS = 0x4b400000u;

// The weights of the coefficients at t, t + 1, ... pixels from a sample. Those on its other side are at 1 - t, ...
template <int Degree>
__device__ __forceinline__ void side_weights(float t, float s, float (&weights)[Degree / 2 + 1]) {
  const float square = t * t;
  if constexpr (Degree == 3) {
    weights[0] = fmaf(square, fmaf(3.0f, t, -6.0f), 4.0f);
    weights[1] = s * s * s;
  } else {
    weights[0] = 66.0f + square * (square * (30.0f - 10.0f * t) - 60.0f);
    weights[1] = 26.0f + t * (t * (20.0f + t * (20.0f + t * (5.0f * t - 20.0f))) - 50.0f);
    weights[2] = (s * s) * (s * s) * s;
  }
}

template <int Degree>
__device__ __forceinline__ void spline_weights(float t, float (&weights)[Degree + 1]) {
  constexpr int HALF = Degree / 2 + 1;
  float before[HALF], after[HALF];
  side_weights<Degree>(t, 1.0f - t, before), side_weights<Degree>(1.0f - t, t, after);
#pragma unroll
  for (int k = 0; k < HALF; k++) weights[HALF - 1 - k] = before[k], weights[HALF + k] = after[k];
}

// `corner` is the first coefficient that a sample at (0, 0) reads.
template <int Degree>
__device__ __forceinline__ float sample(const float4* __restrict__ corner, int pitch, float x, float y) {
  const float column = __fadd_rd(x, FLOOR_BIAS), row = __fadd_rd(y, FLOOR_BIAS);
  float across[Degree + 1], down[Degree + 1];
  spline_weights<Degree>(x - (column - FLOOR_BIAS), across), spline_weights<Degree>(y - (row - FLOOR_BIAS), down);
  const int first = int(__float_as_uint(row) * pitch + __float_as_uint(column) - FLOOR_BIAS_BITS * (pitch + 1u));
  const float4* line = corner + first;
  float value = 0.0f;
#pragma unroll
  for (int k = 0; k <= Degree; k++, line += pitch) {
    const float4 quad = __ldg(line);
    float sum = quad.x * across[0] + quad.y * across[1] + quad.z * across[2] + quad.w * across[3];
    if constexpr (Degree == 5) {
      const float2 pair = __ldg(reinterpret_cast<const float2*>(line + 4));
      sum += pair.x * across[4] + pair.y * across[5];
    }
    value = k ? fmaf(down[k], sum, value) : down[k] * sum;
  }
  return value;
}
