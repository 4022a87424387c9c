#include "jpeg/_gpu/symbols.cuh"

// Thread blocks to aim for on a multiprocessor.
template <class M>
constexpr int RESIDENT =
#if __CUDA_ARCH__ == 900
    RESIDENT_THREADS / M::THREADS < 24 ? RESIDENT_THREADS / M::THREADS : 24;
#else
    1;
#endif

struct Tallier {
  unsigned* counts;

  __device__ void put(int symbol, unsigned) { atomicAdd(counts + symbol, 1u); }
};

// Adds a strip's symbols to the [2, SYMBOLS] counts at `job.out`, for optimal tables.
template <int H, int V, int Components>
__global__ void __launch_bounds__((Mcu<H, V, Components>::THREADS), (RESIDENT<Mcu<H, V, Components>>))
    tally(Job job) {
  using M = Mcu<H, V, Components>;
  __shared__ TileMemory<M> memory;
  __shared__ unsigned counts[(1 + M::COLOUR) * SYMBOLS];
  for (int i = threadIdx.x; i < (1 + M::COLOUR) * SYMBOLS; i += M::THREADS) counts[i] = 0;
  const Tile tile(job);
  Tallier tallier{counts + (threadIdx.x >= M::LUMAS * WARP) * SYMBOLS};
  emit_block(job, tile, memory, tallier);
  __syncthreads();
  for (int i = threadIdx.x; i < (1 + M::COLOUR) * SYMBOLS; i += M::THREADS)
    if (counts[i]) atomicAdd(reinterpret_cast<Link*>(job.out[tile.picture]) + i, Link(counts[i]));
  if (threadIdx.x == 0 && tile.number == job.strip.tiles - 1)
    *job.carry_out[tile.picture] = {{tile.chain(job, PREDICTORS)[job.strip.tiles] & LINK_VALUE}};
}

// Strings of bits, of which only the length and the last 7 matter: length << 7 | bits.
struct Appending {
  template <class T>
  __device__ static T join(T earlier, T later) {
    const int length = int(min(later >> 7, T(7)));
    return (earlier & ~T(127)) + (later | (earlier << length & 127));
  }
};

// One block's bits, in the thread's local memory.
struct Writer {
  const unsigned* codes;
  unsigned* words;
  unsigned recent = 0;  // the last 32 bits
  int length = 0;

  __device__ void append(unsigned bits, int count) {
    const unsigned overflow = __funnelshift_l(recent, 0, count);
    recent = recent << count | bits;
    const int before = length;
    length += count;
    if ((before ^ length) & 32) words[before >> 5] = __funnelshift_r(recent, overflow, length);
  }

  __device__ void put(int symbol, unsigned amplitude) {
    const unsigned entry = codes[symbol];
    append(entry >> 5 | amplitude, entry & 31);
  }

  // Fills the last word with zeros.
  __device__ void finish() {
    if (length & 31) words[length >> 5] = recent << (-length & 31);
  }
};

// The bytes that end within a block's bits. The first may begin with bits of the blocks before.
struct Bytes {
  const unsigned* words;
  unsigned lead;
  int skew, count;

  // How many are 0xff. The zeros after the last bit keep an unfinished byte out.
  __device__ int stuffed() const {
    int total = 0;
    unsigned previous = lead;
    for (int i = 0; 4 * i < count; i++) {
      const unsigned word = __funnelshift_r(words[i], previous, skew);
      total += __popc(((word & word >> 4 & 0x0f0f0f0f) + 0x01010101) & 0x10101010);
      previous = words[i];
    }
    return total;
  }

  __device__ void write(unsigned char* to, int marker) const {
    unsigned previous = lead;
#pragma unroll 1
    for (int i = 0; 4 * i < count; i++) {
      const unsigned word = __funnelshift_r(words[i], previous, skew);
      previous = words[i];
#pragma unroll
      for (int at = 0; at < 4; at++) {
        const unsigned byte = word >> (24 - 8 * at) & 255;
        if (4 * i + at < count) *to++ = byte;
        if (byte == 255) *to++ = 0;
      }
    }
    if (marker) to[0] = 255, to[1] = marker;
  }
};

