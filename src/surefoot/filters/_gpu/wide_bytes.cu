#include "filters/_gpu/tiles.cuh"

constexpr int RUN = SEPARABLE_RUN, QUAD = 4, QUADS = SEPARABLE_ROWS / QUAD;

// Made in Python by wide.byte_mean. Weights are bytes.
struct WideTaps {
  unsigned down[DOWN_WORDS][QUAD];  // for each four rows, and a result in each of the first four
  unsigned across[ACROSS_WORDS];  // for each two pixels: the low half for a result at the first, the high at the second
  int down_words, across_words, rows, halo;  // the window's height, and its width less a pixel, in elements
  int shift;                                 // all weights sum to 2 to this power
};

// Four rows of four bytes, as four columns.
__device__ inline void read_columns(unsigned (&columns)[QUAD], const unsigned* rows) {
  constexpr int PITCH = SEPARABLE_SPAN / 4;
  const unsigned a = rows[0], b = rows[PITCH], c = rows[2 * PITCH], d = rows[3 * PITCH];
#pragma unroll
  for (int half = 0; half < 2; half++) {
    const unsigned upper = __byte_perm(a, b, 0x5140 + half * 0x2222), lower = __byte_perm(c, d, 0x5140 + half * 0x2222);
    columns[2 * half] = __byte_perm(upper, lower, 0x5410), columns[2 * half + 1] = __byte_perm(upper, lower, 0x7632);
  }
}

// Two columns of four 16-bit sums, as four rows.
__device__ inline void read_rows(unsigned (&rows)[QUAD], const uint2* first, int step) {
  const uint2 a = first[0], b = first[step];
  rows[0] = __byte_perm(a.x, b.x, 0x5410), rows[1] = __byte_perm(a.x, b.x, 0x7632);
  rows[2] = __byte_perm(a.y, b.y, 0x5410), rows[3] = __byte_perm(a.y, b.y, 0x7632);
}

// OpenCV's 8-bit Gaussian of up to 31 taps. Threads own what they do in `separable`, but in integers an instruction
// takes four taps on the way down and two on the way across.
__global__ void __launch_bounds__(THREADS, 4) wide_bytes(const char* source, char* target, Frame frame, WideTaps taps) {
  constexpr int CHUNKS = SEPARABLE_SPAN / CHUNK, ROWS = SEPARABLE_ROWS + QUAD * (DOWN_WORDS - 1);
  constexpr int TURNED_PITCH = SEPARABLE_SPAN + 1, OUT_PITCH = CHUNKS + 1;  // odd, to spread a warp over the banks
  __shared__ uint4 staged[ROWS * CHUNKS];                                   // later the results
  __shared__ uint2 turned[QUADS * TURNED_PITCH + QUAD];

  const Tile tile = find_tile<unsigned char>(source, target, frame, blockIdx.x);
  const int span = tile.width + taps.halo;
  load_tile<unsigned char, ROWS, CHUNKS, ROWS * CHUNKS / THREADS>(
      staged, tile.source, frame, frame.top + tile.y, frame.left + tile.x, tile.rows + taps.rows - 1, span);
  __syncthreads();

  const int x = threadIdx.x % (SEPARABLE_SPAN / QUAD) * QUAD, y = threadIdx.x / (SEPARABLE_SPAN / QUAD) * RUN;
  if (x < span && y < tile.rows) {
    const unsigned* own = reinterpret_cast<const unsigned*>(staged + y * CHUNKS) + x / 4;
    unsigned sums[RUN][QUAD] = {}, ring[2][QUAD];
    read_columns(ring[0], own);
#pragma unroll
    for (int word = 0; word < DOWN_WORDS; word++) {
      if (word >= taps.down_words) break;
      read_columns(ring[(word + 1) % 2], own + (word + 1) * SEPARABLE_SPAN);
#pragma unroll
      for (int row = 0; row < RUN; row++) {
#pragma unroll
        for (int i = 0; i < QUAD; i++) {
          sums[row][i] = dot_bytes(ring[(word + row / QUAD) % 2][i], taps.down[word][row % QUAD], sums[row][i]);
        }
      }
    }
#pragma unroll
    for (int row = 0; row < RUN; row += QUAD) {
#pragma unroll
      for (int i = 0; i < QUAD; i++) {
        turned[(y + row) / QUAD * TURNED_PITCH + x + i] =
            make_uint2(__byte_perm(sums[row][i], sums[row + 1][i], 0x5410),
                       __byte_perm(sums[row + 2][i], sums[row + 3][i], 0x5410));
      }
    }
  }
  __syncthreads();

  const int quad = threadIdx.x % QUADS, slot = threadIdx.x / QUADS, step = frame.channels;
  const int first = slot / step * RUN * step + slot % step;
  if (first < tile.width) {
    constexpr int PAIRS = RUN / 2;
    const uint2* own = turned + quad * TURNED_PITCH + first;
    unsigned totals[RUN][QUAD], ring[PAIRS][QUAD];
#pragma unroll
    for (int pair = 0; pair < PAIRS - 1; pair++) read_rows(ring[pair], own + 2 * pair * step, step);
#pragma unroll
    for (int word = 0; word < ACROSS_WORDS; word++) {
      if (word && word >= taps.across_words) break;
      read_rows(ring[(word + PAIRS - 1) % PAIRS], own + 2 * (word + PAIRS - 1) * step, step);
#pragma unroll
      for (int i = 0; i < RUN; i++) {
#pragma unroll
        for (int row = 0; row < QUAD; row++) {
          const unsigned values = ring[(word + i / 2) % PAIRS][row],
                         so_far = word ? totals[i][row] : 1u << (taps.shift - 1);
          totals[i][row] = i % 2 ? dot_halves<2>(values, taps.across[word], so_far)
                                 : dot_halves<0>(values, taps.across[word], so_far);
        }
      }
    }
#pragma unroll
    for (int i = 0; i < RUN; i++) {
      unsigned char* result = reinterpret_cast<unsigned char*>(staged + quad * OUT_PITCH) + first + i * step;
#pragma unroll
      for (int row = 0; row < QUAD; row++) result[row * QUADS * OUT_PITCH * CHUNK] = totals[i][row] >> taps.shift;
    }
  }
  __syncthreads();
  const auto row_of = [&](int row) { return staged + (row % QUAD * QUADS + row / QUAD) * OUT_PITCH; };
  store_tile<unsigned char, SEPARABLE_ROWS, SEPARABLE_SPAN>(tile, frame.target_strides[2], row_of);
}
