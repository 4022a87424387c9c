// From a tile of up to 32 consecutive MCUs to the Huffman symbols of its blocks. A warp takes one slot, and a lane one
// MCU, so a warp's blocks share their tables and have about as many coefficients. A block never leaves the registers.
#include "jpeg/_gpu/dct.cuh"
#include "jpeg/_gpu/sampling.cuh"
#include "runtime/chain.cuh"

// For the luma, or for the chroma. Both are made in Python by launches.
struct __align__(16) Divisors {
  unsigned halves[64], reciprocals[64];  // in zigzag order; the reciprocals times 2^32
};

struct __align__(16) Codes {
  unsigned entries[SYMBOLS];  // (code << size) << 5 | length + size; those of DC begin at DC_SYMBOLS
};

// A strip is a run of MCUs in the order of the scan. No tile spans two restart intervals.
struct Strip {
  int first, stop;      // MCUs, counted from the picture's first
  int total, interval;  // MCUs in the picture; and in an interval, which may be all
  int first_tile, tiles;
};

enum Chains { PREDICTORS, BITS, BYTES, CHAINS };

// What one strip hands to the next: the last link of each chain.
struct Carry {
  Link values[CHAINS];
};

struct Job {
  Pixels pixels;
  Strip strip;
  Carry carry;
  const Divisors* divisors;  // [2]
  const Codes* codes;        // [2]
  Link* links;               // zeros: the counter of tiles, and then the chains
  Carry* carry_out;
  void* out;    // the counts, or the scan
  Offset room;  // for the scan

  __device__ Link* chain(int which) const { return links + 1 + Offset(which) * (strip.tiles + 1); }
};

struct Tile {
  int number;        // within the strip
  int first, count;  // MCUs, from the strip's first
  int interval;      // the number of its restart interval
  bool opens, closes, is_last;  // the interval; the picture

  // Called by all threads.
  __device__ explicit Tile(const Job& job) : number(take_tile(job.links)) {
    const Strip& strip = job.strip;
    if (number == 0 && threadIdx.x == 0) {
#pragma unroll
      for (int which = 0; which < CHAINS; which++) publish_total(job.chain(which), -1, job.carry.values[which]);
    }
    const int per_interval = (strip.interval + WARP - 1) / WARP, overall = strip.first_tile + number;
    interval = overall / per_interval;
    const int opening = interval * strip.interval, closing = min(opening + strip.interval, strip.total);
    const int whole = opening + (overall - interval * per_interval) * WARP;
    const int start = max(whole, strip.first), stop = min(min(whole + WARP, closing), strip.stop);
    first = start - strip.first, count = stop - start;
    opens = start == opening, closes = stop == closing, is_last = stop == strip.total;
  }
};

template <class M>
struct __align__(16) TileMemory {
  uint2 samples[M::SLOTS][8][WARP];
  Divisors divisors[1 + M::COLOUR];
  Codes codes[1 + M::COLOUR];
  int dc[M::SLOTS][WARP];
};

__device__ inline int bits_in(unsigned magnitude) { return 32 - __clz(magnitude); }

// The low bits of a value, as they follow its symbol.
__device__ inline unsigned amplitude(unsigned magnitude, int sign, int size) {
  return (magnitude ^ sign >> 31) & ~(~0u << size);
}

// Unrolled by recursion, so that each position is a constant.
template <int K, class Sink>
__device__ inline void emit_ac(const int (&x)[64], const Divisors& divisors, int& next, Sink& sink) {
  constexpr int END_OF_BLOCK = 0x00, SIXTEEN_ZEROS = 0xf0;
  if constexpr (K < 64) {
    constexpr int POSITION = natural_position(K);
    const unsigned size_of = abs(x[POSITION]), half = divisors.halves[K];
    if (size_of >= half) {
      const unsigned magnitude = __umulhi(size_of + half, divisors.reciprocals[K]);
      int run = 16 * K - next;  // times 16, as in a symbol
      if constexpr (K > 16) {
#pragma unroll 1
        for (; run > SIXTEEN_ZEROS; run -= 256) sink.put(SIXTEEN_ZEROS, 0);
      }
      const int size = bits_in(magnitude);
      sink.put(run + size, amplitude(magnitude, x[POSITION], size));
      next = 16 * (K + 1);
    }
    emit_ac<K + 1>(x, divisors, next, sink);
  } else if (next < 16 * 64) {
    sink.put(END_OF_BLOCK, 0);
  }
}

