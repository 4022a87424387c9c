// The loops over one subset's pixels, by one warp. A lane owns one column, so its x is constant, and the sums over
// powers of x wait until the reduction. Terms are 1, x, y, x², xy, y², ..., with x and y from -1 to 1.
//
// A vector over the warp's parameters is spread over 16 lanes, and repeated in the other 16: u's terms in lanes 0 to
// 5, and v's in lanes 8 to 13. The lanes between them carry plain sums.
#include "dic/_gpu/spline.cuh"
#include "runtime/view.cuh"
#include "runtime/warp.cuh"

constexpr int SLOTS = 16, V_SLOT = 8;
constexpr int FIRST_SUM = 6, SECOND_SUM = 7, THIRD_SUM = 14, FOURTH_SUM = 15;

struct Subset {
  const float4* centre;  // texels: grey, its gradient, and 1 if the pixel is live
  int pitch, radius;
  float per_pixel;  // 1 / radius
};

// A lane's pixels within a strip of up to 32 columns. In a narrow strip, lanes share each column by rows: so a
// radius of 16 costs little more than one of 15, and a radius of 7 a quarter.
struct Column {
  int x, first, stride, count;  // from the centre, in pixels; and how many rows

  __device__ Column(int left, int radius) {
    const int width = min(radius + 1 - left, WARP), lane = lane_index();
    if (2 * width > WARP) {
      x = left + min(lane, width - 1), first = -radius, stride = 1, count = lane < width ? 2 * radius + 1 : 0;
    } else {
      x = left + lane % width, first = lane / width - radius, stride = WARP / width;
      count = lane < stride * width ? (radius - first + stride) / stride : 0;
    }
  }
};

template <int Degree>
__device__ __forceinline__ void add_powers(float (&sums)[Degree + 1], float value, const float (&powers)[5]) {
  sums[0] += value;
#pragma unroll
  for (int k = 1; k <= Degree; k++) sums[k] = fmaf(value, powers[k], sums[k]);
}

// From a column's sums over powers of y in pixels, to its share of each term.
template <int Degree>
__device__ __forceinline__ void to_terms(const float (&sums)[Degree + 1], float x, float per_pixel, float* terms) {
  float scale = 1.0f;
#pragma unroll
  for (int y_power = 0; y_power <= Degree; y_power++, scale *= per_pixel) {
    float term = sums[y_power] * scale;
#pragma unroll
    for (int power = y_power; power <= Degree; power++, term *= x) terms[power * (power + 1) / 2 + y_power] = term;
  }
}

// What the reference subset alone decides. J is its derivative by the warp.
struct Texture {
  float products[3];          // term (lane % 16) of gx², gx gy and gy²: these 45 moments make up the Hessian
  float with_one, with_grey;  // the lane's slot of the sums of J, and of J times the grey less its mean
  float count, mean, energy;  // of the pixels that are not masked
  float live;                 // how many of them are not flat: clipped ones hold no noise
  float peaks;                // the sum of the gradient's fourth power
};

template <int Order>
__device__ __forceinline__ Texture measure(const Subset& subset) {
  const float pivot = subset.centre->x;  // near the mean, so that float32 keeps faint texture on a bright ground
  Texture texture = {};
  for (int left = -subset.radius; left <= subset.radius; left += WARP) {
    const Column column(left, subset.radius);
    float products[3][2 * Order + 1] = {}, with_one[2][Order + 1] = {}, with_grey[2][Order + 1] = {};
    float count = 0.0f, live = 0.0f, peaks = 0.0f, level = 0.0f, squares = 0.0f, y = column.first;
    int at = column.first * subset.pitch + column.x;
#pragma unroll 4
    for (int row = 0; row < column.count; row++, at += column.stride * subset.pitch, y += column.stride) {
      const float4 texel = __ldg(subset.centre + at);
      const bool used = !isnan(texel.x);  // A masked pixel's gradient is zero already.
      const float grey = used ? texel.x - pivot : 0.0f, gx = texel.y, gy = texel.z;
      const float powers[5] = {1.0f, y, y * y, y * y * y, (y * y) * (y * y)};
      add_powers<2 * Order>(products[0], gx * gx, powers);
      add_powers<2 * Order>(products[1], gx * gy, powers);
      add_powers<2 * Order>(products[2], gy * gy, powers);
      add_powers<Order>(with_one[0], gx, powers), add_powers<Order>(with_grey[0], gx * grey, powers);
      add_powers<Order>(with_one[1], gy, powers), add_powers<Order>(with_grey[1], gy * grey, powers);
      peaks = fmaf(gx * gx + gy * gy, gx * gx + gy * gy, peaks);
      count += used ? 1.0f : 0.0f, live += texel.w, level += grey, squares = fmaf(grey, grey, squares);
    }
    const float x = column.x * subset.per_pixel;
#pragma unroll
    for (int pair = 0; pair < 3; pair++) {
      float terms[SLOTS] = {};
      to_terms<2 * Order>(products[pair], x, subset.per_pixel, terms);
      texture.products[pair] += warp_sum_each(terms);
    }
    float ones[SLOTS] = {}, greys[SLOTS] = {};
#pragma unroll
    for (int axis = 0; axis < 2; axis++) {
      to_terms<Order>(with_one[axis], x, subset.per_pixel, ones + axis * V_SLOT);
      to_terms<Order>(with_grey[axis], x, subset.per_pixel, greys + axis * V_SLOT);
    }
    ones[FIRST_SUM] = count, ones[SECOND_SUM] = level, ones[THIRD_SUM] = squares, ones[FOURTH_SUM] = live;
    greys[FIRST_SUM] = peaks;
    texture.with_one += warp_sum_each(ones), texture.with_grey += warp_sum_each(greys);
  }
  texture.count = from_lane(texture.with_one, FIRST_SUM), texture.live = from_lane(texture.with_one, FOURTH_SUM);
  const float mean = from_lane(texture.with_one, SECOND_SUM) / texture.count;
  texture.energy = from_lane(texture.with_one, THIRD_SUM) - texture.count * mean * mean;
  texture.peaks = from_lane(texture.with_grey, FIRST_SUM);
  texture.with_grey -= mean * texture.with_one;
  texture.mean = pivot + mean;
  return texture;
}

