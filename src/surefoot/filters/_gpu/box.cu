#include "filters/_gpu/arithmetic.cuh"
#include "filters/_gpu/means.cuh"

constexpr int OWNED = BOX_SPAN / WARP;  // columns a lane

// A lane's columns of the source, in any row.
template <class In>
struct Columns {
  static constexpr int CHUNKS = OWNED * sizeof(In) / CHUNK, EACH = CHUNK / sizeof(In);
  const char* plane;
  const Frame& frame;
  int left;
  bool inside;   // far enough from the row's ends for wide loads
  int* folded;   // [OWNED, WARP] where each column comes from, if not

  __device__ Columns(const char* plane, const Frame& frame, int left, int* folded)
      : plane(plane), frame(frame), left(left), folded(folded) {
    inside = left >= EACH - 1 && left + OWNED + EACH <= frame.columns * frame.channels;
    if (inside) return;
#pragma unroll 1
    for (int i = 0; i < OWNED; i++) folded[i * WARP] = fold_element(left + i, frame.columns, frame.channels, frame.border);
  }

  // Two rows at once, so that their loads overlap. Signed pixels come out 32768 too high.
  __device__ void read(Packed<In, OWNED> (&rows)[2], int first, int second) const {
    const int ys[] = {fold(first, frame.rows, frame.border), fold(second, frame.rows, frame.border)};
    if (inside && (ys[0] | ys[1]) != OUTSIDE) {
      Straddle loads[2][CHUNKS];
#pragma unroll
      for (int i = 0; i < 2 * CHUNKS; i++) {
        const char* row = plane + ys[i / CHUNKS] * frame.source_strides[2];
        loads[i / CHUNKS][i % CHUNKS] = Straddle::at(row + left * Offset(sizeof(In)) + i % CHUNKS * CHUNK);
      }
#pragma unroll
      for (int i = 0; i < 2 * CHUNKS; i++) {
        const uint4 chunk = loads[i / CHUNKS][i % CHUNKS].template chunk<In>();
        unsigned* words = rows[i / CHUNKS].words + i % CHUNKS * 4;
        words[0] = chunk.x, words[1] = chunk.y, words[2] = chunk.z, words[3] = chunk.w;
      }
    } else {
      unsigned values[2][OWNED];
#pragma unroll
      for (int i = 0; i < OWNED; i++) {
        const int x = inside ? left + i : folded[i * WARP];
#pragma unroll
        for (int at = 0; at < 2; at++) {
          const In* row = reinterpret_cast<const In*>(plane + ys[at] * frame.source_strides[2]);
          values[at][i] = (x | ys[at]) == OUTSIDE ? frame.fill : row[x];
        }
      }
      rows[0] = Packed<In, OWNED>::of(values[0]), rows[1] = Packed<In, OWNED>::of(values[1]);
    }
    if constexpr (IS_SIGNED<In>) rows[0] = rows[0].flipped(0x80008000), rows[1] = rows[1].flipped(0x80008000);
  }
};

// For each of a warp's columns, the sum of those before it in its channel.
template <int Channels>
__device__ inline void sum_before(unsigned (&before)[OWNED], const unsigned (&values)[OWNED]) {
  unsigned totals[Channels] = {};  // by the lane's own count of channels, which starts `phase` into a pixel
#pragma unroll
  for (int i = 0; i < OWNED; i++) before[i] = totals[i % Channels], totals[i % Channels] += values[i];

  const int lane = lane_index(), phase = lane * OWNED % Channels;
  unsigned bases[Channels] = {};
#pragma unroll
  for (int channel = 0; channel < Channels; channel++) {
    unsigned own = 0;
#pragma unroll
    for (int i = 0; i < Channels; i++) own = (i + phase) % Channels == channel ? totals[i] : own;
    unsigned sum = own;
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2) {
      const unsigned lower = __shfl_up_sync(ALL_LANES, sum, distance);
      if (lane >= distance) sum += lower;
    }
#pragma unroll
    for (int i = 0; i < Channels; i++) bases[i] = (i + phase) % Channels == channel ? sum - own : bases[i];
  }
#pragma unroll
  for (int i = 0; i < OWNED; i++) before[i] += bases[i % Channels];
}

// Box sums of integers, at a cost that does not depend on the box. A warp marches down a strip, with the sum of each
// column in a register: a row enters, and a row leaves. A window is then the difference of two running sums across.
template <class In, class Out, int Channels>
__global__ void __launch_bounds__(WARP, 16)
    box_sums(const char* source, char* target, Frame frame, int across, int down, Mean mean) {
  __shared__ int folded[OWNED * WARP];
  __shared__ unsigned running[OWNED][2 * WARP];  // by column within a lane, then lane; the second half is slack
  __shared__ uint4 staged[BOX_SPAN * sizeof(Out) / CHUNK];
  const Tile tile = find_tile<Out>(source, target, frame, blockIdx.x);
  const int lane = lane_index(), top = frame.top + tile.y, reach = across * Channels;
  const Columns<In> columns(tile.source, frame, frame.left + tile.x + lane * OWNED, folded + lane);
  const bool needed = lane * OWNED < tile.width + reach - Channels;

  unsigned sums[OWNED] = {};
  Packed<In, OWNED> rows[2];
  for (int done = 0; needed && done < down; done += 2) {
    columns.read(rows, top + done, top + done + 1);
#pragma unroll
    for (int i = 0; i < OWNED; i++) sums[i] += rows[0].bits(i) + (done + 1 < down ? rows[1].bits(i) : 0);
  }

  const float scale = float(mean.scale);
  const unsigned excess = IS_SIGNED<In> ? 32768u * across * down : 0;
  const int vector_columns = mean.vector_elements - tile.x - lane * OWNED;
  for (int y = 0; y < tile.rows; y++) {
    if (needed) columns.read(rows, top + y, top + y + down);

    unsigned windows[OWNED];
    sum_before<Channels>(windows, sums);
#pragma unroll
    for (int i = 0; i < OWNED; i++) running[i][lane] = windows[i];
    __syncwarp();
#pragma unroll
    for (int i = 0; i < OWNED; i++) windows[i] = running[unsigned(i + reach) % OWNED][lane + unsigned(i + reach) / OWNED] - windows[i];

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

    if (needed) {
#pragma unroll
      for (int i = 0; i < OWNED; i++) sums[i] += rows[1].bits(i) - rows[0].bits(i);
    }
  }
}
