#include "runtime/view.cuh"

constexpr int ZNCC = 6, UNCERTAINTY = 7;

// Eight planes that follow each other: u, ux, uy, v, vx, vy, zncc and uncertainty.
struct Warps {
  View<const float> first;

  __device__ float value(int plane, int y, int x) const { return (&first.at(y, x))[plane * first.pitch * first.rows]; }
  __device__ bool has(int y, int x) const { return first.holds(y, x) && !isnan(first.at(y, x)); }
};
