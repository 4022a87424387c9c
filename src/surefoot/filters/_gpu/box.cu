#include "filters/_gpu/arithmetic.cuh"
#include "filters/_gpu/means.cuh"

constexpr int OWNED = BOX_SPAN / WARP;  // columns a lane

// A warp's columns of the source, a few rows at a time. `fetch` starts the loads, and `take` waits for them.
template <class In>
struct Columns {
  static constexpr int CHUNKS = OWNED * sizeof(In) / CHUNK;

  template <int Rows>
  struct Fetched {
    int ys[Rows];
    Straddle<In> loads[Rows][CHUNKS];
    In edges[Rows];  // the lane's first element of the edge
  };

  const char* plane;
  const Frame& frame;
  const Stretch<In, OWNED> stretch;
  const int left;
  int* sources;  // [BOX_SPAN] where each element of the edge comes from
  uint4* mixed;  // [2, BOX_SPAN elements] where the edge is handed to the lanes that own it

  __device__ Columns(const char* plane, const Frame& frame, int left, int width, int* sources, uint4* mixed)
      : plane(plane),
        frame(frame),
        stretch(frame, left, (width + OWNED - 1) / OWNED, width),
        left(left),
        sources(sources),
        mixed(mixed) {
#pragma unroll 1
    for (int index = lane_index(); index < stretch.edge; index += WARP) {
      sources[index] = fold_element(left + stretch.edge_element(index), frame.columns, frame.channels, frame.border);
    }
  }

  __device__ const char* row(int y) const { return plane + max(y, 0) * frame.source_strides[2]; }
  __device__ In edge(int y, int index) const { return reinterpret_cast<const In*>(row(y))[max(sources[index], 0)]; }

  template <int Rows>
  __device__ Fetched<Rows> fetch(int first, int apart) const {
    Fetched<Rows> fetched = {};
#pragma unroll
    for (int at = 0; at < Rows; at++) {
      const int y = fetched.ys[at] = fold(first + at * apart, frame.rows, frame.border);
      const char* own = row(y) + (left + lane_index() * OWNED) * Offset(sizeof(In));
#pragma unroll
      for (int i = 0; i < CHUNKS; i++) {
        if (stretch.is_inside(lane_index())) fetched.loads[at][i] = Straddle<In>::at(own + i * CHUNK);
      }
      if (lane_index() < stretch.edge) fetched.edges[at] = edge(y, lane_index());
    }
    return fetched;
  }

  // Signed pixels come out 32768 too high.
  template <int Rows>
  __device__ Packed<In, OWNED> take(const Fetched<Rows>& fetched, int at) const {
    Packed<In, OWNED> pixels;
#pragma unroll
    for (int i = 0; i < 4 * CHUNKS; i++) pixels.words[i] = fetched.loads[at][i / 4].word(i % 4);
    if (stretch.edge) {
      In* line = reinterpret_cast<In*>(mixed) + at % 2 * BOX_SPAN;  // Rows take turns, which saves a barrier.
#pragma unroll 1
      for (int index = lane_index(); index < stretch.edge; index += WARP) {
        const In value = index < WARP ? fetched.edges[at] : edge(fetched.ys[at], index);
        line[stretch.edge_element(index)] = sources[index] == OUTSIDE ? In(frame.fill) : value;
      }
      __syncwarp();
      if (!stretch.is_inside(lane_index()))
        pixels = Packed<In, OWNED>::template from<CHUNK>(line + lane_index() * OWNED);
    }
    if (fetched.ys[at] == OUTSIDE) pixels = Packed<In, OWNED>{}.flipped(frame.fill);
    return IS_SIGNED<In> ? pixels.flipped(0x80008000) : pixels;
  }
};

// For each of a warp's columns, the sum of those before it in its channel.
template <int Channels>
__device__ inline void sum_before(unsigned (&before)[OWNED], const unsigned (&values)[OWNED]) {
  unsigned totals[Channels] = {};  // by the lane's own count of channels, which starts `phase` into a pixel
#pragma unroll
  for (int i = 0; i < OWNED; i++) before[i] = totals[i % Channels], totals[i % Channels] += values[i];

  const int phase = lane_index() * OWNED % Channels;
  unsigned bases[Channels] = {};
#pragma unroll
  for (int channel = 0; channel < Channels; channel++) {
    unsigned own = 0;
#pragma unroll
    for (int i = 0; i < Channels; i++) own = (i + phase) % Channels == channel ? totals[i] : own;
    const unsigned sum = warp_scan(own);
#pragma unroll
    for (int i = 0; i < Channels; i++) bases[i] = (i + phase) % Channels == channel ? sum - own : bases[i];
  }
#pragma unroll
  for (int i = 0; i < OWNED; i++) before[i] += bases[i % Channels];
}

