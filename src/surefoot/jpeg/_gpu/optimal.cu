#include "jpeg/_gpu/job.cuh"

using Word = unsigned long long;

// As a DHT segment holds it.
struct Table {
  unsigned char counts[16], symbols[256];
};

constexpr int RESERVED = 256, OWNED = RESERVED / WARP + 1, LONGEST_CODE = 16;
constexpr int DEEPEST = 64;  // Each level takes 1.6 times the symbols of the one below.
constexpr Word NONE = ~Word(0);

__device__ inline Word least_above(const Word (&keys)[OWNED], Word floor) {
  Word least = NONE;
#pragma unroll
  for (int i = 0; i < OWNED; i++) least = keys[i] > floor ? min(least, keys[i]) : least;
#pragma unroll
  for (int bit = WARP / 2; bit; bit /= 2) least = min(least, __shfl_xor_sync(ALL_LANES, least, bit));
  return least;
}

// What tables.optimal does, but without a wait for the host. A warp makes one table: DC and AC of the luma, and then
// of the chroma. Each symbol holds the key of the tree that it is in, so a merge is a comparison.
__global__ void __launch_bounds__(WARP) build_tables(int per_picture,
                                                     Each<const Word> all_counts,  // [2, SYMBOLS]
                                                     Each<unsigned> all_codes,     // [2, SYMBOLS], as in Codes
                                                     Each<Table> tables) {         // [per_picture]
  __shared__ int census[DEEPEST];
  __shared__ unsigned char lengths_of[RESERVED];
  const int picture = blockIdx.x / per_picture, which = blockIdx.x % per_picture;
  const Word* counts = all_counts[picture];
  unsigned* codes = all_codes[picture];
  const int lane = lane_index(), is_ac = which % 2, first = which / 2 * SYMBOLS + (is_ac ? 0 : DC_SYMBOLS);
  const int symbols = is_ac ? DC_SYMBOLS : SYMBOLS - DC_SYMBOLS;
  Word keys[OWNED];  // count << 9 | RESERVED - symbol
  int lengths[OWNED] = {};
#pragma unroll
  for (int i = 0; i < OWNED; i++) {
    const int symbol = i * WARP + lane;
    const Word count = symbol < symbols ? counts[first + symbol] : symbol == RESERVED;
    keys[i] = count ? count << 9 | (RESERVED - symbol) : NONE;
  }
  while (true) {
    const Word rarest = least_above(keys, 0), next = least_above(keys, rarest);
    if (next == NONE) break;
#pragma unroll
    for (int i = 0; i < OWNED; i++)
      if (keys[i] <= next) keys[i] = rarest + (next & ~Word(511)), lengths[i]++;
  }

  Table& table = tables[picture][which];
  for (int i = lane; i < RESERVED; i += WARP) table.symbols[i] = 0;
  census[lane] = census[WARP + lane] = 0;
  __syncwarp();
#pragma unroll
  for (int i = 0; i < OWNED; i++) {
    if (lengths[i]) atomicAdd(&census[lengths[i]], 1);
    if (i * WARP < RESERVED) lengths_of[i * WARP + lane] = lengths[i];
  }
  __syncwarp();
  if (lane == 0) {
    for (int length = DEEPEST - 1; length > LONGEST_CODE; length--) {  // Figure K.3.
      while (census[length]) {
        int shorter = length - 2;
        while (!census[shorter]) shorter--;
        census[length] -= 2, census[length - 1]++, census[shorter + 1] += 2, census[shorter]--;
      }
    }
    int longest = LONGEST_CODE;
    while (!census[longest]) longest--;
    census[longest]--;
  }
  __syncwarp();

  // Symbols take the codes in the order of their lengths as they were before that limit.
  if (lane < LONGEST_CODE) table.counts[lane] = census[lane + 1];
  int ranks[OWNED - 1] = {};
  for (int other = 0; other < symbols; other++) {
    const int length = lengths_of[other];
    if (!length) continue;
#pragma unroll
    for (int i = 0; i < OWNED - 1; i++) ranks[i] += (length << 8 | other) < (lengths[i] << 8 | (i * WARP + lane));
  }
#pragma unroll
  for (int i = 0; i < OWNED - 1; i++) {
    if (!lengths[i]) continue;
    const int symbol = i * WARP + lane, size = symbol % 16;
    table.symbols[ranks[i]] = symbol;
    int length = 1, rest = ranks[i];
    unsigned code = 0;
    for (; rest >= census[length]; length++) rest -= census[length], code = 2 * (code + census[length]);
    codes[first + symbol] = (code + rest) << (size + 5) | (length + size);
  }
}
