// Moves tiles between images of any alignment and shared memory, 16 bytes at a time. All that the fast kernels know of
// borders, pitches and odd addresses is here. No byte outside a view's own rows is touched.
#include "runtime/view.cuh"
#include "runtime/warp.cuh"
#include "filters/_gpu/borders.cuh"
#include "filters/_gpu/packed.cuh"

constexpr int CHUNK = 16;  // bytes in the widest load

// Blocks that a multiprocessor is to hold at once: as tuned on Hopper, and elsewhere within what Turing allows.
#if __CUDA_ARCH__ == 900
template <int Tuned> constexpr int RESIDENT = Tuned;
#else
template <int Tuned> constexpr int RESIDENT = Tuned > 16 ? 16 : Tuned * THREADS > 1024 ? 1024 / THREADS : Tuned;
#endif

// A source and a target, each a stack of planes. Made in Python by tiles.Job.launch.
struct Frame {
  Offset source_strides[3], target_strides[3];  // in bytes: batch, z, y
  unsigned fill;                                // a constant border's pixel, repeated
  int border, channels, depth;
  int rows, columns;              // of the source, in pixels
  int target_rows, target_width;  // the width in elements
  int top, left;                  // of the first target pixel's window, in the source; left in elements
  int tile_rows, tile_width, tiles_across, tiles_in_plane;
  unsigned inverse_across;  // (2³² − 1) / tiles_across: a division is a tenth of a small window's work
};

struct Tile {
  const char* source;  // its plane
  char* target;        // its first element
  int y, x;            // in the target; x in elements
  int rows, width;     // as much as the target holds
};

template <class Out>
__device__ inline Tile find_tile(const char* source, char* target, const Frame& frame, unsigned index) {
  if (index >= unsigned(frame.tiles_in_plane)) {
    const unsigned plane = index / frame.tiles_in_plane, batch = plane / frame.depth, z = plane % frame.depth;
    index %= frame.tiles_in_plane;
    source += batch * frame.source_strides[0] + z * frame.source_strides[1];
    target += batch * frame.target_strides[0] + z * frame.target_strides[1];
  }
  int down = __umulhi(index, frame.inverse_across), across = index - down * frame.tiles_across;
  if (across >= frame.tiles_across) down++, across -= frame.tiles_across;
  const int y = down * frame.tile_rows, x = across * frame.tile_width;
  target += y * frame.target_strides[2] + x * Offset(sizeof(Out));
  const int rows = min(frame.tile_rows, frame.target_rows - y), width = min(frame.tile_width, frame.target_width - x);
  return {source, target, y, x, rows, width};
}

// 16 bytes from any address, as the aligned words that hold them. L1 merges a warp's words into whole lines, and this
// beats two wide loads and a choice among their words. Loading and shifting are apart, so that many loads can be under
// way.
template <class T>  // to which the address is aligned
struct Straddle {
  static constexpr int SLACK = sizeof(T) < 4 ? 4 / sizeof(T) - 1 : 0;  // elements that it may touch on either side
  unsigned words[5], skip;                                             // in bytes

  __device__ static Straddle at(const char* address) {
    const unsigned skip = SLACK ? unsigned(reinterpret_cast<unsigned long long>(address)) % 4 : 0;
    const unsigned* first = reinterpret_cast<const unsigned*>(address - skip);
    return {{first[0], first[1], first[2], first[3], skip ? first[4] : 0}, skip};
  }

  __device__ unsigned word(int at) const {
    return SLACK ? __funnelshift_r(words[at], words[at + 1], 8 * skip) : words[at];
  }
  __device__ uint4 chunk() const { return make_uint4(word(0), word(1), word(2), word(3)); }
};

// A stretch of a row, cut into `count` groups of `Each` elements from `left` on. Groups `first` to `stop` lie far
// enough inside for straddles. The other elements, of the `width` that are needed, make up the edge.
template <class T, int Each>
struct Stretch {
  int first, stop, before, edge;

  __device__ Stretch(const Frame& frame, int left, int count, int width) {
    first = min((max(Straddle<T>::SLACK - left, 0) + Each - 1) / Each, count);
    stop = max(min(max(frame.columns * frame.channels - Straddle<T>::SLACK - left, 0) / Each, count), first);
    before = min(first * Each, width);
    edge = before + max(width - stop * Each, 0);
  }

  __device__ bool is_inside(int group) const { return group >= first && group < stop; }
  __device__ int edge_element(int index) const { return index < before ? index : index - before + stop * Each; }
};

template <int Bytes> struct Unsigned { using Type = unsigned; };
template <> struct Unsigned<1> { using Type = unsigned char; };
template <> struct Unsigned<2> { using Type = unsigned short; };

