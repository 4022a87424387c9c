// Inverse-compositional Gauss-Newton. `_cpu/refinement.py` takes the same steps.
#include "dic/_gpu/starts.cuh"
#include "dic/_gpu/subset.cuh"

struct Limits {
  int radius, reach, max_iterations;
  float tolerance, min_zncc, max_uncertainty, trusted_drift;
  int alone;
};

struct Match {
  float values[8];  // u, ux, uy, v, vx, vy, zncc, uncertainty
  int iterations;
};

__device__ constexpr int degree_of(int term) { return (term > 0) + (term > 2); }
__device__ constexpr int y_power_of(int term) { return term - degree_of(term) * (degree_of(term) + 1) / 2; }

template <int Order>
struct Inverse {
  static constexpr int TERMS = 3 * Order;
  float row[2 * TERMS];  // of the inverse Hessian, for the lane's slot

  __device__ static constexpr int slot_of(int parameter) { return parameter / TERMS * V_SLOT + parameter % TERMS; }

  // Each lane collects its row from the moments, and the warp inverts in registers. False if that is singular.
  __device__ __forceinline__ bool build(const Texture& texture) {
    const int slot = lane_index() % SLOTS, axis = slot / V_SLOT, term = min(slot % V_SLOT, TERMS - 1);
    const float one = texture.with_one / texture.count, grey = texture.with_grey / texture.energy;
    float smallest = 0.0f;
#pragma unroll
    for (int k = 0; k < 2 * TERMS; k++) {
      // Both halves of the warp hold every moment, so each can offer those that the rows of one axis need.
      const float offered = lane_index() < SLOTS ? texture.products[k / TERMS] : texture.products[k / TERMS + 1];
      const int degree = degree_of(term) + degree_of(k % TERMS);
      const int source = axis * SLOTS + degree * (degree + 1) / 2 + y_power_of(term) + y_power_of(k % TERMS);
      const float moment = from_lane(offered, source);
      if (slot == slot_of(k)) smallest = MIN_PIVOT * moment;
      // What a change of brightness or of contrast would explain as well is taken out of J.
      row[k] = moment - one * from_lane(texture.with_one, slot_of(k)) - grey * from_lane(texture.with_grey, slot_of(k));
    }
    bool regular = true;
#pragma unroll
    for (int k = 0; k < 2 * TERMS; k++) {  // Gauss-Jordan in place: a positive definite matrix needs no exchanges.
      const bool mine = slot == slot_of(k);
      regular &= !mine || row[k] > smallest;
      const float reciprocal = __fdividef(1.0f, from_lane(row[k], slot_of(k)));
      const float factor = mine ? reciprocal : -row[k] * reciprocal;
#pragma unroll
      for (int j = 0; j < 2 * TERMS; j++)
        if (j != k) row[j] = fmaf(factor, from_lane(row[j], slot_of(k)), mine ? 0.0f : row[j]);
      row[k] = factor;
    }
    return __all_sync(ALL_LANES, regular);
  }

  // Solves for the step, composes the warp with its inverse, and returns its squared length.
  __device__ __forceinline__ float take_step(float descent, float per_pixel, Warp& warp) const {
    float change = 0.0f, length = 0.0f, step[2][6] = {};
#pragma unroll
    for (int k = 0; k < 2 * TERMS; k++) change = fmaf(row[k], from_lane(descent, slot_of(k)), change);
#pragma unroll
    for (int k = 0; k < 2 * TERMS; k++) {
      const float value = step[k / TERMS][k % TERMS] = from_lane(change, slot_of(k));
      length = fmaf(value, value, length);
    }
    // W(x - step(x)) is W(x) - W'(x) step(x), cut to the warp's order. What this drops vanishes with the step.
#pragma unroll
    for (int axis = 0; axis < 2; axis++) {
      float(&w)[6] = warp.of[axis];
      const float slopes[2][3] = {{w[1] * per_pixel + (1 - axis), 2.0f * w[3] * per_pixel, w[4] * per_pixel},
                                  {w[2] * per_pixel + axis, w[4] * per_pixel, 2.0f * w[5] * per_pixel}};
#pragma unroll
      for (int along = 0; along < 2; along++) {
        const float flat = slopes[along][0], by_x = slopes[along][1], by_y = slopes[along][2], (&d)[6] = step[along];
#pragma unroll
        for (int term = 0; term < TERMS; term++) w[term] -= flat * d[term];
        if constexpr (Order == 2) {
          w[1] -= by_x * d[0], w[2] -= by_y * d[0];
          w[3] -= by_x * d[1], w[4] -= by_x * d[2] + by_y * d[1], w[5] -= by_y * d[2];
        }
      }
    }
    return length;
  }
};

// A bound on how far the subset's pixels lie from its centre, along one axis.
__device__ __forceinline__ float half_extent(const Warp& warp, int axis, float radius) {
  float extent = 0.0f;
#pragma unroll
  for (int term = 1; term < 6; term++) extent += fabsf(warp.of[axis][term] + (term == axis + 1 ? radius : 0.0f));
  return extent;
}

