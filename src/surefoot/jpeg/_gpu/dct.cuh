// libjpeg's "islow" transforms: the algorithm of Loeffler, Ligtenberg and Moschytz (1989), with 13-bit constants.
// Sums are unsigned, so that those of a damaged file wrap.

constexpr int CONSTANT_BITS = 13;

// Where the coefficient that is sent k-th lies in its block.
__device__ constexpr int natural_position(int k) {
  int diagonal = 0;
  const int nearest = k < 32 ? k : 63 - k;  // The second half mirrors the first.
  while ((diagonal + 1) * (diagonal + 2) / 2 <= nearest) diagonal++;
  const int along = nearest - diagonal * (diagonal + 1) / 2, row = diagonal % 2 ? along : diagonal - along;
  const int position = 8 * row + diagonal - row;
  return k < 32 ? position : 63 - position;
}

__device__ constexpr int zigzag_position(int natural) {
  int k = 0;
  while (natural_position(k) != natural) k++;
  return k;
}

// Both directions share these two rotations, whose matrices are symmetric. `round` is added to each result.
__device__ inline void rotate_even(unsigned& a, unsigned& b, unsigned round) {
  const unsigned both = (a + b) * 4433 + round;
  a = both + a * 6270;
  b = both - b * 15137;
}

__device__ inline void rotate_odd(unsigned& a, unsigned& b, unsigned& c, unsigned& d, unsigned round) {
  const unsigned all = (a + c + b + d) * 9633 + round;
  const unsigned ac = all - (a + c) * 16069, bd = all - (b + d) * 3196, ad = (a + d) * 7373, bc = (b + c) * 20995;
  a = a * 2446 + ac - ad;
  b = b * 16819 + bd - bc;
  c = c * 25172 + ac - bc;
  d = d * 12299 + bd - ad;
}

// Eight values, Stride apart, in place. The results gain Gain bits, or lose them.
template <int Stride, int Gain>
__device__ inline void forward_dct(int* x) {
  constexpr int SHIFT = CONSTANT_BITS - Gain, ROUND = 1 << (SHIFT - 1);
  int sums[4];
  unsigned differences[4];
#pragma unroll
  for (int i = 0; i < 4; i++)
    sums[i] = x[i * Stride] + x[(7 - i) * Stride], differences[i] = x[i * Stride] - x[(7 - i) * Stride];
  const int outer = sums[0] + sums[3], inner = sums[1] + sums[2];
  if constexpr (Gain > 0) {
    x[0] = (outer + inner) * (1 << Gain), x[4 * Stride] = (outer - inner) * (1 << Gain);
  } else {
    constexpr int HALF = 1 << (-Gain - 1);
    x[0] = (outer + inner + HALF) >> -Gain, x[4 * Stride] = (outer - inner + HALF) >> -Gain;
  }
  unsigned second = sums[0] - sums[3], sixth = sums[1] - sums[2];
  rotate_even(second, sixth, ROUND);
  x[2 * Stride] = int(second) >> SHIFT, x[6 * Stride] = int(sixth) >> SHIFT;
  rotate_odd(differences[3], differences[2], differences[1], differences[0], ROUND);
#pragma unroll
  for (int i = 0; i < 4; i++) x[(2 * i + 1) * Stride] = int(differences[i]) >> SHIFT;
}

template <int Stride, int Shift>
__device__ inline void inverse_dct(int* x) {
  unsigned second = x[2 * Stride], sixth = x[6 * Stride], odd[4];
  rotate_even(second, sixth, 1 << (Shift - 1));
  constexpr unsigned ROUND = 1 << (Shift - 1);
  const unsigned sum = (unsigned(x[0]) + x[4 * Stride]) << CONSTANT_BITS;
  const unsigned difference = (unsigned(x[0]) - x[4 * Stride]) << CONSTANT_BITS;
  const unsigned even[4] = {sum + second, difference + sixth, difference - sixth + 2 * ROUND, sum - second + 2 * ROUND};
#pragma unroll
  for (int i = 0; i < 4; i++) odd[i] = x[(2 * i + 1) * Stride];
  rotate_odd(odd[3], odd[2], odd[1], odd[0], 0);
#pragma unroll
  for (int i = 0; i < 4; i++)
    x[i * Stride] = int(even[i] + odd[i]) >> Shift, x[(7 - i) * Stride] = int(even[i] - odd[i]) >> Shift;
}
