#include "jpeg/_gpu/dct.cuh"
#include "jpeg/_gpu/reader.cuh"

// Rows of one component's blocks, and where their entries are.
struct Band {
  int first_row, rows, columns;
  int across, down;         // the component's blocks in an MCU of its scan
  int mcu_columns, slots;   // of that scan
  int first_entry;          // the number of `entries[0]`, less the component's first slot
};

struct Steps {
  unsigned short zigzag[64];
};

template <int K>
__device__ inline void dequantise(const short (&coefficients)[64][THREADS], const Steps& steps, int (&x)[64]) {
  if constexpr (K < 64) {
    constexpr int POSITION = natural_position(K);
    x[POSITION] = coefficients[K][threadIdx.x] * steps.zigzag[K];
    dequantise<K + 1>(coefficients, steps, x);
  }
}

__device__ inline bool all_within(const int (&x)[64], int most) {
  int largest = 0;
#pragma unroll
  for (int i = 0; i < 64; i++) largest = max(largest, abs(x[i]));
  return largest <= most;
}

template <class Sample>
struct __align__(8) Row {
  Sample samples[8];
};

// One thread a block: from its entry to its samples, with the coefficients in shared memory and the transform in
// registers. No encoder makes values so large that libjpeg-turbo's 16-bit vector code and its C code part ways. They
// are reported, so that the library itself decodes such a file.
template <class Sample>
__global__ void __launch_bounds__(THREADS)
    decode_blocks(Window window, const Lookup* ac, const Word* entries, Band band, Steps steps,
                  Row<Sample>* plane,  // [8 * rows, columns]
                  unsigned* irregular) {
  constexpr bool WIDE = sizeof(Sample) > 1;
  constexpr int EXTRA_BITS = WIDE ? 1 : 2, CENTRE = WIDE ? 2048 : 128;
  __shared__ Lookup lookup;
  __shared__ short coefficients[64][THREADS];
  copy_together<THREADS>(&lookup, ac, 1);
  for (int i = threadIdx.x; i < 32 * THREADS; i += THREADS) reinterpret_cast<unsigned*>(coefficients)[i] = 0;
  __syncthreads();
  const unsigned at = unsigned(thread_index());
  const int row = at / band.columns, column = at - row * band.columns, y = band.first_row + row;
  if (row >= band.rows) return;

  const int mcu = y / band.down * band.mcu_columns + column / band.across;
  const Word entry = entries[mcu * band.slots + y % band.down * band.across + column % band.across - band.first_entry];
  coefficients[0][threadIdx.x] = short(entry);
  Reader reader(window, unsigned(Offset(entry >> 16) - 8 * window.origin));
  for (int k = 1; k < 64; k++) {
    reader.fill();
    const unsigned found = look_up(lookup, reader.next_16());
    const int length = found >> 8, run = found >> 4 & 15, size = found & 15;
    if (!size && run < 15) break;
    k += run;
    if (size) coefficients[k & 63][threadIdx.x] = reader.value(length, size);
    reader.skip(length + size);
  }

  int x[64];
  dequantise<0>(coefficients, steps, x);
  bool regular = all_within(x, WIDE ? 32767 : 16383);
#pragma unroll
  for (int i = 0; i < 8; i++) inverse_dct<8, CONSTANT_BITS - EXTRA_BITS>(x + i);
  regular &= all_within(x, WIDE ? 49152 : 16383);
#pragma unroll
  for (int i = 0; i < 8; i++) inverse_dct<1, CONSTANT_BITS + EXTRA_BITS + 3>(x + 8 * i);
  if (!regular || !all_within(x, 4 * CENTRE - 1)) *irregular = 1;
#pragma unroll
  for (int line = 0; line < 8; line++) {
    Row<Sample> samples;
#pragma unroll
    for (int i = 0; i < 8; i++) samples.samples[i] = min(max(x[8 * line + i] + CENTRE, 0), 2 * CENTRE - 1);
    plane[Offset(8 * row + line) * band.columns + column] = samples;
  }
}
