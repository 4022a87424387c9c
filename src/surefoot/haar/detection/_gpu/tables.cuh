// The integral tables of a tile, which a whole block builds. They wrap around, which differences undo.
#include "runtime/view.cuh"

// programs.Layout, and the rows of windows in a tile.
struct Layout {
  int step, half, tilted, pitch, rows;

  __device__ int place(int x, int y) const { return y * pitch + (x & (step - 1)) * half + (x >> (step - 1)); }
};

constexpr int AHEAD = 8;  // loads whose latencies overlap

// A thread walks down each column.
template <bool Squared>
__device__ inline void sum_columns(View<const unsigned char> pixels, const Layout& layout, unsigned* table) {
  for (int x = threadIdx.x; x <= pixels.columns; x += THREADS) {
    unsigned* column = table + layout.place(x, 0);
    unsigned sum = column[0] = 0;
    for (int y = 0; y < pixels.rows; y += AHEAD) {
      unsigned values[AHEAD];
#pragma unroll
      for (int i = 0; i < AHEAD; i++) values[i] = x && y + i < pixels.rows ? __ldg(&pixels.at(y + i, x - 1)) : 0;
#pragma unroll
      for (int i = 0; i < AHEAD; i++) {
        sum += Squared ? values[i] * values[i] : values[i];
        if (y + i < pixels.rows) column[(y + i + 1) * layout.pitch] = sum;
      }
    }
  }
  __syncthreads();
}

// A tilted sum covers the triangle above a point: the columns' sums along the two diagonals that rise from it. A thread
// walks down a diagonal, and where that leaves the tile, down the one that enters at the other side.
__device__ inline void sum_diagonals(int rows, int columns, const Layout& layout, unsigned* table) {
  for (int start = threadIdx.x; start <= columns; start += THREADS) {
    unsigned sum = 0;
    for (int y = 0, x = start; y <= rows; y++, x = x == columns ? 0 : x + 1) {
      sum = x ? sum + table[layout.place(x, y)] : 0;
      table[layout.place(x, y) + layout.tilted] = sum;
    }
  }
  __syncthreads();
  for (int start = threadIdx.x; start <= columns; start += THREADS) {
    unsigned sum = 0;
    for (int y = 1, x = start; y <= rows; y++, x = x ? x - 1 : columns) {
      sum = x < columns ? sum + table[layout.place(x + 1, y - 1)] : 0;
      table[layout.place(x, y) + layout.tilted] += sum;
    }
  }
  __syncthreads();
}

// A thread walks along each row of the columns' sums.
__device__ inline void sum_rows(int rows, int columns, const Layout& layout, unsigned* table) {
  for (int y = threadIdx.x + 1; y <= rows; y += THREADS) {
    unsigned sum = 0;
    for (int x = 0; x <= columns; x += AHEAD) {
      unsigned* row = table + layout.place(x, y);
      unsigned values[AHEAD];
#pragma unroll
      for (int i = 0; i < AHEAD; i++) values[i] = x + i <= columns ? row[layout.place(i, 0)] : 0;
#pragma unroll
      for (int i = 0; i < AHEAD; i++)
        if (x + i <= columns) row[layout.place(i, 0)] = sum += values[i];
    }
  }
  __syncthreads();
}
