#include "filters/_gpu/arithmetic.cuh"

constexpr int QUAD = 4;  // lines that a thread filters side by side

template <class Value>
struct __align__(16) Quad {
  Value at[QUAD];
};

// Adds `count` taps to SEPARABLE_RUN consecutive results on each of four lines. The inputs pass through a ring of
// registers, so one load feeds 32 additions, whatever the number of taps.
template <class Arithmetic, class Total, class Weigh, class Load>
__device__ inline void add_taps(Total (&totals)[SEPARABLE_RUN][QUAD], int count, Weigh weight_of, Load load) {
  constexpr int RUN = SEPARABLE_RUN;
  Quad<typename Arithmetic::Value> ring[RUN];
#pragma unroll
  for (int i = 0; i < RUN - 1; i++) ring[i] = load(i);
#pragma unroll 1
  for (int first = 0; first < count; first += RUN) {
#pragma unroll
    for (int tap = 0; tap < RUN; tap++) {
      if (first + tap >= count) return;
      ring[(tap + RUN - 1) % RUN] = load(first + tap + RUN - 1);
      const auto weight = weight_of(first + tap);
#pragma unroll
      for (int i = 0; i < RUN; i++) {
#pragma unroll
        for (int line = 0; line < QUAD; line++) {
          totals[i][line] = Arithmetic::add(totals[i][line], ring[(tap + i) % RUN].at[line], weight);
        }
      }
    }
  }
}

// Separable filters of any length up to MOST_TAPS, in one pass over memory. A block filters SEPARABLE_SPAN columns
// downward, a thread owning four of them; turns the result over in shared memory; and filters that across, a thread
// owning four rows of one channel. The three stages take turns in one buffer.
template <class Arithmetic>
__global__ void __launch_bounds__(THREADS, sizeof(typename Arithmetic::Total) == 4 ? 3 : 2)
    separable(const char* source, char* target, Frame frame, int across, int down,
              Taps<typename Arithmetic::Weight, 2 * MOST_TAPS> taps) {  // along x; then, from MOST_TAPS, along y
  using In = typename Arithmetic::In;
  using Out = typename Arithmetic::Out;
  using Value = typename Arithmetic::Value;
  constexpr int RUN = SEPARABLE_RUN, QUADS = SEPARABLE_ROWS / QUAD;
  constexpr int IN_CHUNKS = SEPARABLE_SPAN * sizeof(In) / CHUNK;
  constexpr int TAPS_AT_ONCE = sizeof(In) == 1 ? 96 : sizeof(In) == 2 ? 32 : 16;  // whose rows fit the buffer
  constexpr int TURNED_PITCH = SEPARABLE_SPAN + 1, OUT_PITCH = SEPARABLE_SPAN * sizeof(Out) / CHUNK + 1;  // odd: banks
  constexpr int STAGED = (SEPARABLE_ROWS + TAPS_AT_ONCE - 1) * IN_CHUNKS, LATER = QUADS * TURNED_PITCH + SEPARABLE_ROWS;
  static_assert(SEPARABLE_SPAN * SEPARABLE_ROWS == THREADS * RUN * QUAD);
  __shared__ uint4 buffer[STAGED > LATER ? STAGED : LATER];

  const Tile tile = find_tile<Out>(source, target, frame, blockIdx.x);
  const int span = tile.width + (across - 1) * frame.channels;

  const int x = threadIdx.x % (SEPARABLE_SPAN / QUAD) * QUAD, y = threadIdx.x / (SEPARABLE_SPAN / QUAD) * RUN;
  Value columns[RUN][QUAD] = {};
  for (int done = 0; done < down; done += TAPS_AT_ONCE) {
    const int count = min(down - done, TAPS_AT_ONCE);
    load_tile<In, STAGED / IN_CHUNKS, IN_CHUNKS, sizeof(In) == 1 ? 4 : 6>(
        buffer, tile.source, frame, frame.top + tile.y + done, frame.left + tile.x, tile.rows + count - 1, span);
    __syncthreads();
    const In* own = reinterpret_cast<const In*>(buffer) + y * SEPARABLE_SPAN + x;
    if (x < span && y < tile.rows) {
      add_taps<Arithmetic>(columns, count, [&](int tap) { return taps.at[MOST_TAPS + done + tap]; }, [&](int row) {
        Quad<Value> quad;
        Arithmetic::read(quad.at, Packed<In, QUAD>::template from<QUAD * sizeof(In)>(own + row * SEPARABLE_SPAN),
                         taps.flip);
        return quad;
      });
    }
    __syncthreads();
  }

  Quad<Value>* turned = reinterpret_cast<Quad<Value>*>(buffer);  // [QUADS, TURNED_PITCH]
#pragma unroll
  for (int row = 0; row < RUN; row += QUAD) {
#pragma unroll
    for (int i = 0; i < QUAD; i++) {
      turned[(y + row) / QUAD * TURNED_PITCH + x + i] = {
          {columns[row][i], columns[row + 1][i], columns[row + 2][i], columns[row + 3][i]}};
    }
  }
  __syncthreads();

  const int quad = threadIdx.x % QUADS, slot = threadIdx.x / QUADS, step = frame.channels;
  const int first = slot / step * RUN * step + slot % step;  // element; the others follow a pixel apart
  const bool active = first < tile.width;
  typename Arithmetic::Total totals[RUN][QUAD] = {};
  if (active) {
    const Quad<Value>* own = turned + quad * TURNED_PITCH + first;
    add_taps<Arithmetic>(totals, across, [&](int tap) { return taps.at[tap]; }, [&](int at) { return own[at * step]; });
  }
  __syncthreads();

  // Rows are kept in the order 0, 4, 8, ..., 1, 5, ..., which spreads a warp over the banks.
  using Bits = typename Unsigned<sizeof(Out)>::Type;
  if (active) {
#pragma unroll
    for (int i = 0; i < RUN; i++) {
      Bits* own = reinterpret_cast<Bits*>(buffer + quad * OUT_PITCH) + first + i * step;
#pragma unroll
      for (int line = 0; line < QUAD; line++) {
        own[line * QUADS * OUT_PITCH * CHUNK / sizeof(Out)] =
            Bits(Arithmetic::finish(totals[i][line], taps.scale, taps.flip));
      }
    }
  }
  __syncthreads();
  const auto row_of = [&](int row) { return buffer + (row % QUAD * QUADS + row / QUAD) * OUT_PITCH; };
  store_tile<Out, SEPARABLE_ROWS, SEPARABLE_SPAN * sizeof(Out)>(tile, frame.target_strides[2], row_of);
}
