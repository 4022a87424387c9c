#include "filters/_gpu/stencil.cuh"
#include "filters/_gpu/pairs.cuh"

// Erosion and dilation over 3 × 3 and 5 × 5, as the greatest key. A full square takes the greatest of each row once,
// for all the windows that hold it. A footprint tests a bit for each tap.
template <class Key, bool Full, int Size, int Channels>
__global__ void __launch_bounds__(THREADS, 8)
    small_extreme(const char* source, char* target, Frame frame, unsigned flip,
                  unsigned footprint) {  // a bit for each pixel, row by row
  constexpr int COLUMNS = sizeof(Key) == 1 ? 8 : 4;
  using Shape = Stencil<Key, Key, Size, Channels, COLUMNS>;
  using Keys = KeyWords<Key, COLUMNS>;

  Shape::run(source, target, frame, [&](typename Shape::Strip strip) {
    unsigned best[RUN][Keys::COUNT] = {};
#pragma unroll
    for (int row = 0; row < RUN + Size - 1; row++) {
      const auto packed = strip.read(row);
#pragma unroll
      for (int x = 0; x < Keys::COUNT; x++) {
        unsigned keys[Size], across = 0;
#pragma unroll
        for (int dx = 0; dx < Size; dx++) {
          keys[dx] = Keys::take(packed, x + dx * Channels, flip);
          across = dx ? greatest<Keys::PAIRS>(across, keys[dx]) : keys[dx];
        }
#pragma unroll
        for (int dy = 0; dy < Size; dy++) {
          if (row - dy < 0 || row - dy >= RUN) continue;
          unsigned& own = best[row - dy][x];
          if constexpr (Full) {
            own = dy ? greatest<Keys::PAIRS>(own, across) : across;
          } else {
#pragma unroll
            for (int dx = 0; dx < Size; dx++) {
              if (footprint >> (dy * Size + dx) & 1) own = greatest<Keys::PAIRS>(own, keys[dx]);
            }
          }
        }
      }
      if (row >= Size - 1) strip.write(row - Size + 1, Keys::pixels(best[row - Size + 1], flip));
    }
  });
}
