// What a window's feature values are multiplied by: 1 / (standard deviation × area), both of the window less its rim.
// It is 0 for a flat window. `flat` is models.FLAT, which a float would not hold.
__device__ inline float scale_of(unsigned sum, unsigned squares, int width, int height, double flat) {
  const long long area = (width - 2) * (height - 2), spread = area * squares - (long long)sum * sum;
  const float scale = spread > 0 ? float(1 / sqrt(double(spread))) : 0;
  return double(area) * scale < flat ? scale : 0;
}
