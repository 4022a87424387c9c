#include "filters/_gpu/stencil.cuh"

// Made in Python by small.byte_mean.
struct ByteTaps {
  unsigned across[4][5];  // for a column at each place in its word: the weights, as bytes, of the words from there on
  unsigned down[5];       // which bring the sum of all weights to 2²⁴
};

// Box and Gaussian means of bytes over 3 × 3 and 5 × 5, half rounding up. Rows are weighed as they lie, four bytes to
// an instruction, so no pixel is ever unpacked; the mean ends as the top byte of a total.
template <int Size, int Channels>
__global__ void __launch_bounds__(THREADS, RESIDENT<10>)
    small_bytes(const char* source, char* target, Frame frame, ByteTaps taps) {
  constexpr int COLUMNS = 8;
  using Shape = Stencil<unsigned char, unsigned char, Size, Channels, COLUMNS>;

  Shape::run(source, target, frame, [&](typename Shape::Strip strip) {
    unsigned totals[RUN][COLUMNS];
#pragma unroll
    for (int row = 0; row < RUN + Size - 1; row++) {
      const auto packed = strip.read(row);
#pragma unroll
      for (int x = 0; x < COLUMNS; x++) {
        unsigned across = 0;
#pragma unroll
        for (int word = x / 4; word <= (x + Shape::HALO) / 4; word++) {
          across = dot_bytes(packed.words[word], taps.across[x % 4][word - x / 4], across);
        }
#pragma unroll
        for (int dy = 0; dy < Size; dy++) {
          if (row - dy >= 0 && row - dy < RUN)
            totals[row - dy][x] = across * taps.down[dy] + (dy ? totals[row - dy][x] : 1u << 23);
        }
      }
      if (row < Size - 1) continue;
      Packed<unsigned char, COLUMNS> means;
#pragma unroll
      for (int i = 0; i < COLUMNS / 4; i++) {
        const unsigned* own = totals[row - Size + 1] + 4 * i;
        means.words[i] = __byte_perm(__byte_perm(own[0], own[1], 0x73), __byte_perm(own[2], own[3], 0x73), 0x5410);
      }
      strip.write(row - Size + 1, means);
    }
  });
}
