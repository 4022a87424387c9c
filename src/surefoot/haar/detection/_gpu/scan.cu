#include "haar/_gpu/variance.cuh"
#include "haar/detection/_gpu/nodes.cuh"
#include "haar/detection/_gpu/sweep.cuh"
#include "haar/detection/_gpu/tables.cuh"
#include "runtime/warp.cuh"

constexpr int WARPS = THREADS / WARP, TILE_WINDOWS = TILE_ROWS * WARP;

struct Stage {
  long long stop, least;
};

struct Cascade {
  const int4* nodes;  // [2 steps, PARTS, node_count]
  const Stage* stages;
  double flat;
  int node_count, stage_count, has_trees, width, height;
  Layout fine, coarse;
};

// The windows that are still in the running. Three counts take turns, so that one barrier a stage is enough.
struct Survivors {
  unsigned short lists[2][TILE_WINDOWS];
  int counts[3];
  float scales[TILE_WINDOWS];  // 0 for a flat window
  unsigned hits[TILE_ROWS];
};

// A block's tile. Window `index` is in row index / WARP.
template <bool Lbp, bool Shared>
struct Tile {
  Nodes<Lbp, Shared> nodes;
  const unsigned* table;
  int row_pitch;
  Survivors& survivors;
  long long* sums;  // of its first window, or null
  Offset words;     // from row to row of the mask

  __device__ Window window(int index) const {
    return {reinterpret_cast<const char*>(table + index / WARP * row_pitch + index % WARP), survivors.scales[index]};
  }

  // A whole warp passes its windows on from a stage.
  __device__ void keep(int stage, bool last, bool passed, int index, long long sum) const {
    if (last) {
      if (passed) atomicOr(&survivors.hits[index / WARP], 1u << index % WARP);
      if (passed && sums) sums[index / WARP * words * WARP + index % WARP] = sum;
    } else if (const unsigned kept = __ballot_sync(ALL_LANES, passed)) {
      const int start = from_lane(lane_index() ? 0 : atomicAdd(&survivors.counts[stage % 3], __popc(kept)), 0);
      if (passed) survivors.lists[stage % 2][start + __popc(kept & ((1u << lane_index()) - 1))] = index;
    }
  }
};

// The sum of a window less its rim.
__device__ inline unsigned inner_sum(const unsigned* corner, const Layout& layout, const Cascade& cascade) {
  const int right = cascade.width - 1, bottom = cascade.height - 1;
  return corner[layout.place(1, 1)] - corner[layout.place(right, 1)] - corner[layout.place(1, bottom)] +
         corner[layout.place(right, bottom)];
}

// A warp takes whole rows. OpenCV skips the window after one that this stage rejects, so a window is skipped if an odd
// run of rejections ends just before it. Where the run reaches the tile's edge, `join_tiles` decides.
template <bool Lbp, bool Shared>
__device__ inline void first_stage(const Tile<Lbp, Shared>& tile, Stage stage, bool last, int across, int down,
                                   unsigned* rejects) {
  constexpr int EACH = Lbp ? 2 : 4;
  const int lane = lane_index();
  for (int top = threadIdx.x / WARP * EACH; top < down; top += WARPS * EACH) {
    Window windows[EACH];
    long long sums[EACH];
#pragma unroll
    for (int i = 0; i < EACH; i++) windows[i] = tile.window(min(top + i, down - 1) * WARP + min(lane, across - 1));
    sum_trees(tile.nodes, 0, int(stage.stop), 1, windows, sums);
#pragma unroll
    for (int i = 0; i < EACH; i++) {
      if (top + i >= down) break;
      const bool tried = lane < across && windows[i].scale, passed = sums[i] >= stage.least;
      const unsigned rejected = __ballot_sync(ALL_LANES, tried && !passed), others = ~rejected & ((1u << lane) - 1);
      const bool skipped = others && (lane + __clz(others)) % 2;
      if (!lane) rejects[(top + i) * tile.words] = rejected;
      tile.keep(0, last, tried && passed && !skipped, (top + i) * WARP + lane, sums[i]);
    }
  }
}

// 2 ** `shift` lanes share out the trees for Each windows.
template <int Each, class Tile>
__device__ inline void later_stage(const Tile& tile, int number, int first, Stage stage, bool last, int count,
                                   int shift) {
  const int at_once = WARP >> shift, part = lane_index() & ((1 << shift) - 1);
  for (int start = threadIdx.x / WARP * at_once * Each; start < count; start += WARPS * at_once * Each) {
    const int mine = start + (lane_index() >> shift);
    Window windows[Each];
    int indices[Each];
    long long sums[Each];
#pragma unroll
    for (int i = 0; i < Each; i++) {
      indices[i] = tile.survivors.lists[(number - 1) % 2][min(mine + i * at_once, count - 1)];
      windows[i] = tile.window(indices[i]);
    }
    sum_trees(tile.nodes, first + part, int(stage.stop), 1 << shift, windows, sums);
#pragma unroll
    for (int i = 0; i < Each; i++) {
      for (int bit = 1; bit < 1 << shift; bit *= 2) sums[i] += __shfl_xor_sync(ALL_LANES, sums[i], bit);
      tile.keep(number, last, !part && mine + i * at_once < count && sums[i] >= stage.least, indices[i], sums[i]);
    }
  }
}

