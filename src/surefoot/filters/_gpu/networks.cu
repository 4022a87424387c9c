#include "filters/_gpu/stencil.cuh"
#include "filters/_gpu/keys.cuh"

// From Hopper on, one instruction compares two pairs of 16 bits. Before, it takes more than two plain ones.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
constexpr bool HAS_PAIRS = false;
#else
constexpr bool HAS_PAIRS = true;
#endif

// Keys in rising order. With `Pairs`, each word is two of 16 bits, which belong to different windows.
template <bool Pairs, int Count>
struct Sorted {
  unsigned at[Count ? Count : 1];

  __device__ static unsigned least(unsigned a, unsigned b) { return Pairs ? __vminu2(a, b) : min(a, b); }
  __device__ static unsigned greatest(unsigned a, unsigned b) { return Pairs ? __vmaxu2(a, b) : max(a, b); }

  __device__ static Sorted of(const unsigned* keys) {
    if constexpr (Count == 1) return {{keys[0]}};
    else return Sorted<Pairs, Count / 2>::of(keys).merged(Sorted<Pairs, Count - Count / 2>::of(keys + Count / 2));
  }

  template <int First>
  __device__ auto every_other() const {
    Sorted<Pairs, (Count + 1 - First) / 2> half = {};
#pragma unroll
    for (int i = First; i < Count; i += 2) half.at[i / 2] = at[i];
    return half;
  }

  // Batcher's odd-even merge. The compiler drops the comparisons whose ranks are never used.
  template <int Other>
  __device__ Sorted<Pairs, Count + Other> merged(const Sorted<Pairs, Other>& other) const {
    if constexpr (Count == 0) {
      return other;
    } else if constexpr (Other == 0) {
      return *this;
    } else if constexpr (Count + Other == 2) {
      return {{least(at[0], other.at[0]), greatest(at[0], other.at[0])}};
    } else {
      constexpr int EVENS = (Count + 1) / 2 + (Other + 1) / 2, ODDS = Count + Other - EVENS;
      const auto evens = every_other<0>().merged(other.template every_other<0>());
      const auto odds = every_other<1>().merged(other.template every_other<1>());
      Sorted<Pairs, Count + Other> all;
      all.at[0] = evens.at[0];
      all.at[Count + Other - 1] = EVENS == ODDS ? odds.at[ODDS - 1] : evens.at[EVENS - 1];
#pragma unroll
      for (int i = 0; i < (Count + Other - 1) / 2; i++) {
        all.at[2 * i + 1] = least(odds.at[i], evens.at[i + 1]);
        all.at[2 * i + 2] = greatest(odds.at[i], evens.at[i + 1]);
      }
      return all;
    }
  }

  // The median of these and a shorter list: the least top of any lower half that the two can make up.
  template <int Other>
  __device__ unsigned median_with(const Sorted<Pairs, Other>& other) const {
    constexpr int MIDDLE = (Count + Other) / 2;
    unsigned median = at[MIDDLE];
#pragma unroll
    for (int taken = 1; taken <= Other; taken++) median = least(median, greatest(at[MIDDLE - taken], other.at[taken - 1]));
    return median;
  }
};

template <int Count, class List>
__device__ inline auto merge_all(const List* lists) {
  if constexpr (Count == 1) return lists[0];
  else return merge_all<Count - 1>(lists).merged(lists[Count - 1]);
}

// Medians of 3 × 3 to 7 × 7 by sorting networks that share their work down a column. Each row of a window is sorted once
// for all the windows that hold it, and merged once with its neighbour. Two results, one above the other, then share
// all but one row.
template <class Key, int Size, int Channels>
__global__ void __launch_bounds__(THREADS, Size < 7 ? 4 : 2)
    small_median(const char* source, char* target, Frame frame, unsigned flip) {
  constexpr bool IS_FLOAT = sizeof(Key) == 4, PAIRS = HAS_PAIRS && !IS_FLOAT;
  constexpr int COLUMNS = (Size == 3 ? 8 : 4) / sizeof(Key), LISTS = PAIRS ? COLUMNS / 2 : COLUMNS;
  using Shape = Stencil<Key, Key, Size, Channels, COLUMNS>;
  using Row = Sorted<PAIRS, Size>;

  Shape::run(source, target, frame, [&](typename Shape::Strip strip) {
    Row rows[LISTS][RUN + Size - 1];
    Sorted<PAIRS, 2 * Size> couples[LISTS][(RUN + Size - 3) / 2];  // rows 1 and 2, 3 and 4, ...
#pragma unroll
    for (int row = 0; row < RUN + Size - 1; row++) {
      const auto packed = strip.read(row).flipped(flip);
#pragma unroll
      for (int x = 0; x < LISTS; x++) {
        unsigned keys[Size];
#pragma unroll
        for (int dx = 0; dx < Size; dx++) {
          const int a = x + dx * Channels, b = a + LISTS;
          if constexpr (!PAIRS) {
            keys[dx] = IS_FLOAT ? to_key(packed.bits(a), 0u) : packed.bits(a);
          } else if constexpr (sizeof(Key) == 1) {  // A doubled byte sorts as the byte does.
            keys[dx] = __byte_perm(packed.words[a / 4], packed.words[b / 4], 0x4400 + a % 4 * 0x11 + b % 4 * 0x1100);
          } else {
            keys[dx] = __byte_perm(packed.words[a / 2], packed.words[b / 2], 0x5410 + a % 2 * 0x22 + b % 2 * 0x2200);
          }
        }
        rows[x][row] = Row::of(keys);
        if (row && row % 2 == 0) couples[x][row / 2 - 1] = rows[x][row - 1].merged(rows[x][row]);
      }
      if (row < Size || row % 2 == 0) continue;

      const int y = row - Size;
      unsigned results[2][COLUMNS];
#pragma unroll
      for (int x = 0; x < LISTS; x++) {
        const auto shared = merge_all<Size / 2>(&couples[x][y / 2]);
#pragma unroll
        for (int lower = 0; lower < 2; lower++) {
          const Row& own = rows[x][lower ? row : y];
          const unsigned median = shared.median_with(own);
          if constexpr (IS_FLOAT) {
            const bool spoilt = max(shared.at[Size * (Size - 1) - 1], own.at[Size - 1]) == NAN_KEY<unsigned>;
            results[lower][x] = from_key(spoilt ? NAN_KEY<unsigned> : median, 0u);
          } else {
            results[lower][x] = median ^ flip;
            if constexpr (PAIRS) results[lower][x + LISTS] = (median ^ flip) >> 16;
          }
        }
      }
      strip.write(y, results[0]);
      strip.write(y + 1, results[1]);
    }
  });
}
