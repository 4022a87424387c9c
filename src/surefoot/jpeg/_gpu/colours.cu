#include "runtime/view.cuh"
#include "runtime/warp.cuh"

// One component's samples, from some row on.
struct Plane {
  const void* data;  // where row 0 would be
  int pitch, rows, columns;
  int across, down;  // pixels to a sample
  int is_smooth;     // libjpeg's "fancy" upsampling, else repetition
};

struct Planes {
  Plane each[4];
};

// Rows of the picture as it is stored.
struct Target {
  char* data;
  Offset pitch, step;  // in bytes, of any sign: these turn the picture upright
  int first_row, rows, columns, channels, is_bytes;
  int colors;  // what the planes hold
};

// Four neighbours in a row, from a multiple of 4. Smoothing weighs the nearer sample 3 to 1, and rounds by turns.
template <class Sample>
__device__ inline void upsample(const Plane& plane, int y, int x, int (&values)[4]) {
  const Sample* samples = static_cast<const Sample*>(plane.data);
  const int row = plane.down == 1 ? y : plane.down == 2 ? y / 2 : y / plane.down, last = plane.columns - 1;
  const Sample* near = samples + Offset(row) * plane.pitch;
  if (!plane.is_smooth) {
#pragma unroll
    for (int i = 0; i < 4; i++) values[i] = near[min(plane.across == 1 ? x + i : (x + i) / plane.across, last)];
    return;
  }
  const bool both_rows = plane.down == 2;
  const int far_row = both_rows ? min(max(row + 2 * (y & 1) - 1, 0), plane.rows - 1) : row;
  const Sample* far = samples + Offset(far_row) * plane.pitch;
  int sums[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const int column = min(plane.across == 1 ? x + i : max(x / 2 + i - 1, 0), last);
    sums[i] = 3 * near[column] + far[column];
  }
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const int bias = both_rows ? 8 - i % 2 : 4 + 4 * (i % 2);
    values[i] = plane.across == 1 ? (sums[i] + 1 + (y & 1)) >> 2
                                  : (3 * sums[1 + i / 2] + sums[i / 2 + i % 2 * 2] + bias) >> 4;
  }
}

// Leaves the result in the first `target.channels` values.
template <int White>
__device__ inline void convert(const Target& target, int (&v)[4]) {
  if (target.colors == COLORS_GREY) v[1] = v[2] = v[0];
  if (target.colors == COLORS_YCBCR || target.colors == COLORS_YCCK) {
    const int luma = v[0], cb = v[1] - (White + 1) / 2, cr = v[2] - (White + 1) / 2;
    v[0] = (91881 * cr + 32768) >> 16;
    v[1] = (32768 - 22554 * cb - 46802 * cr) >> 16;
    v[2] = (116130 * cb + 32768) >> 16;
#pragma unroll
    for (int i = 0; i < 3; i++) v[i] = min(max(luma + v[i], 0), White);
  }
  if (target.colors == COLORS_CMYK || target.colors == COLORS_YCCK) {
#pragma unroll
    for (int i = 0; i < 3; i++)
      v[i] = ((target.colors == COLORS_YCCK ? White - v[i] : v[i]) * v[3] + White / 2) / White;
  }
  if (target.channels == 1) v[0] = (19595 * v[0] + 38470 * v[1] + 7471 * v[2] + 32768) >> 16;
  if (White > 255 && target.is_bytes) {
#pragma unroll
    for (int i = 0; i < 3; i++) v[i] = (v[i] * 255 + White / 2) / White;
  }
}

// Planes to pixels, four in a row to a thread. Lanes lie along whichever axis the result is contiguous in.
template <class Sample>
__global__ void to_pixels(Planes planes, int count, Target target) {
  const unsigned fours = (target.columns + 3) / 4, at = unsigned(thread_index());
  const bool turned = abs(target.pitch) < abs(target.step);
  const unsigned line = turned ? target.rows : fours, outer = at / line, inner = at - outer * line;
  const int y = turned ? inner : outer, x = 4 * (turned ? outer : inner);
  if (y >= target.rows || x >= target.columns) return;
  int samples[4][4] = {};
#pragma unroll
  for (int i = 0; i < 4; i++)
    if (i < count) upsample<Sample>(planes.each[i], target.first_row + y, x, samples[i]);

  char* to = target.data + y * target.pitch + x * target.step;
#pragma unroll
  for (int i = 0; i < 4; i++, to += target.step) {
    int v[4] = {samples[0][i], samples[1][i], samples[2][i], samples[3][i]};
    convert<sizeof(Sample) == 1 ? 255 : 4095>(target, v);
#pragma unroll
    for (int channel = 0; channel < 3; channel++) {
      if (x + i >= target.columns || channel >= target.channels) break;
      if (sizeof(Sample) == 1 || target.is_bytes) to[channel] = char(v[channel]);
      else reinterpret_cast<Sample*>(to)[channel] = v[channel];
    }
  }
}
