// From a window's exact sum to OpenCV's mean of bytes, as steps.ByteMean defines it. Made in Python by wide.mean.
struct Mean {
  double scale;
  unsigned offset, multiplier;
  int vector_elements;  // counted from the target's left edge

  __device__ unsigned fixed(unsigned sum) const { return min((sum + offset) * multiplier >> MEAN_SHIFT, 255u); }
  __device__ unsigned exact(double sum) const { return unsigned(rint(sum * scale)); }
};
