// From pixels to the samples of a tile's blocks: colour conversion, downsampling and libjpeg's padding.
#include "runtime/bytes.cuh"
#include "runtime/warp.cuh"

// The layout of a window of the picture that begins on an MCU. Made in Python by strips.
struct Pixels {
  Offset pitch, step, channel_step;  // in bytes, of any sign
  int height, width;
  int weights[3][4];  // of the three channels in each component, and what is added; scaled by 65,536
};

// The luma has H × V blocks in an MCU. A block's place in its MCU is its slot.
template <int H, int V, int Components>
struct Mcu {
  static constexpr int ACROSS = H, DOWN = V, LUMAS = H * V, SLOTS = LUMAS + Components - 1, THREADS = SLOTS * WARP;
  static constexpr bool COLOUR = Components > 1;
};

// A warp's blocks, by row and word. A row holds 8 samples, and later 8 coefficients of 16 bits.
using Blocks = unsigned[8][4][WARP];

using Run = unsigned[6];  // eight pixels, channel by channel

// The last row and column repeat.
template <int V>
__device__ inline void load_pixels(const Pixels& pixels, const unsigned char* data, int y, int x, Run (&runs)[V]) {
  const unsigned char* rows[V];
#pragma unroll
  for (int row = 0; row < V; row++) rows[row] = data + min(y + row, pixels.height - 1) * pixels.pitch;
  const bool inside = x > 0 && x + 12 <= pixels.width;
  if (inside && pixels.step == 3 && pixels.channel_step == 1) {
#pragma unroll
    for (int row = 0; row < V; row++) load_run(rows[row] + 3 * x, runs[row]);
  } else if (inside && pixels.step == 1) {
#pragma unroll
    for (int row = 0; row < V; row++) {
      unsigned planes[3][2];
#pragma unroll
      for (int i = 0; i < 3; i++) load_run(rows[row] + i * pixels.channel_step + x, planes[i]);
#pragma unroll
      for (int half = 0; half < 2; half++) {
        const unsigned a = planes[0][half], b = planes[1][half], c = planes[2][half];
        runs[row][3 * half] = __byte_perm(__byte_perm(a, b, 0x1040), c, 0x3410);
        runs[row][3 * half + 1] = __byte_perm(__byte_perm(a, b, 0x6205), c, 0x3250);
        runs[row][3 * half + 2] = __byte_perm(__byte_perm(a, b, 0x0730), c, 0x7216);
      }
    }
  } else {
    // One pixel after another shifts in: unrolled, this rare way would set the kernel's count of registers.
#pragma unroll
    for (int i = 0; i < 6 * V; i++) runs[i / 6][i % 6] = 0;
#pragma unroll 2
    for (int i = 0; i < 8; i++) {
      const Offset column = min(x + i, pixels.width - 1) * pixels.step;
#pragma unroll
      for (int row = 0; row < V; row++) {
        const unsigned char* from = rows[row] + column;
        const unsigned pixel =
            __ldg(from) | __ldg(from + pixels.channel_step) << 8 | __ldg(from + 2 * pixels.channel_step) << 16;
#pragma unroll
        for (int at = 0; at < 6; at++)
          runs[row][at] = __funnelshift_r(runs[row][at], at < 5 ? runs[row][at + 1] : pixel, 24);
      }
    }
  }
}

// The sample is the result's third byte.
__device__ inline unsigned weigh(const Run& run, int pixel, const int (&weights)[4]) {
  return byte_of(run, 3 * pixel) * weights[0] + byte_of(run, 3 * pixel + 1) * weights[1] +
         byte_of(run, 3 * pixel + 2) * weights[2] + weights[3];
}

__device__ inline unsigned four_samples(const Run& run, int first, const int (&weights)[4]) {
  const unsigned low = __byte_perm(weigh(run, first, weights), weigh(run, first + 1, weights), 0x62);
  return __byte_perm(low, __byte_perm(weigh(run, first + 2, weights), weigh(run, first + 3, weights), 0x62), 0x5410);
}

// Writes 8 / H samples, which are this `part` of a row.
template <int H, int V>
__device__ inline void downsample(const Run (&runs)[V], const int (&weights)[4], int part, unsigned* row) {
  unsigned words[2] = {};
#pragma unroll
  for (int i = 0; i < 8 / H; i++) {
    unsigned sum = H == 2 ? V - 1 + i % 2 : H * V / 2;  // 4:2:2 and 4:2:0 round up and down by turns.
#pragma unroll
    for (int at = 0; at < H * V; at++) sum += weigh(runs[at / H], i * H + at % H, weights) >> 16;
    words[i / 4] += sum / (H * V) << 8 * (i % 4);
  }
  if constexpr (H == 1) row[0] = words[0], row[WARP] = words[1];
  if constexpr (H == 2) row[part * WARP] = words[0];
  if constexpr (H == 4) reinterpret_cast<unsigned short*>(row + part / 2 * WARP)[part % 2] = words[0];
}

// All threads fill the blocks of `count` MCUs from the window's `first`. Each takes 8 × V pixels at a time, beside
// those of the next lane.
template <class M>
__device__ inline void sample_tile(const Pixels& pixels, const unsigned char* data, int first, int count,
                                   Blocks (&blocks)[M::SLOTS]) {
  constexpr int H = M::ACROSS, V = M::DOWN, RUNS = H * WARP;
  const unsigned columns = (pixels.width + 8 * H - 1) / (8 * H);
#pragma unroll 1
  for (int item = threadIdx.x; item < 8 * RUNS; item += M::THREADS) {
    const int part = item % H, mcu = item % RUNS / H, chroma_row = item / RUNS;
    if (mcu >= count) continue;
    const int mcu_row = (first + mcu) / columns, mcu_column = first + mcu - mcu_row * columns;
    // Below the picture, chroma repeats its last downsampled row, and luma its last row.
    const int wanted = (8 * mcu_row + chroma_row) * V, y = min(wanted, (pixels.height - 1) / V * V);
    Run runs[V];
    load_pixels(pixels, data, y, 8 * (H * mcu_column + part), runs);
    uint2 lumas[V];
#pragma unroll
    for (int row = 0; row < V; row++)
      lumas[row] = {four_samples(runs[row], 0, pixels.weights[0]), four_samples(runs[row], 4, pixels.weights[0])};
#pragma unroll
    for (int row = 0; row < V; row++) {
      const int line = chroma_row * V + row;
      const uint2 luma = wanted > y ? lumas[V - 1] : lumas[row];
      unsigned* to = &blocks[line / 8 * H + part][line % 8][0][mcu];
      to[0] = luma.x, to[WARP] = luma.y;
    }
#pragma unroll
    for (int slot = M::LUMAS; slot < M::SLOTS; slot++)
      downsample<H, V>(runs, pixels.weights[slot - M::LUMAS + 1], part, &blocks[slot][chroma_row][0][mcu]);
  }
}
