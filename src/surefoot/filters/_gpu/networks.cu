#include "filters/_gpu/stencil.cuh"
#include "filters/_gpu/pairs.cuh"

// Keys in rising order.
template <bool Pairs, int Count>
struct Sorted {
  unsigned at[Count ? Count : 1];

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
      return {{least<Pairs>(at[0], other.at[0]), greatest<Pairs>(at[0], other.at[0])}};
    } else {
      constexpr int EVENS = (Count + 1) / 2 + (Other + 1) / 2, ODDS = Count + Other - EVENS;
      const auto evens = every_other<0>().merged(other.template every_other<0>());
      const auto odds = every_other<1>().merged(other.template every_other<1>());
      Sorted<Pairs, Count + Other> all;
      all.at[0] = evens.at[0];
      all.at[Count + Other - 1] = EVENS == ODDS ? odds.at[ODDS - 1] : evens.at[EVENS - 1];
#pragma unroll
      for (int i = 0; i < (Count + Other - 1) / 2; i++) {
        all.at[2 * i + 1] = least<Pairs>(odds.at[i], evens.at[i + 1]);
        all.at[2 * i + 2] = greatest<Pairs>(odds.at[i], evens.at[i + 1]);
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
    for (int taken = 1; taken <= Other; taken++)
      median = least<Pairs>(median, greatest<Pairs>(at[MIDDLE - taken], other.at[taken - 1]));
    return median;
  }
};

template <int Count, class List>
__device__ inline auto merge_all(const List* lists) {
  if constexpr (Count == 1) return lists[0];
  else return merge_all<Count - 1>(lists).merged(lists[Count - 1]);
}

// Medians of 3 × 3 to 7 × 7 by sorting networks that share their work down a column. Each row of a window is sorted
// once for all the windows that hold it, and merged once with its neighbour. Two results, one above the other, then
// share all but one row.
template <class Key, int Size, int Channels>
__global__ void __launch_bounds__(THREADS, Size == 3 ? 8 : Size == 5 ? 6 : 3)
    small_median(const char* source, char* target, Frame frame, unsigned flip) {
  constexpr int COLUMNS = (Size == 3 ? 8 : 4) / sizeof(Key);
  using Shape = Stencil<Key, Key, Size, Channels, COLUMNS>;
  using Keys = KeyWords<Key, COLUMNS>;
  using Row = Sorted<Keys::PAIRS, Size>;

  Shape::run(source, target, frame, [&](typename Shape::Strip strip) {
    Row rows[Keys::COUNT][RUN + Size - 1];
    Sorted<Keys::PAIRS, 2 * Size> couples[Keys::COUNT][(RUN + Size - 3) / 2];  // rows 1 and 2, 3 and 4, ...
#pragma unroll
    for (int row = 0; row < RUN + Size - 1; row++) {
      const auto packed = strip.read(row);
#pragma unroll
      for (int x = 0; x < Keys::COUNT; x++) {
        unsigned keys[Size];
#pragma unroll
        for (int dx = 0; dx < Size; dx++) keys[dx] = Keys::take(packed, x + dx * Channels, flip);
        rows[x][row] = Row::of(keys);
        if (row && row % 2 == 0) couples[x][row / 2 - 1] = rows[x][row - 1].merged(rows[x][row]);
      }
      if (row < Size || row % 2 == 0) continue;

      const int y = row - Size;
      unsigned medians[2][Keys::COUNT];
#pragma unroll
      for (int x = 0; x < Keys::COUNT; x++) {
        const auto shared = merge_all<Size / 2>(&couples[x][y / 2]);
#pragma unroll
        for (int lower = 0; lower < 2; lower++) {
          const Row& own = rows[x][lower ? row : y];
          const bool spoilt =
              sizeof(Key) == 4 && max(shared.at[Size * (Size - 1) - 1], own.at[Size - 1]) == NAN_KEY<unsigned>;
          medians[lower][x] = spoilt ? NAN_KEY<unsigned> : shared.median_with(own);
        }
      }
      strip.write(y, Keys::pixels(medians[0], flip));
      strip.write(y + 1, Keys::pixels(medians[1], flip));
    }
  });
}
