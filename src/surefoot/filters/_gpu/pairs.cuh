// Keys for the small windows, two to a word where that pays.
#include "filters/_gpu/keys.cuh"
#include "filters/_gpu/packed.cuh"

// From Hopper on, one instruction compares two pairs of 16 bits. Before, it takes more than two plain ones.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
constexpr bool HAS_PAIRS = false;
#else
constexpr bool HAS_PAIRS = true;
#endif

template <bool Pairs>
__device__ inline unsigned least(unsigned a, unsigned b) { return Pairs ? __vminu2(a, b) : min(a, b); }

template <bool Pairs>
__device__ inline unsigned greatest(unsigned a, unsigned b) { return Pairs ? __vmaxu2(a, b) : max(a, b); }

// A thread's `Columns` columns as COUNT words. A pair is a column and the one COUNT further on.
template <class Key, int Columns>
struct KeyWords {
  static constexpr bool PAIRS = HAS_PAIRS && sizeof(Key) < 4;
  static constexpr int COUNT = PAIRS ? Columns / 2 : Columns;

  template <int Span>
  __device__ static unsigned take(const Packed<Key, Span>& pixels, int a, unsigned flip) {
    [[maybe_unused]] const Packed<Key, Span> keys = pixels.flipped(flip);
    [[maybe_unused]] const int b = a + COUNT;
    if constexpr (!PAIRS) {
      return sizeof(Key) == 4 ? to_key(pixels.bits(a), flip) : keys.bits(a);
    } else if constexpr (sizeof(Key) == 1) {  // A doubled byte sorts as the byte does.
      return __byte_perm(keys.words[a / 4], keys.words[b / 4], 0x4400 + a % 4 * 0x11 + b % 4 * 0x1100);
    } else {
      return __byte_perm(keys.words[a / 2], keys.words[b / 2], 0x5410 + a % 2 * 0x22 + b % 2 * 0x2200);
    }
  }

  __device__ static Packed<Key, Columns> pixels(const unsigned (&words)[COUNT], unsigned flip) {
    if constexpr (PAIRS && sizeof(Key) == 1) {
      unsigned halves[Columns / 2];  // two pixels each
#pragma unroll
      for (int x = 0; x < COUNT; x += 2) {
        halves[x / 2] = __byte_perm(words[x], words[x + 1], 0x6240);
        halves[(x + COUNT) / 2] = halves[x / 2] >> 16;
      }
      Packed<Key, Columns> keys;
#pragma unroll
      for (int i = 0; i < Columns / 4; i++) keys.words[i] = __byte_perm(halves[2 * i], halves[2 * i + 1], 0x5410);
      return keys.flipped(flip);
    } else {
      unsigned values[Columns];
#pragma unroll
      for (int x = 0; x < Columns; x++)
        values[x] = sizeof(Key) == 4 ? from_key(words[x % COUNT], flip) : words[x % COUNT] >> x / COUNT * 16;
      return Packed<Key, Columns>::of(values).flipped(sizeof(Key) == 4 ? 0 : flip);
    }
  }
};
