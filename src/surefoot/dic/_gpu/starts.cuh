#include "runtime/view.cuh"

// A point of the reference image, and a guess of its warp. Coordinates are whole numbers.
struct alignas(16) Start {
  float x, y, u, ux, uy, v, vx, vy;
};

// Where the windows of the two images begin.
struct Origins {
  int reference_x, reference_y, deformed_x, deformed_y;
};
