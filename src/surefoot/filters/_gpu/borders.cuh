// Where a pixel outside an image comes from. The REFLECT101 to WRAP constants number steps.BORDERS.

constexpr int OUTSIDE = -1;  // the pixel is the border's constant

// Brings an index into [0, size), from any distance.
__device__ inline int fold(int at, int size, int border) {
  if (unsigned(at) < unsigned(size)) return at;
  if (border == CONSTANT) return OUTSIDE;
  if (border == REPLICATE) return at < 0 ? 0 : size - 1;
  const int period = border == WRAP ? size : border == REFLECT ? 2 * size : max(2 * size - 2, 1);
  if (at < 0) at += period;
  if (unsigned(at) >= unsigned(period)) at = (at % period + period) % period;
  return at < size ? at : period - at - (border == REFLECT);
}

// The same for an element of a row of interleaved channels.
__device__ inline int fold_element(int at, int columns, int channels, int border) {
  if (unsigned(at) < unsigned(columns * channels)) return at;
  const int channel = (at % channels + channels) % channels, pixel = fold((at - channel) / channels, columns, border);
  return pixel == OUTSIDE ? OUTSIDE : pixel * channels + channel;
}
