// A scan across the thread blocks of one launch (Merrill and Garland, "Single-pass parallel prefix scan with decoupled
// look-back", 2016). Each block works on a tile and has a link: one word that holds a state and 62 bits of value.
// Links start as zero, and link 0 is given the total before the first tile.
#include "runtime/warp.cuh"

using Link = unsigned long long;

[[maybe_unused]] constexpr Link LINK_OWN = Link(1) << 62;  // the value is the tile's alone
constexpr Link LINK_TOTAL = Link(2) << 62;                 // it includes all tiles before
constexpr Link LINK_VALUE = LINK_OWN - 1;

// Tiles are handed out in the order in which blocks start, so no block waits for one that is not running.
__device__ inline int take_tile(Link* counter) {
  __shared__ int tile;
  if (threadIdx.x == 0) tile = int(atomicAdd(counter, Link(1)));
  __syncthreads();
  return tile;
}

__device__ inline void publish_total(volatile Link* links, int tile, Link total) {
  links[tile + 1] = LINK_TOTAL | total;
}

// For a value that each tile knows by itself.
__device__ inline Link await_previous(const volatile Link* links, int tile) {
  Link link = links[tile];
  while (!link) link = links[tile];
  return link & LINK_VALUE;
}

// Called by one whole warp. Returns the total before the tile. `Rule::join(earlier, later)` is associative, and 0 is
// its identity.
template <class Rule>
__device__ inline Link look_back(volatile Link* links, int tile, Link own) {
  const int lane = lane_index();
  if (lane == 0) links[tile + 1] = LINK_OWN | own;
  Link before = 0;
  for (int nearest = tile;;) {
    const Link link = nearest >= lane ? links[nearest - lane] : LINK_TOTAL;
    const unsigned totals = __ballot_sync(ALL_LANES, link >= LINK_TOTAL), needed = totals ^ (totals - 1);
    if (__ballot_sync(ALL_LANES, !link) & needed) continue;
    Link value = needed >> lane & 1 ? link & LINK_VALUE : 0;
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2)
      value = Rule::join(__shfl_down_sync(ALL_LANES, value, distance), value);
    before = Rule::join(from_lane(value, 0), before);
    if (totals) break;
    nearest -= WARP;
  }
  if (lane == 0) publish_total(links, tile, Rule::join(before, own));
  return before;
}

// Called by all threads of a block. Returns the total before this thread's value.
template <class Rule, int Threads>
__device__ inline Link scan_launch(volatile Link* links, int tile, Link own) {
  constexpr int WARPS = Threads / WARP;
  __shared__ Link of_warps[WARPS], before_tile;
  const int warp = threadIdx.x / WARP;
  const Link through = warp_scan<Rule>(own), in_warp = __shfl_up_sync(ALL_LANES, through, 1);
  if (lane_index() == WARP - 1) of_warps[warp] = through;
  __syncthreads();
  Link in_tile = 0;
  for (int i = 0; i < warp; i++) in_tile = Rule::join(in_tile, of_warps[i]);
  if (warp == WARPS - 1) {
    const Link before = look_back<Rule>(links, tile, Rule::join(in_tile, of_warps[warp]));
    if (lane_index() == 0) before_tile = before;
  }
  __syncthreads();
  return Rule::join(Rule::join(before_tile, in_tile), lane_index() ? in_warp : 0);
}
