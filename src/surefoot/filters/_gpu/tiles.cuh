// Moves tiles between images of any alignment and shared memory, 16 bytes at a time. All that the fast kernels know of
// borders, pitches and odd addresses is here. No byte outside a view's own rows is touched.
#include "runtime/view.cuh"
#include "runtime/warp.cuh"
#include "filters/_gpu/borders.cuh"

constexpr int CHUNK = 16;  // bytes in the widest load

// A source and a target, each a stack of planes. Made in Python by tiles.frame.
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

// 16 bytes from any address, as the two aligned chunks that hold them. Loading and shifting are apart, so that many
// loads can be under way at once.
struct Straddle {
  uint4 low, high;
  unsigned skip;  // bytes

  __device__ static Straddle at(const char* address) {
    const unsigned skip = unsigned(reinterpret_cast<unsigned long long>(address)) % CHUNK;
    const uint4* first = reinterpret_cast<const uint4*>(address - skip);
    return {first[0], first[skip != 0], skip};
  }

  template <class T>  // to which the address is aligned
  __device__ uint4 chunk() const {
    unsigned words[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (int i = 0; i < 6; i++) words[i] = skip & 8 ? words[i + 2] : words[i];
#pragma unroll
    for (int i = 0; i < 5; i++) words[i] = skip & 4 ? words[i + 1] : words[i];
    if constexpr (sizeof(T) < 4) {
#pragma unroll
      for (int i = 0; i < 4; i++) words[i] = __funnelshift_r(words[i], words[i + 1], 8 * skip);
    }
    return make_uint4(words[0], words[1], words[2], words[3]);
  }
};

template <int Bytes> struct Unsigned { using Type = unsigned; };
template <> struct Unsigned<1> { using Type = unsigned char; };
template <> struct Unsigned<2> { using Type = unsigned short; };

// Fills `rows` rows of `Chunks` chunks with the source from (top, left) on. Only the first `width` elements of a row
// are sure to be set. Chunks whose straddle lies wholly in the row go by wide loads, `Batch` at a time; the elements
// near its ends and beyond go one by one.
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
  const int first = min((max(EACH - 1 - left, 0) + EACH - 1) / EACH, Chunks);
  const int stop = max(min(max(frame.columns * frame.channels - left - EACH, 0) / EACH, Chunks), first);
  const int chunk = threadIdx.x % Chunks;
  if (threadIdx.x < DOWN * Chunks && chunk >= first && chunk < stop) {
    const char* column = plane + (left + chunk * EACH) * Offset(sizeof(T));
    int start = threadIdx.x / Chunks;
    do {
      Straddle loads[Batch];
#pragma unroll
      for (int i = 0; i < Batch; i++) loads[i] = Straddle::at(column + row_starts[min(start + i * DOWN, rows - 1)]);
#pragma unroll
      for (int i = 0; i < Batch; i++) {
        if (start + i * DOWN < rows) tile[(start + i * DOWN) * Chunks + chunk] = loads[i].template chunk<T>();
      }
    } while (Batch * DOWN < MostRows && (start += Batch * DOWN) < rows);
  }

  using Bits = typename Unsigned<sizeof(T)>::Type;
  constexpr int ACROSS = 64, EDGE_DOWN = THREADS / ACROSS, EDGE_BATCH = 10;
  const int before = min(first * EACH, width), count = before + max(width - stop * EACH, 0);
  for (int index = threadIdx.x % ACROSS; index < count; index += ACROSS) {
    const int element = index < before ? index : index - before + stop * EACH;
    const int x = fold_element(left + element, frame.columns, frame.channels, frame.border);
    const char* column = plane + max(x, 0) * Offset(sizeof(T));
    for (int start = threadIdx.x / ACROSS; start < rows; start += EDGE_BATCH * EDGE_DOWN) {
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
    *reinterpret_cast<uint4*>(to + at) = Straddle::at(from + at).chunk<char>();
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

// Some consecutive elements, as the words that hold them.
template <class T, int Count>
struct Packed {
  static constexpr int EACH = 4 / sizeof(T), WORDS = (Count + EACH - 1) / EACH;
  unsigned words[WORDS];

  // From shared memory that is aligned to `Align` bytes, and may be read up to the next multiple of that.
  template <int Align>
  __device__ static Packed from(const void* address) {
    constexpr int STEP = Align / 4;
    unsigned all[WORDS + STEP];
#pragma unroll
    for (int i = 0; i < WORDS; i += STEP) {
      if constexpr (Align == 4) {
        all[i] = static_cast<const unsigned*>(address)[i];
      } else if constexpr (Align == 8) {
        const uint2 two = static_cast<const uint2*>(address)[i / 2];
        all[i] = two.x, all[i + 1] = two.y;
      } else {
        const uint4 four = static_cast<const uint4*>(address)[i / 4];
        all[i] = four.x, all[i + 1] = four.y, all[i + 2] = four.z, all[i + 3] = four.w;
      }
    }
    Packed packed;
#pragma unroll
    for (int i = 0; i < WORDS; i++) packed.words[i] = all[i];
    return packed;
  }

  // From the low bits of each value.
  __device__ static Packed of(const unsigned (&values)[Count]) {
    Packed packed;
#pragma unroll
    for (int i = 0; i < WORDS; i++) {
      const unsigned* own = values + i * EACH;
      if constexpr (EACH == 1) packed.words[i] = own[0];
      if constexpr (EACH == 2) packed.words[i] = __byte_perm(own[0], own[1], 0x5410);
      if constexpr (EACH == 4) {
        packed.words[i] = __byte_perm(__byte_perm(own[0], own[1], 0x40), __byte_perm(own[2], own[3], 0x40), 0x5410);
      }
    }
    return packed;
  }

  // To shared memory that is aligned to their size, or to a chunk.
  __device__ void to(void* address) const {
    if constexpr (WORDS == 1) {
      *static_cast<unsigned*>(address) = words[0];
    } else if constexpr (WORDS == 2) {
      *static_cast<uint2*>(address) = make_uint2(words[0], words[1]);
    } else {
#pragma unroll
      for (int i = 0; i < WORDS; i += 4) {
        static_cast<uint4*>(address)[i / 4] = make_uint4(words[i], words[i + 1], words[i + 2], words[i + 3]);
      }
    }
  }

  __device__ Packed flipped(unsigned bits) const {
    Packed packed;
#pragma unroll
    for (int i = 0; i < WORDS; i++) packed.words[i] = words[i] ^ bits;
    return packed;
  }

  // An element in the low bits, under the upper bits of `above`.
  __device__ unsigned bits(int at, unsigned above = 0) const {
    if constexpr (EACH == 1) return words[at];
    return __byte_perm(words[at / EACH], above, EACH == 4 ? 0x7650 + at % 4 : 0x7610 + at % 2 * 0x22);
  }
};
