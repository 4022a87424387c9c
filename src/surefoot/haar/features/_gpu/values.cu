#include "haar/_gpu/variance.cuh"
#include "haar/features/_gpu/features.cuh"

// A thread takes a window. The last window also fills what is left of its bunch.
__global__ void tabulate(const unsigned char* windows,  // [count, rows - 1, columns - 1]
                         Offset count, Offset first, Tables tables,
                         float* scales,  // [all windows] or null
                         double flat) {
  if (thread_index() / BUNCH * BUNCH >= count) return;
  const Offset number = first + thread_index();
  const int width = tables.columns - 1, height = tables.rows - 1;
  const unsigned char* pixel = windows + min(thread_index(), count - 1) * width * height;
  int* row = reinterpret_cast<int*>(tables.bunch(number / BUNCH)) + number % BUNCH;
  for (int x = 0; x <= width; x++) row[BUNCH * x] = 0;
  unsigned sum = 0, squares = 0;
  for (int y = 1; y <= height; y++) {
    const int* __restrict__ above = row;
    int* __restrict__ below = row += BUNCH * tables.columns;
    int total = below[0] = 0;
#pragma unroll 4
    for (int x = 1; x <= width; x++) {
      const unsigned value = *pixel++, inner = x > 1 && x < width && y > 1 && y < height ? value : 0;
      total += value, sum += inner, squares += inner * inner;
      below[BUNCH * x] = above[BUNCH * x] + total;
    }
  }
  if (scales) scales[number] = scale_of(sum, squares, width, height, flat);
}

// A thread takes one feature through a few bunches of windows, so that a warp's stores are contiguous.
__global__ void evaluate(Tables tables, const Grid* grids, int balanced,
                         unsigned long long address,  // of int [count, pitch]
                         Offset pitch, Offset count, Offset features) {
  const unsigned across = unsigned((features + blockDim.x - 1) / blockDim.x);
  const Offset number = Offset(blockIdx.x % across) * blockDim.x + threadIdx.x;
  const Offset first = Offset(blockIdx.x / across) * BUNCHES_PER_THREAD;
  if (number >= features) return;
  const Feature feature(grids[number], tables, balanced);
  for (Offset bunch = first; bunch < first + BUNCHES_PER_THREAD && bunch * BUNCH < count; bunch++) {
    int values[BUNCH];
    feature.evaluate(tables.bunch(bunch), values);
#pragma unroll
    for (int i = 0; i < BUNCH; i++)
      if (bunch * BUNCH + i < count) reinterpret_cast<int*>(address)[(bunch * BUNCH + i) * pitch + number] = values[i];
  }
}