// Box sums of integers, at a cost that does not depend on the box. A warp marches down a strip, with the sum of each
// column in a register: a row enters, and a row leaves. A window is then the difference of two running sums across.
template <class In, class Out, int Channels>
__global__ void __launch_bounds__(THREADS, RESIDENT<sizeof(In) == 1 ? 20 : 16>)
    box_sums(const char* source, char* target, Frame frame, int across, int down, Mean mean) {
  __shared__ int sources[BOX_SPAN];
  __shared__ unsigned running[OWNED][2 * WARP];  // by column within a lane, then lane; the second half is slack
  __shared__ uint4 mixed[2 * BOX_SPAN * sizeof(In) / CHUNK], staged[BOX_SPAN * sizeof(Out) / CHUNK];
  const Tile tile = find_tile<Out>(source, target, frame, blockIdx.x);
  const int lane = lane_index(), top = frame.top + tile.y, reach = across * Channels;
  const Columns<In> columns(tile.source, frame, frame.left + tile.x, tile.width + reach - Channels, sources, mixed);

  constexpr int AT_ONCE = 8 / sizeof(In);
  unsigned sums[OWNED] = {};
#pragma unroll 1
  for (int done = 0; done < down; done += AT_ONCE) {
    const auto fetched = columns.template fetch<AT_ONCE>(top + done, 1);
#pragma unroll
    for (int at = 0; at < AT_ONCE; at += 2) {
      if (done + at >= down) break;
      const auto first = columns.take(fetched, at), second = columns.take(fetched, at + 1);
      const auto counted = done + at + 1 < down ? second : Packed<In, OWNED>{};
#pragma unroll
      for (int i = 0; i < OWNED; i++) sums[i] += first.bits(i) + counted.bits(i);
    }
  }

  const float scale = float(mean.scale);
  const unsigned excess = IS_SIGNED<In> ? 32768u * across * down : 0;
  const int vector_columns = mean.vector_elements - tile.x - lane * OWNED;
#pragma unroll 1
  for (int y = 0; y < tile.rows; y++) {
    const auto fetched = columns.template fetch<2>(top + y, down);

    unsigned windows[OWNED];
    sum_before<Channels>(windows, sums);
#pragma unroll
    for (int i = 0; i < OWNED; i++) running[i][lane] = windows[i];
    __syncwarp();
#pragma unroll
    for (int i = 0; i < OWNED; i++)
      windows[i] = running[unsigned(i + reach) % OWNED][lane + unsigned(i + reach) / OWNED] - windows[i];

    if (sizeof(Out) == 1 && mean.multiplier) {
#pragma unroll
      for (int i = 0; i < OWNED; i++) windows[i] = mean.fixed(windows[i]);
    } else if (sizeof(Out) == 1 && vector_columns < OWNED && lane * OWNED < tile.width) {
#pragma unroll
      for (int i = 0; i < OWNED; i++) {
        windows[i] = i < vector_columns ? rounded<Out>(__fmul_rn(float(windows[i]), scale)) : mean.exact(windows[i]);
      }
    } else {
#pragma unroll
      for (int i = 0; i < OWNED; i++) windows[i] = rounded<Out>(__fmul_rn(float(int(windows[i] - excess)), scale));
    }
    Packed<Out, OWNED>::of(windows).to(staged + lane * OWNED * sizeof(Out) / CHUNK);
    __syncwarp();
    store_row<BOX_SPAN * sizeof(Out)>(tile.target + y * frame.target_strides[2], staged, tile.width * sizeof(Out));

    const auto leaving = columns.take(fetched, 0), entering = columns.take(fetched, 1);
#pragma unroll
    for (int i = 0; i < OWNED; i++) sums[i] += entering.bits(i) - leaving.bits(i);
  }
}
