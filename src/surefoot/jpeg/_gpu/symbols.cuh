// From a tile of up to 32 consecutive MCUs to the Huffman symbols of its blocks. A warp takes one slot, and a lane one
// MCU, so a warp's blocks share their tables and have about as many coefficients. A block stays in its lane's bank of
// shared memory. In registers it would need unrolled code that overflows the instruction cache, and fewer warps.
#include "jpeg/_gpu/dct.cuh"
#include "jpeg/_gpu/job.cuh"

template <class M>
struct __align__(16) TileMemory {
  Blocks blocks[M::SLOTS];
  Divisors divisors[1 + M::COLOUR];
  Codes codes[1 + M::COLOUR];
  int dc[M::SLOTS][WARP];
};

__device__ inline int bits_in(unsigned magnitude) { return 32 - __clz(magnitude); }

// The low bits of a value, as they follow its symbol.
__device__ inline unsigned amplitude(unsigned magnitude, int sign, int size) {
  return (magnitude ^ sign >> 31) & ~(~0u << size);
}

__device__ inline unsigned two_halves(int low, int high) { return __byte_perm(low, high, 0x5410); }

__device__ inline void transform_rows(Blocks& blocks) {
#pragma unroll 2
  for (int row = 0; row < 8; row++) {
    unsigned* words = &blocks[row][0][lane_index()];
    const unsigned samples[2] = {words[0], words[WARP]};
    int x[8];
#pragma unroll
    for (int i = 0; i < 8; i++) x[i] = byte_of(samples, i);
    forward_dct<1, 2>(x);
#pragma unroll
    for (int i = 0; i < 4; i++) words[i * WARP] = two_halves(x[2 * i], x[2 * i + 1]);
  }
}

// Sets a bit of `sent`, counted from the highest, for each coefficient that quantises to other than 0.
template <int Pair, int At = 0>
__device__ inline void mark(const int (&x)[16], const Divisors& divisors, unsigned (&sent)[2]) {
  if constexpr (At < 16) {
    constexpr int POSITION = At / 2 * 8 + 2 * Pair + At % 2, K = zigzag_position(POSITION);
    if (K && unsigned(abs(x[At])) >= divisors.halves[POSITION]) sent[K / 32] |= 0x80000000u >> K % 32;
    mark<Pair, At + 1>(x, divisors, sent);
  }
}

// Two columns. Returns the first coefficient.
template <int Pair>
__device__ inline int transform_columns(Blocks& blocks, const Divisors& divisors, unsigned (&sent)[2]) {
  int x[16];
#pragma unroll
  for (int row = 0; row < 8; row++) {
    const int word = blocks[row][Pair][lane_index()];
    x[2 * row] = short(word), x[2 * row + 1] = word >> 16;
  }
  forward_dct<2, -2>(x);
  forward_dct<2, -2>(x + 1);
#pragma unroll
  for (int row = 0; row < 8; row++) blocks[row][Pair][lane_index()] = two_halves(x[2 * row], x[2 * row + 1]);
  mark<Pair>(x, divisors, sent);
  return x[0];
}

template <class Sink>
__device__ inline void emit_ac(const Blocks& blocks, const Divisors& divisors, const unsigned (&sent)[2], Sink& sink) {
  constexpr int END_OF_BLOCK = 0x00, SIXTEEN_ZEROS = 0xf0;
  const char* block = reinterpret_cast<const char*>(&blocks[0][0][lane_index()]);
  int last = 0;
#pragma unroll
  for (int word = 0; word < 2; word++) {
#pragma unroll 1
    for (unsigned left = sent[word]; left;) {
      const int skipped = __clz(left), k = 32 * word + skipped;
      left ^= 0x80000000u >> skipped;
      const uint2 divisor = divisors.zigzag[k];
      const int value = *reinterpret_cast<const short*>(block + (divisor.x >> 16));
      const unsigned magnitude = __umulhi(abs(value) + (divisor.x & 0xffff), divisor.y);
      int run = k - last - 1;
#pragma unroll 1
      for (; run > 15; run -= 16) sink.put(SIXTEEN_ZEROS, 0);
      const int size = bits_in(magnitude);
      sink.put(16 * run + size, amplitude(magnitude, value, size));
      last = k;
    }
  }
  if (last < 63) sink.put(END_OF_BLOCK, 0);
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
  sample_tile<M>(pixels, job.data[tile.picture], tile.first, tile.count, memory.blocks);
  __syncthreads();

  const Divisors& divisors = memory.divisors[component > 0];
  Blocks& blocks = memory.blocks[slot];
  const bool active = lane < tile.count;
  unsigned sent[2] = {};
  int sum = 0;
  if (active) {
    transform_rows(blocks);
    sum = transform_columns<0>(blocks, divisors, sent) - 64 * 128;  // Centring the samples would change nothing else.
  }
  const int rounded = __umulhi(abs(sum) + divisors.halves[0], divisors.zigzag[0].y), dc = sum < 0 ? -rounded : rounded;
  memory.dc[slot][lane] = dc;
  __syncthreads();

  // The next tile gets its predictors before the rest of the transform, which then hides the wait for ours.
  Link* predictors = tile.chain(job, PREDICTORS);
  if (threadIdx.x == 0) {
    const int last = tile.count - 1;
    Link packed = memory.dc[last_real<M>(pixels, tile.first + last, M::LUMAS - 1)][last] & 0xffff;
#pragma unroll
    for (int i = M::LUMAS; i < M::SLOTS; i++) packed |= Link(memory.dc[i][last] & 0xffff) << 16 * (i - M::LUMAS + 1);
    publish_total(predictors, tile.number, packed);
  }
  if (!active) return;
  transform_columns<1>(blocks, divisors, sent);
  transform_columns<2>(blocks, divisors, sent);
  transform_columns<3>(blocks, divisors, sent);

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
  if (fills) sent[0] = sent[1] = 0;
  emit_ac(blocks, divisors, sent, sink);
}
