// Weighted sums over any window. Each reads a source that already has its border, and begins at the first window's
// corner.
#include "filters/_gpu/items.cuh"
#include "filters/_gpu/kinds.cuh"

// Taps in `outer` runs of `inner`, each run summed by itself. Every thread reads the same weight at once, and its
// neighbours' pixels come from L1.
template <class Work>
__global__ void weigh(Stack source, Stack target, int target_kind,
                      const Work* weights,  // [outer, inner]
                      int outer, Offset outer_step, int inner, Offset inner_step,  // steps in elements
                      double scale) {
  Item item;
  if (!item.find(target)) return;
  const Work* corners[LINES];
  Work totals[LINES] = {};
#pragma unroll
  for (int line = 0; line < LINES; line++) corners[line] = item.in<Work>(source, line);
  for (int run = 0; run < outer; run++) {
    Work sums[LINES] = {};
#pragma unroll 4
    for (int tap = 0; tap < inner; tap++) {
      const Work weight = *weights++;
#pragma unroll
      for (int line = 0; line < LINES; line++)
        sums[line] = fma(corners[line][run * outer_step + tap * inner_step], weight, sums[line]);
    }
#pragma unroll
    for (int line = 0; line < LINES; line++) totals[line] += sums[line];
  }
#pragma unroll
  for (int line = 0; line < LINES; line++) {
    if (line < item.rows) store_as(item.row(target, line), item.x, target_kind, totals[line] * Work(scale));
  }
}

__device__ inline float decay(float power) { return __expf(-power); }
__device__ inline double decay(double power) { return exp(-power); }

// A thread owns one pixel, with all of its channels. Summing differences from it leaves a flat area exactly as it is.
template <class Work, int Channels>
__global__ void bilateral(Stack source, Stack target,  // the target's width is in pixels
                          int target_kind,
                          const Offset* offsets,  // [count] from the window's corner, in elements
                          const Work* weights,    // [count]
                          int count, Offset centre, double sharpness) {  // 1 / (sigma_color × √2)
  Item item;
  if (!item.find(target, 1)) return;
  const Work* corner = reinterpret_cast<const Work*>(item.row(source, 0)) + item.x * Channels;
  Work own[Channels], sums[Channels] = {}, total = 0;
#pragma unroll
  for (int channel = 0; channel < Channels; channel++) own[channel] = corner[centre + channel];
#pragma unroll 4
  for (int tap = 0; tap < count; tap++) {
    Work differences[Channels], distance = 0;
#pragma unroll
    for (int channel = 0; channel < Channels; channel++) {
      differences[channel] = corner[offsets[tap] + channel] - own[channel];
      distance += fabs(differences[channel]);
    }
    distance *= Work(sharpness);
    const Work weight = weights[tap] * decay(distance * distance);
    total += weight;
#pragma unroll
    for (int channel = 0; channel < Channels; channel++)
      sums[channel] = fma(weight, differences[channel], sums[channel]);
  }
#pragma unroll
  for (int channel = 0; channel < Channels; channel++) {
    store_as(item.row(target, 0), item.x * Channels + channel, target_kind, own[channel] + sums[channel] / total);
  }
}
