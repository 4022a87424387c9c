#include "filters/_gpu/stencil.cuh"
#include "filters/_gpu/arithmetic.cuh"

// Weighted sums over 3 × 3 and 5 × 5, at the speed of a copy. A thread reads each row of its strip once,
// and adds it to the totals of the `Size` results whose windows hold it.
template <class Arithmetic, bool Separable, int Size, int Channels>
__global__ void __launch_bounds__(THREADS, 8)
    small_window(const char* source, char* target, Frame frame,
                 Taps<typename Arithmetic::Weight, SMALL_TAPS> taps) {  // along x and then y, or [Size, Size]
  using In = typename Arithmetic::In;
  using Value = typename Arithmetic::Value;
  constexpr int COLUMNS = sizeof(In) == 1 && sizeof(typename Arithmetic::Out) == 1 ? 8 : 4;
  using Shape = Stencil<In, typename Arithmetic::Out, Size, Channels, COLUMNS>;

  Shape::run(source, target, frame, [&](typename Shape::Strip strip) {
    typename Arithmetic::Total totals[RUN][COLUMNS] = {};
#pragma unroll
    for (int row = 0; row < RUN + Size - 1; row++) {
      Value values[Shape::SPAN];
      Arithmetic::read(values, strip.read(row), taps.flip);
#pragma unroll
      for (int x = 0; x < COLUMNS; x++) {
        Value across = 0;
        if constexpr (Separable) {
#pragma unroll
          for (int dx = 0; dx < Size; dx++) across = Arithmetic::add(across, values[x + dx * Channels], taps.at[dx]);
        }
#pragma unroll
        for (int dy = 0; dy < Size; dy++) {
          if (row - dy < 0 || row - dy >= RUN) continue;
          auto& total = totals[row - dy][x];
          if constexpr (Separable) {
            total = Arithmetic::add(total, across, taps.at[Size + dy]);
          } else {
#pragma unroll
            for (int dx = 0; dx < Size; dx++)
              total = Arithmetic::add(total, values[x + dx * Channels], taps.at[dy * Size + dx]);
          }
        }
      }
      if (row >= Size - 1) {
        unsigned results[COLUMNS];
#pragma unroll
        for (int x = 0; x < COLUMNS; x++)
          results[x] = Arithmetic::finish(totals[row - Size + 1][x], taps.scale, taps.flip);
        strip.write(row - Size + 1, Packed<typename Arithmetic::Out, COLUMNS>::of(results));
      }
    }
  });
}