// The gradient's energy along its weakest (x) and its strongest (y) direction.
__device__ __forceinline__ float2 principal_gradients(const Texture& texture) {
  const float xx = from_lane(texture.products[0], 0), xy = from_lane(texture.products[1], 0);
  const float yy = from_lane(texture.products[2], 0), spread = hypotf(0.5f * (xx - yy), xy);
  return make_float2(0.5f * (xx + yy) - spread, 0.5f * (xx + yy) + spread);
}

template <int Order, int Degree>
__device__ __forceinline__ int iterate(const Subset& subset, const Texture& texture, const Inverse<Order>& inverse,
                                       View<const float4> quads, const Origins& origins, const Start& start,
                                       const Limits& limits, Match& match) {
  // The warp is kept relative to a whole pixel, so its precision does not depend on how far the point moved.
  const float radius = limits.radius, shift_x = rintf(start.u), shift_y = rintf(start.v);
  const float x = start.x + shift_x - origins.deformed_x, y = start.y + shift_y - origins.deformed_y;
  const int columns = quads.columns - 2 * SPLINE_PAD, rows = quads.rows - 2 * SPLINE_PAD;
  if (isnan(x + y)) return NOT_CONVERGED;
  if (!(x >= 0.0f && x < columns && y >= 0.0f && y < rows)) return OUT_OF_IMAGE;
  const Target target = {&quads.at(int(y) + SPLINE_PAD - Degree / 2, int(x) + SPLINE_PAD - Degree / 2),
                         int(quads.pitch), -x, columns - 1 - x, -y, rows - 1 - y};
  const Warp guess = {{{start.u - shift_x, start.ux * radius, start.uy * radius},
                       {start.v - shift_y, start.vx * radius, start.vy * radius}}};
  Warp warp = guess;
  const float(&u)[6] = warp.of[0], (&v)[6] = warp.of[1];
  const float count = texture.count, energy = texture.energy;
  const bool whole = count == (2.0f * radius + 1.0f) * (2.0f * radius + 1.0f);

  // Summing the difference of the two subsets, at matched brightness and contrast, keeps float32 exact enough.
  float gain = 1.0f, bias = subset.centre->x - texture.mean - sample<Degree>(target.corner, target.pitch, 0.0f, 0.0f);
  float residual = 0.0f, beyond, &zncc = match.values[6];
  if (isnan(bias)) bias = 0.0f;
  bool converged = false;
  do {
    const float half_x = half_extent(warp, 0, radius), half_y = half_extent(warp, 1, radius);
    const float area = (radius + u[1]) * (radius + v[2]) - u[2] * v[1];
    const bool near = fabsf(u[0]) + half_x <= limits.reach && fabsf(v[0]) + half_y <= limits.reach;
    if (!(near && area > MIN_AREA_RATIO * radius * radius)) return NOT_CONVERGED;
    float sums;
    beyond = 0.0f;
    if (whole && u[0] - half_x >= target.left && u[0] + half_x <= target.right && v[0] - half_y >= target.top &&
        v[0] + half_y <= target.bottom) {
      sums = compare<Order, Degree, false>(subset, texture.mean, target, warp, gain, bias, beyond);
    } else {
      sums = compare<Order, Degree, true>(subset, texture.mean, target, warp, gain, bias, beyond);
      beyond = warp_max(beyond);
    }
    const float mean = __fdividef(from_lane(sums, FIRST_SUM), count), cross = from_lane(sums, THIRD_SUM);
    const float variation = from_lane(sums, SECOND_SUM) - count * mean * mean;
    if (beyond > EDGE_LIMIT || isnan(mean)) return OUT_OF_IMAGE;
    // The contrast is 1 / sqrt(1 + excess). Its distance from 1 is taken without cancellation.
    const float excess = __fdividef(variation + 2.0f * cross, energy), contrast = rsqrtf(1.0f + excess);
    const float surplus = __fdividef(-excess * contrast * contrast, 1.0f + contrast);
    match.iterations++;
    if (!(contrast < GAIN_STEP && contrast > 0.0f)) {  // The difference is all reference, so these sums say nothing else.
      gain *= GAIN_STEP, bias = (bias - mean) * GAIN_STEP;
      if (gain > MAX_GAIN || contrast == 0.0f) return POOR_MATCH;
      continue;
    }
    residual = fmaxf(contrast * contrast * variation + surplus * (2.0f * contrast * cross + surplus * energy), 0.0f);
    zncc = 1.0f - __fdividef(residual, 2.0f * energy);
    gain *= contrast, bias = (bias - mean) * contrast;
    const float descent = contrast * (sums - mean * texture.with_one) + surplus * texture.with_grey;
    converged = inverse.take_step(descent, subset.per_pixel, warp) < limits.tolerance * limits.tolerance;
  } while (!converged && match.iterations < limits.max_iterations &&
           !(match.iterations >= PATIENCE && zncc < HOPELESS * limits.min_zncc));

  float drift = 0.0f;
#pragma unroll
  for (int k = 0; k < 6; k++) {
    const float moved = warp.of[k / 3][k % 3] - guess.of[k / 3][k % 3];
    drift = fmaf(moved, moved, drift);
  }
  const float2 gradients = principal_gradients(texture);
  const float weakest = gradients.x, strongest = gradients.y;
  const float samples = texture.live * sqrtf(weakest / energy * (strongest / energy)) / 3.14159265f;
  const float evidence = -(samples + FEW) * logf(fmaxf(residual / (2.0f * energy) * (1.0f + zncc), 1e-12f));
  const float spread = fmaxf(from_lane(inverse.row[0], 0), from_lane(inverse.row[3 * Order], V_SLOT));
  const float variance = residual / fmaxf(texture.live - 6 * Order - 2, 1.0f) * spread;
  const float uncertainty = sqrtf(variance) / (1.0f - fminf(NOISE_IN_GRADIENT * residual / weakest, MOST_NOISE));
  if (beyond > EDGE_TOLERANCE) return OUT_OF_IMAGE;
  if (!(zncc >= limits.min_zncc)) return POOR_MATCH;
  if (!converged) return NOT_CONVERGED;
  if (weakest < fminf(STRIPED * strongest, STRIPE_NOISE * residual)) return NO_TEXTURE;
  if (evidence < MIN_EVIDENCE && !(drift < limits.trusted_drift * limits.trusted_drift)) return POOR_MATCH;
  if (!(uncertainty <= limits.max_uncertainty)) return NO_TEXTURE;

#pragma unroll
  for (int k = 0; k < 6; k++)
    match.values[k] = k % 3 ? warp.of[k / 3][k % 3] * subset.per_pixel : warp.of[k / 3][0] + (k ? shift_y : shift_x);
  match.values[7] = uncertainty;
  return OK;
}

