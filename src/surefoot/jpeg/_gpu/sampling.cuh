// From pixels to the samples of a tile's blocks: colour conversion, downsampling and libjpeg's padding.
#include "runtime/bytes.cuh"
#include "runtime/warp.cuh"

// A window of the picture that begins on an MCU. Made in Python by launches.
struct Pixels {
  const unsigned char* data;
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

// Eight pixels of V rows. The last row and column repeat.
template <int V>
__device__ inline void load_pixels(const Pixels& pixels, int y, int x, int (&values)[V][8][3]) {
  const unsigned char* rows[V];
#pragma unroll
  for (int row = 0; row < V; row++) rows[row] = pixels.data + min(y + row, pixels.height - 1) * pixels.pitch;
  const bool inside = x > 0 && x + 12 <= pixels.width;
  if (inside && pixels.step == 3 && pixels.channel_step == 1) {
#pragma unroll
    for (int row = 0; row < V; row++) {
      unsigned words[6];
      load_run(rows[row] + 3 * x, words);
#pragma unroll
      for (int i = 0; i < 24; i++) values[row][i / 3][i % 3] = byte_of(words, i);
    }
  } else if (inside && pixels.step == 1) {
#pragma unroll
    for (int run = 0; run < 3 * V; run++) {
      unsigned words[2];
      load_run(rows[run / 3] + run % 3 * pixels.channel_step + x, words);
#pragma unroll
      for (int i = 0; i < 8; i++) values[run / 3][i][run % 3] = byte_of(words, i);
    }
  } else {
#pragma unroll
    for (int i = 0; i < 8; i++) {
      const Offset column = min(x + i, pixels.width - 1) * pixels.step;
#pragma unroll
      for (int run = 0; run < 3 * V; run++)
        values[run / 3][i][run % 3] = __ldg(rows[run / 3] + column + run % 3 * pixels.channel_step);
    }
  }
}

// The sample is the result's third byte.
__device__ inline unsigned weigh(const int (&pixel)[3], const int (&weights)[4]) {
  return pixel[0] * weights[0] + pixel[1] * weights[1] + pixel[2] * weights[2] + weights[3];
}

__device__ inline unsigned four_samples(const int (*pixel)[3], const int (&weights)[4]) {
  const unsigned first = __byte_perm(weigh(pixel[0], weights), weigh(pixel[1], weights), 0x62);
  return __byte_perm(first, __byte_perm(weigh(pixel[2], weights), weigh(pixel[3], weights), 0x62), 0x5410);
}

// Writes 8 / H samples.
template <int H, int V>
__device__ inline void downsample(const int (&values)[V][8][3], const int (&weights)[4], unsigned char* to) {
  unsigned words[2] = {};
#pragma unroll
  for (int i = 0; i < 8 / H; i++) {
    unsigned sum = H == 2 ? V - 1 + i % 2 : H * V / 2;  // 4:2:2 and 4:2:0 round up and down by turns.
#pragma unroll
    for (int at = 0; at < H * V; at++) sum += weigh(values[at / H][i * H + at % H], weights) >> 16;
    words[i / 4] += sum / (H * V) << 8 * (i % 4);
  }
  if constexpr (H == 1) *reinterpret_cast<uint2*>(to) = make_uint2(words[0], words[1]);
  if constexpr (H == 2) *reinterpret_cast<unsigned*>(to) = words[0];
  if constexpr (H == 4) *reinterpret_cast<unsigned short*>(to) = words[0];
}

// All threads fill the blocks of `count` MCUs from the window's `first`. Each takes 8 × V pixels at a time, beside
// those of the next lane.
template <class M>
__device__ inline void sample_tile(const Pixels& pixels, int first, int count, uint2 (&samples)[M::SLOTS][8][WARP]) {
  constexpr int H = M::ACROSS, V = M::DOWN, RUNS = H * WARP;
  const unsigned columns = (pixels.width + 8 * H - 1) / (8 * H);
#pragma unroll 1
  for (int item = threadIdx.x; item < 8 * RUNS; item += M::THREADS) {
    const int part = item % H, mcu = item % RUNS / H, chroma_row = item / RUNS;
    if (mcu >= count) continue;
    const int mcu_row = (first + mcu) / columns, mcu_column = first + mcu - mcu_row * columns;
    // Below the picture, chroma repeats its last downsampled row, and luma its last row.
    const int wanted = (8 * mcu_row + chroma_row) * V, y = min(wanted, (pixels.height - 1) / V * V);
    int values[V][8][3];
    load_pixels(pixels, y, 8 * (H * mcu_column + part), values);
    uint2 lumas[V];
#pragma unroll
    for (int row = 0; row < V; row++)
      lumas[row] = make_uint2(four_samples(values[row], pixels.weights[0]),
                              four_samples(values[row] + 4, pixels.weights[0]));
#pragma unroll
    for (int row = 0; row < V; row++) {
      const int line = chroma_row * V + row;
      samples[line / 8 * H + part][line % 8][mcu] = wanted > y ? lumas[V - 1] : lumas[row];
    }
#pragma unroll
    for (int slot = M::LUMAS; slot < M::SLOTS; slot++) {
      unsigned char* row = reinterpret_cast<unsigned char*>(&samples[slot][chroma_row][mcu]);
      downsample<H, V>(values, pixels.weights[slot - M::LUMAS + 1], row + part * (8 / H));
    }
  }
}
