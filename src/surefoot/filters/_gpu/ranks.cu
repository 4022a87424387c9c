// Extremes and medians over any window. Each reads keys that already have their border, from the first window's corner
// on.
#include "filters/_gpu/items.cuh"
#include "filters/_gpu/keys.cuh"

template <class Key>
__global__ void greatest_under(Stack source, Stack target,
                               const Offset* offsets,  // [count] the footprint, in elements from its corner
                               int count, unsigned long long flip) {
  Item item;
  if (!item.find(target)) return;
  const Key* corners[LINES];
  Key best[LINES] = {};
#pragma unroll
  for (int line = 0; line < LINES; line++) corners[line] = item.in<Key>(source, line);
#pragma unroll 4
  for (int tap = 0; tap < count; tap++) {
#pragma unroll
    for (int line = 0; line < LINES; line++) {
      const Key key = corners[line][offsets[tap]];
      best[line] = key > best[line] ? key : best[line];
    }
  }
#pragma unroll
  for (int line = 0; line < LINES; line++) {
    if (line < item.rows) *item.in<Key>(target, line) = from_key(best[line], Key(flip));
  }
}

struct Window {
  int depth, rows, columns, channels;
};

// Visits `rows` rows of a window, in every plane of it.
template <class Key, class Visit>
__device__ inline void visit(const Key* corner, const Stack& source, const Window& window, int rows, Visit see) {
  for (int z = 0; z < window.depth; z++) {
    for (int y = 0; y < rows; y++) {
      const Key* row = corner + (z * source.strides[1] + y * source.strides[2]) / Offset(sizeof(Key));
#pragma unroll 4
      for (int x = 0; x < window.columns; x++) see(row[x * window.channels]);
    }
  }
}

// A thread narrows the range that holds its median, by counting the keys below the middle. Each count also snaps the
// range to the nearest keys, so it takes about log2(area) rounds, and never more than a key has bits.
template <class Key>
__global__ void select_median(Stack source, Stack target, Window window, unsigned long long flip) {
  Item item;
  if (!item.find(target, 1)) return;
  const Key* corner = item.in<Key>(source, 0);
  const int rank = window.depth * window.rows * window.columns / 2;
  Key low = NAN_KEY<Key>, high = 0;
  visit(corner, source, window, window.rows,
        [&](Key key) { low = key < low ? key : low, high = key > high ? key : high; });
  if (sizeof(Key) >= 4 && high == NAN_KEY<Key>) low = high;
  while (low < high) {
    const Key middle = low + (high - low) / 2;
    Key below = low, above = high;
    int count = 0;
    visit(corner, source, window, window.rows, [&](Key key) {
      if (key <= middle) count++, below = key > below ? key : below;
      else above = key < above ? key : above;
    });
    if (count > rank) high = below;
    else low = above;
  }
  *item.in<Key>(target, 0) = from_key(low, Key(flip));
}

// Huang's median of bytes. A thread marches `lines` rows down one column, with the window's histogram in shared memory;
// each step changes two rows of it, and moves the median a little.
__global__ void __launch_bounds__(HISTOGRAM_THREADS)
    histogram_median(Stack source, Stack target, Window window, int lines) {
  __shared__ unsigned short histograms[256][HISTOGRAM_THREADS];
  Item item;
  if (!item.find(target, lines)) return;
  const int own = threadIdx.x % 32 * (HISTOGRAM_THREADS / 32) + threadIdx.x / 32;  // A lane keeps to one bank.
  for (int bin = 0; bin < 256; bin++) histograms[bin][own] = 0;

  const int rank = window.depth * window.rows * window.columns / 2;
  int median = 0, below = 0;
  const auto count = [&](const unsigned char* corner, int rows, int change) {
    visit(corner, source, window, rows, [&](int key) {
      histograms[key][own] += change;
      below += key < median ? change : 0;
    });
  };
  count(item.in<unsigned char>(source, 0), window.rows - 1, 1);
  for (int line = 0; line < item.rows; line++) {
    const unsigned char* corner = item.in<unsigned char>(source, line);
    count(corner + (window.rows - 1) * source.strides[2], 1, 1);
    while (below > rank) below -= histograms[--median][own];
    while (below + histograms[median][own] <= rank) below += histograms[median++][own];
    *item.in<unsigned char>(target, line) = median;
    count(corner, 1, -1);
  }
}