template <int Order, int Degree>
__device__ __forceinline__ int refine_point(View<const float4> texels, View<const float4> quads, const Origins& origins,
                                            const Start& start, Limits limits, Match& match) {
  const int radius = limits.radius, x = int(start.x) - origins.reference_x, y = int(start.y) - origins.reference_y;
  if (texels.holds(y, x) && isnan(texels.at(y, x).x)) return MASKED;
  if (!texels.holds(y - radius, x - radius) || !texels.holds(y + radius, x + radius)) return OUT_OF_IMAGE;
  const Subset subset = {&texels.at(y, x), int(texels.pitch), radius, 1.0f / radius};
  const Texture texture = measure<Order>(subset);
  if (texture.count < MIN_COVER * (2 * radius + 1) * (2 * radius + 1)) return MASKED;

  const float2 gradients = principal_gradients(texture);
  const float both = texture.products[0] + texture.products[2], shrink = radius / (radius + 1.0f);
  const float remoteness = (from_lane(both, 3) + from_lane(both, 5)) * shrink * shrink;
  const float steepness = gradients.x + gradients.y;
  if (!(gradients.x > ONE_DIRECTION * gradients.y && remoteness < MAX_REMOTENESS * steepness)) return NO_TEXTURE;
  if (!(steepness * steepness > MIN_SUPPORT * texture.peaks)) return NO_TEXTURE;
  Inverse<Order> inverse;
  if (!inverse.build(texture)) return NO_TEXTURE;
  const bool faint = texture.energy < FAINT * FAINT * texture.count;
  const bool white = gradients.x > WHITE * texture.energy;
  if (limits.alone && faint && white) return NO_TEXTURE;
  if (faint) limits.min_zncc = fmaxf(limits.min_zncc, FAINT_ZNCC);
  const int status = iterate<Order, Degree>(subset, texture, inverse, quads, origins, start, limits, match);
  return status != OK && (faint || white) ? NO_TEXTURE : status;
}

// Refines one point per warp, from its Hessian to its status, with no shared memory and no barrier: a point that
// needs more iterations holds up no other. Neighbouring warps read nearly the same pixels, which so stay in cache.
template <int Order, int Degree>
__global__ void __launch_bounds__(BLOCK, RESIDENT_BLOCKS)
    refine(View<const float4> texels,  // [rows, columns] of the reference window
           View<const float4> quads,   // of the deformed window, with SPLINE_PAD all round
           Origins origins,
           const Start* starts,  // [count]
           int count, Limits limits,
           float* values,           // [8, count]
           unsigned char* codes) {  // [2, count] status and iterations
  const Offset point = thread_index() / WARP;
  if (point >= count) return;
  Match match = {};
#pragma unroll
  for (int k = 0; k < 8; k++) match.values[k] = not_a_number();
  const int status = refine_point<Order, Degree>(texels, quads, origins, starts[point], limits, match);
  if (lane_index()) return;
#pragma unroll
  for (int k = 0; k < 8; k++) values[Offset(k) * count + point] = match.values[k];
  codes[point] = status, codes[count + point] = match.iterations;
}