// Runs all stages on tiles of 32 windows across. A block builds a tile's integral tables, in shared memory unless
// the window is too large, and lists the survivors after each stage, so that lanes stay busy. While there are many, a
// thread takes several. Once there are few, several lanes take one.
template <bool Lbp, bool Shared>
__global__ void __launch_bounds__(THREADS, 4)
    scan(Sweep sweep, Cascade cascade,
         unsigned* slabs,  // [blocks, slab] unless Shared
         Offset slab,
         unsigned* masks,    // [2, images, words]: hits, and the first stage's rejections
         long long* sums) {  // [images, words, 32] or null
  static_assert(sizeof(unsigned) * TABLE_WORDS <= 1 << 16);
  __shared__ unsigned shared_table[Shared ? TABLE_WORDS : 1];
  __shared__ Survivors survivors;
  unsigned* table = Shared ? shared_table : slabs + blockIdx.x * slab;
  for (unsigned number = blockIdx.x; number < sweep.images * sweep.tiles; number += gridDim.x) {
    // The large scales have the most hits in a tile, and would otherwise keep the launch waiting at its end.
    const Offset image = number / unsigned(sweep.tiles), index = sweep.tiles - 1 - number % unsigned(sweep.tiles);
    const Plane& plane = plane_of<&Plane::tile>(sweep, index);
    const Layout layout = plane.step == 1 ? cascade.fine : cascade.coarse;
    const int words = (int(plane.across) + WARP - 1) / WARP, step = layout.step;
    const int left = int(index - plane.tile) % words * WARP, top = int(index - plane.tile) / words * layout.rows;
    const int across = min(int(plane.across) - left, WARP), down = min(int(plane.down) - top, layout.rows);
    const View<const unsigned char> pixels = {
        sweep.resized + image * sweep.pixels + plane.pixel + (top * plane.width + left) * step, plane.width,
        (down - 1) * step + cascade.height, (across - 1) * step + cascade.width};
    const Offset word = image * sweep.words + plane.word + Offset(top) * words + left / WARP;
    const int4* parts = cascade.nodes + (step - 1) * (THIRD + 1) * cascade.node_count;
    const Tile<Lbp, Shared> tile = {{parts, cascade.node_count, bool(cascade.has_trees)}, table, step * layout.pitch,
                                    survivors, sums ? sums + word * WARP : nullptr, words};

    // The table of squares serves only the scales, and then gives way to the other.
    unsigned squares[TILE_ROWS / WARPS] = {};
    const unsigned* corner = table + min(lane_index(), across - 1);
    if constexpr (!Lbp) {
      sum_columns<true>(pixels, layout, table);
      sum_rows(pixels.rows, pixels.columns, layout, table);
#pragma unroll
      for (int i = 0; i < TILE_ROWS / WARPS; i++) {
        const int row = i * WARPS + threadIdx.x / WARP;
        if (row < down) squares[i] = inner_sum(corner + row * tile.row_pitch, layout, cascade);
      }
      __syncthreads();
    }
    sum_columns<false>(pixels, layout, table);
    if (layout.tilted) sum_diagonals(pixels.rows, pixels.columns, layout, table);
    sum_rows(pixels.rows, pixels.columns, layout, table);
#pragma unroll
    for (int i = 0; i < TILE_ROWS / WARPS; i++) {
      const int row = i * WARPS + threadIdx.x / WARP;
      if (row >= down) break;
      const unsigned sum = inner_sum(corner + row * tile.row_pitch, layout, cascade);
      survivors.scales[i * THREADS + threadIdx.x] =
          Lbp ? 1 : scale_of(sum, squares[i], cascade.width, cascade.height, cascade.flat);
    }
    if (threadIdx.x < TILE_ROWS) survivors.hits[threadIdx.x] = 0;
    if (threadIdx.x < 3) survivors.counts[threadIdx.x] = 0;
    __syncthreads();

    Stage stage = cascade.stages[0];
    first_stage(tile, stage, cascade.stage_count == 1, across, down, masks + sweep.images * sweep.words + word);
    __syncthreads();
    for (int next = 1; next < cascade.stage_count; next++) {
      const int count = survivors.counts[(next - 1) % 3], first = int(stage.stop);
      if (!count) break;
      if (!threadIdx.x) survivors.counts[(next + 1) % 3] = 0;
      stage = cascade.stages[next];
      const bool last = next + 1 == cascade.stage_count;
      if (count > THREADS / 2) {
        later_stage<2>(tile, next, first, stage, last, count, 0);
      } else {
        int shift = 0;
        while (shift < 5 && count << (shift + 1) <= THREADS && 4 << shift <= stage.stop - first) shift++;
        later_stage<1>(tile, next, first, stage, last, count, shift);
      }
      __syncthreads();
    }
    if (threadIdx.x < down) masks[word + Offset(threadIdx.x) * words] = survivors.hits[threadIdx.x];
    __syncthreads();
  }
}
