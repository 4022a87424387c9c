#include "primitives/_gpu/numbers.cuh"

// Maps values to bytes, and repeats those of a subsampled plane. One thread a byte.
__global__ void to_bytes(Numbers values,  // [ceil(rows / down), ceil(columns / across)]
                         int across, int down, double low, double scale, View<unsigned char> bytes) {
  int y, x;
  if (!bytes.locate(thread_index(), y, x)) return;
  const Offset at = Offset(y / down) * ((bytes.columns + across - 1) / across) + x / across;
  double value = 0;
  AS_TYPED(double, values, value = double(value_of(data[at])))
  const double level = (value - low) * scale;
  bytes.at(y, x) = level > 0 ? int(rint(min(level, 255.))) : 0;
}