// Joins the threads' values in the order of the scan. Returns what comes before this thread's, and sets the total.
template <class Rule, int Slots>
__device__ inline unsigned scan_tile(unsigned (&values)[Slots][WARP], unsigned own, unsigned& total) {
  const int slot = threadIdx.x / WARP, lane = lane_index();
  values[slot][lane] = own;
  __syncthreads();
  unsigned in_mcu = 0, mcu = 0;
#pragma unroll
  for (int i = 0; i < Slots; i++) {
    if (i == slot) in_mcu = mcu;
    mcu = Rule::join(mcu, values[i][lane]);
  }
  const unsigned through = warp_scan<Rule>(mcu), before = __shfl_up_sync(ALL_LANES, through, 1);
  total = from_lane(through, WARP - 1);
  return Rule::join(lane ? before : 0u, in_mcu);
}

// Pixels to finished scan data, in one pass over memory. Each thread codes its block by itself. A chain then tells the
// tile where in a byte it begins, which settles the bytes to be stuffed; and another where in the file. The length is
// always counted, but nothing is written past the room.
template <int H, int V, int Components>
__global__ void __launch_bounds__((Mcu<H, V, Components>::THREADS), (RESIDENT<Mcu<H, V, Components>>))
    encode(Job job) {
  using M = Mcu<H, V, Components>;
  constexpr int MOST_WORDS = (16 + 11 + 63 * (16 + 10) + 7) / 32 + 1;  // the longest codes and amplitudes, and padding
  constexpr int FIRST_RESTART = 0xd0, END_OF_IMAGE = 0xd9;
  __shared__ TileMemory<M> memory;
  __shared__ unsigned lengths[2][M::SLOTS][WARP];
  __shared__ Link bits_before, bytes_before;
  const Tile tile(job);
  const bool last_slot = threadIdx.x / WARP == M::SLOTS - 1;  // The warp with the least to do follows the chains.
  const bool closes = last_slot && tile.closes && lane_index() == tile.count - 1;

  unsigned words[MOST_WORDS];
  copy_together<M::THREADS>(memory.codes, job.codes[tile.picture], 1 + M::COLOUR);
  Writer writer{memory.codes[threadIdx.x >= M::LUMAS * WARP].entries, words};
  emit_block(job, tile, memory, writer);
  if (closes) writer.append(127, 7);  // These fill the last byte, and the rest of them start none.
  writer.finish();

  unsigned tile_bits, tile_bytes;
  const unsigned in_tile = scan_tile<Appending>(lengths[0], writer.length << 7 | (writer.recent & 127), tile_bits);
  if (last_slot) {
    Link* links = tile.chain(job, BITS);
    const Link before = tile.opens ? 0 : look_back<Appending>(links, tile.number, tile_bits);
    if (lane_index() == 0) {
      if (tile.opens) publish_total(links, tile.number, tile_bits);
      bits_before = before;
    }
  }
  __syncthreads();

  const unsigned lead = Appending::join(unsigned(bits_before) & 1023, in_tile);
  const int skew = lead >> 7 & 7;
  const int marker = !closes ? 0 : tile.is_last ? END_OF_IMAGE : FIRST_RESTART + tile.interval % 8;
  const Bytes bytes{words, lead, skew, (skew + writer.length) / 8};
  const unsigned start = scan_tile<Adding>(lengths[1], bytes.count + bytes.stuffed() + 2 * closes, tile_bytes);
  if (last_slot) {
    const Link before = look_back<Adding>(tile.chain(job, BYTES), tile.number, tile_bytes);
    if (lane_index() == 0) bytes_before = before;
  }
  // Scattered bytes are slow to store, so they gather where the blocks were; but for noise, whose runs are long.
  unsigned char* gathered = reinterpret_cast<unsigned char*>(memory.blocks);
  const bool gathers = tile_bytes <= sizeof memory.blocks / 2;
  if (gathers) bytes.write(gathered + start, marker);
  __syncthreads();

  const Offset end = bytes_before + tile_bytes;
  if (threadIdx.x == 0 && tile.number == job.strip.tiles - 1) {
    const Link predictors = tile.chain(job, PREDICTORS)[job.strip.tiles] & LINK_VALUE;
    *job.carry_out[tile.picture] = {{predictors, Appending::join(bits_before, Link(tile_bits)) & 1023, Link(end)}};
  }
  if (end > job.out.stride) return;
  unsigned char* to = job.out[tile.picture] + bytes_before;
  if (!gathers) return bytes.write(to + start, marker);
  for (unsigned i = threadIdx.x; i < tile_bytes; i += M::THREADS) to[i] = gathered[i];
}