// The deformed image, around the whole pixel nearest to a point's start.
struct Target {
  const float4* corner;
  int pitch;
  float left, right, top, bottom;  // its edges
};

struct Warp {
  float of[2][6];  // the terms of u and of v: each is in pixels at the subset's edge
};

// Sums the difference d = gain * deformed + bias - (grey - mean): J d in the lane's slot, then d, d² and d (grey - mean).
// Only a Careful pass looks for masked pixels and for the image's edge; it raises `beyond` to its lane's overshoot.
template <int Order, int Degree, bool Careful>
__device__ __forceinline__ float compare(const Subset& subset, float mean, const Target& target, const Warp& warp,
                                         float gain, float bias, float& beyond) {
  const float per_pixel = subset.per_pixel;
  const float(&u)[6] = warp.of[0], (&v)[6] = warp.of[1];
  float result = 0.0f;
  for (int left = -subset.radius; left <= subset.radius; left += WARP) {
    const Column column(left, subset.radius);
    const float s = column.x * per_pixel;
    const float x0 = column.x + u[0] + s * (u[1] + s * u[3]), x1 = (u[2] + s * u[4]) * per_pixel;
    const float y0 = v[0] + s * (v[1] + s * v[3]), y1 = 1.0f + (v[2] + s * v[4]) * per_pixel;
    const float x2 = u[5] * per_pixel * per_pixel, y2 = v[5] * per_pixel * per_pixel;
    float descent[2][Order + 1] = {}, level = 0.0f, squares = 0.0f, cross = 0.0f, y = column.first;
    int at = column.first * subset.pitch + column.x;
#pragma unroll(Careful ? 1 : UNROLL)
    for (int row = 0; row < column.count; row++, at += column.stride * subset.pitch, y += column.stride) {
      const float4 texel = __ldg(subset.centre + at);
      float at_x = fmaf(y, Order == 2 ? fmaf(y, x2, x1) : x1, x0), at_y = fmaf(y, Order == 2 ? fmaf(y, y2, y1) : y1, y0);
      if constexpr (Careful) {
        if (isnan(texel.x)) continue;
        beyond = fmaxf(beyond, fmaxf(target.left - at_x, at_x - target.right));
        beyond = fmaxf(beyond, fmaxf(target.top - at_y, at_y - target.bottom));
        at_x = fminf(fmaxf(at_x, target.left - 1.0f), target.right + 1.0f);
        at_y = fminf(fmaxf(at_y, target.top - 1.0f), target.bottom + 1.0f);
      }
      const float grey = texel.x - mean;
      const float difference = fmaf(gain, sample<Degree>(target.corner, target.pitch, at_x, at_y), bias - grey);
      const float powers[5] = {1.0f, y, y * y};
      add_powers<Order>(descent[0], texel.y * difference, powers);
      add_powers<Order>(descent[1], texel.z * difference, powers);
      level += difference, squares = fmaf(difference, difference, squares), cross = fmaf(difference, grey, cross);
    }
    float terms[SLOTS] = {};
    to_terms<Order>(descent[0], s, per_pixel, terms), to_terms<Order>(descent[1], s, per_pixel, terms + V_SLOT);
    terms[FIRST_SUM] = level, terms[SECOND_SUM] = squares, terms[THIRD_SUM] = cross;
    result += warp_sum_each(terms);
  }
  return result;
}