// The last luma block of an MCU, up to `slot`, that has pixels. The others only fill the MCU, and repeat the DC.
template <class M>
__device__ inline int last_real(const Pixels& pixels, int mcu, int slot) {
  if (M::LUMAS == 1) return slot;
  const unsigned columns = (pixels.width + 8 * M::ACROSS - 1) / (8 * M::ACROSS), row = mcu / columns;
  const int last_row = (pixels.height - 1) / 8 - row * M::DOWN;
  const int last_column = min((pixels.width - 1) / 8 - int(mcu - row * columns) * M::ACROSS, M::ACROSS - 1);
  if (slot / M::ACROSS > last_row) return last_row * M::ACROSS + last_column;
  return slot - slot % M::ACROSS + min(slot % M::ACROSS, last_column);
}

// Gives `sink.put(symbol, amplitude)` each symbol of this thread's block. All threads must call it.
template <class M, class Sink>
__device__ inline void emit_block(const Job& job, const Tile& tile, TileMemory<M>& memory, Sink& sink) {
  const Pixels& pixels = job.pixels;
  const int slot = threadIdx.x / WARP, lane = lane_index(), component = max(slot - M::LUMAS + 1, 0);
  copy_together<M::THREADS>(memory.divisors, job.divisors, 1 + M::COLOUR);
  sample_tile<M>(pixels, tile.first, tile.count, memory.samples);
  __syncthreads();

  const Divisors& divisors = memory.divisors[component > 0];
  const bool active = lane < tile.count;
  int x[64];
#pragma unroll
  for (int row = 0; row < 8; row++) {
    const uint2 pair = memory.samples[slot][row][active ? lane : 0];
    const unsigned words[2] = {pair.x, pair.y};
#pragma unroll
    for (int i = 0; i < 8; i++) x[8 * row + i] = byte_of(words, i);
    forward_dct<1, 2>(x + 8 * row);
  }
  forward_dct<8, -2>(x);
  const int sum = x[0] - 64 * 128;  // Centring the samples would change nothing else.
  const int rounded = __umulhi(abs(sum) + divisors.halves[0], divisors.reciprocals[0]);
  const int dc = sum < 0 ? -rounded : rounded;
  memory.dc[slot][lane] = dc;
  __syncthreads();

  // The next tile gets its predictors before the rest of the transform, which then hides the wait for ours.
  Link* predictors = job.chain(PREDICTORS);
  if (threadIdx.x == 0) {
    const int last = tile.count - 1;
    Link packed = memory.dc[last_real<M>(pixels, tile.first + last, M::LUMAS - 1)][last] & 0xffff;
#pragma unroll
    for (int i = M::LUMAS; i < M::SLOTS; i++) packed |= Link(memory.dc[i][last] & 0xffff) << 16 * (i - M::LUMAS + 1);
    publish_total(predictors, tile.number, packed);
  }
#pragma unroll
  for (int column = 1; column < 8; column++) forward_dct<8, -2>(x + column);
  if (!active) return;

  const int mcu = tile.first + lane;
  int predictor = 0;
  if (slot && !component) {
    predictor = memory.dc[last_real<M>(pixels, mcu, slot - 1)][lane];
  } else if (lane) {
    predictor = memory.dc[component ? slot : last_real<M>(pixels, mcu - 1, M::LUMAS - 1)][lane - 1];
  } else if (!tile.opens) {
    predictor = short(await_previous(predictors, tile.number) >> 16 * component);
  }
  const bool fills = !component && last_real<M>(pixels, mcu, slot) != slot;
  const int difference = fills ? 0 : dc - predictor, size = bits_in(abs(difference));
  sink.put(DC_SYMBOLS + size, amplitude(abs(difference), difference, size));
  int next = 16;
  if (fills) emit_ac<64>(x, divisors, next, sink);
  else emit_ac<1>(x, divisors, next, sink);
}