// Fills `rows` rows of `Chunks` chunks with the source from (top, left) on. Only the first `width` elements of a row
// are sure to be set. Chunks go `Batch` at a time, and the edge element by element.
template <class T, int MostRows, int Chunks, int Batch>
__device__ inline void load_tile(uint4* tile, const char* plane, const Frame& frame, int top, int left, int rows,
                                 int width) {
  static_assert(MostRows <= THREADS);
  __shared__ Offset row_starts[MostRows];  // A row of a constant border is read from row 0, and then replaced.
  if (threadIdx.x < rows) {
    row_starts[threadIdx.x] = max(fold(top + int(threadIdx.x), frame.rows, frame.border), 0) * frame.source_strides[2];
  }
  __syncthreads();

  constexpr int EACH = CHUNK / sizeof(T), DOWN = THREADS / Chunks;
  const Stretch<T, EACH> stretch(frame, left, Chunks, width);
  const int chunk = threadIdx.x % Chunks;
  if (threadIdx.x < DOWN * Chunks && stretch.is_inside(chunk)) {
    const char* column = plane + (left + chunk * EACH) * Offset(sizeof(T));
    int start = threadIdx.x / Chunks;
    do {
      Straddle<T> loads[Batch];
#pragma unroll
      for (int i = 0; i < Batch; i++) loads[i] = Straddle<T>::at(column + row_starts[min(start + i * DOWN, rows - 1)]);
#pragma unroll
      for (int i = 0; i < Batch; i++) {
        if (start + i * DOWN < rows) tile[(start + i * DOWN) * Chunks + chunk] = loads[i].chunk();
      }
    } while (Batch * DOWN < MostRows && (start += Batch * DOWN) < rows);
  }

  using Bits = typename Unsigned<sizeof(T)>::Type;
  constexpr int EDGE_DOWN = THREADS / WARP, EDGE_BATCH = 6;
#pragma unroll 1
  for (int index = lane_index(); index < stretch.edge; index += WARP) {
    const int element = stretch.edge_element(index);
    const int x = fold_element(left + element, frame.columns, frame.channels, frame.border);
    const char* column = plane + max(x, 0) * Offset(sizeof(T));
#pragma unroll 1
    for (int start = threadIdx.x / WARP; start < rows; start += EDGE_BATCH * EDGE_DOWN) {
      Bits values[EDGE_BATCH];
#pragma unroll
      for (int i = 0; i < EDGE_BATCH; i++) {
        values[i] = *reinterpret_cast<const Bits*>(column + row_starts[min(start + i * EDGE_DOWN, rows - 1)]);
      }
#pragma unroll
      for (int i = 0; i < EDGE_BATCH; i++) {
        const int row = start + i * EDGE_DOWN;
        if (row < rows) reinterpret_cast<Bits*>(tile + row * Chunks)[element] = x == OUTSIDE ? frame.fill : values[i];
      }
    }
  }

  if (frame.border == CONSTANT && (top < 0 || top + rows > frame.rows)) {
    __syncthreads();
#pragma unroll 1
    for (int index = threadIdx.x; index < rows * Chunks; index += THREADS) {
      const bool outside = unsigned(top + index / Chunks) >= unsigned(frame.rows);
      if (outside) tile[index] = make_uint4(frame.fill, frame.fill, frame.fill, frame.fill);
    }
  }
}

// A warp copies a row of up to `Most` bytes from shared memory, where it is aligned, to any address.
template <int Most>
__device__ inline void store_row(char* to, const uint4* row, int bytes) {
  const int lane = lane_index();
  const unsigned address = unsigned(reinterpret_cast<unsigned long long>(to));
  if ((address | bytes) % CHUNK == 0) {
#pragma unroll
    for (int first = 0; first < Most / CHUNK; first += WARP) {
      if ((first + lane) * CHUNK < bytes) reinterpret_cast<uint4*>(to)[first + lane] = row[first + lane];
    }
    return;
  }
  const char* from = reinterpret_cast<const char*>(row);
  const int head = min(int(-address % CHUNK), bytes), tail = bytes - (bytes - head) % CHUNK;
#pragma unroll 1
  for (int at = head + lane * CHUNK; at < tail; at += WARP * CHUNK) {
    *reinterpret_cast<uint4*>(to + at) = Straddle<char>::at(from + at).chunk();
  }
  const int at = lane < CHUNK ? lane : tail + lane - CHUNK;
  if (at < (lane < CHUNK ? head : bytes)) to[at] = from[at];
}

// The block copies a tile's results, whose row `y` is at `row_of(y)` in shared memory.
template <class Out, int Rows, int Most, class Locate>
__device__ inline void store_tile(const Tile& tile, Offset pitch, Locate row_of) {
  constexpr int WARPS = THREADS / WARP;
  const int bytes = tile.width * sizeof(Out), warp = threadIdx.x / WARP;
  char* to = tile.target + warp * pitch;
  if ((reinterpret_cast<unsigned long long>(tile.target) | pitch | bytes) % CHUNK || tile.rows < Rows) {
#pragma unroll 1
    for (int y = warp; y < tile.rows; y += WARPS, to += WARPS * pitch) store_row<Most>(to, row_of(y), bytes);
    return;
  }
#pragma unroll
  for (int first = 0; first < Most / CHUNK; first += WARP) {
    const int chunk = first + lane_index();
    if (chunk * CHUNK >= bytes) return;
#pragma unroll
    for (int y = 0; y < Rows; y += WARPS) reinterpret_cast<uint4*>(to + y * pitch)[chunk] = row_of(warp + y)[chunk];
  }
}
