// The frame of every kernel whose window is a small square known at compile time. A block stages a tile of
// STENCIL_BYTES × STENCIL_ROWS with its halo; each thread then works down a few columns for RUN rows, all in registers.
#include "filters/_gpu/tiles.cuh"

constexpr int RUN = 8;

// `Columns` is the number of elements that a thread owns in each row.
template <class In, class Out, int Size, int Channels, int Columns>
struct Stencil {
  static constexpr int WIDTH = STENCIL_BYTES / (sizeof(In) > sizeof(Out) ? sizeof(In) : sizeof(Out));
  static constexpr int HALO = (Size - 1) * Channels, ROWS = STENCIL_ROWS + Size - 1;
  static constexpr int IN_CHUNKS = ((WIDTH + HALO) * sizeof(In) + CHUNK - 1) / CHUNK;
  static constexpr int OUT_CHUNKS = WIDTH * sizeof(Out) / CHUNK;
  static constexpr int SPAN = Columns + HALO;  // elements that a thread reads in each row

  // What one thread sees.
  struct Strip {
    const char* source;
    char* target;

    __device__ Packed<In, SPAN> read(int row) const {
      return Packed<In, SPAN>::template from<Columns * sizeof(In)>(source + row * IN_CHUNKS * CHUNK);
    }
    __device__ void write(int row, Packed<Out, Columns> results) const {
      results.to(target + row * OUT_CHUNKS * CHUNK);
    }
  };

  template <class Compute>
  __device__ static void run(const char* source, char* target, const Frame& frame, Compute compute) {
    __shared__ uint4 staged[ROWS * IN_CHUNKS], results[STENCIL_ROWS * OUT_CHUNKS];
    const Tile tile = find_tile<Out>(source, target, frame, blockIdx.x);
    constexpr int DOWN = THREADS / IN_CHUNKS;
    load_tile<In, ROWS, IN_CHUNKS, (ROWS + DOWN - 1) / DOWN>(
        staged, tile.source, frame, frame.top + tile.y, frame.left + tile.x, ROWS, tile.width + HALO);
    __syncthreads();

    constexpr int ACROSS = WIDTH / Columns;
#pragma unroll 1
    for (unsigned item = threadIdx.x; item < ACROSS * STENCIL_ROWS / RUN; item += THREADS) {
      const int x = item % ACROSS * Columns, y = item / ACROSS * RUN;
      if (x >= tile.width || y >= tile.rows) continue;
      compute(Strip{reinterpret_cast<const char*>(staged + y * IN_CHUNKS) + x * sizeof(In),
                    reinterpret_cast<char*>(results + y * OUT_CHUNKS) + x * sizeof(Out)});
    }
    __syncthreads();

    const auto row_of = [&](int y) { return results + y * OUT_CHUNKS; };
    store_tile<Out, STENCIL_ROWS, OUT_CHUNKS * CHUNK>(tile, frame.target_strides[2], row_of);
  }
};
