#include "runtime/view.cuh"

constexpr int BUNCH = 4;

// The integral tables of four windows are interleaved. Neighbouring features have neighbouring corners, so a warp's
// loads are mostly contiguous.
struct Tables {
  int4* sums;  // [bunches, rows, columns]
  int rows, columns;

  __device__ int4* bunch(Offset number) const { return sums + number * rows * columns; }
};

// listing.grids
struct Grid {
  short x, y, width, height, across, down;
};

// The whole box against its second cell, and of four its third.
class Feature {
  int whole, second, third, cell_width, cell_height, box_width, box_height, factor;

  __device__ static void add(int (&values)[BUNCH], int weight, const int4* corner, int width, int height) {
    const int4 a = __ldg(corner), b = __ldg(corner + width), c = __ldg(corner + height);
    const int4 d = __ldg(corner + width + height);
    values[0] += weight * (a.x - b.x - c.x + d.x);
    values[1] += weight * (a.y - b.y - c.y + d.y);
    values[2] += weight * (a.z - b.z - c.z + d.z);
    values[3] += weight * (a.w - b.w - c.w + d.w);
  }

 public:
  __device__ Feature(Grid grid, const Tables& tables, bool balanced) {
    whole = grid.y * tables.columns + grid.x;
    cell_width = grid.width, cell_height = grid.height * tables.columns;
    box_width = grid.across * cell_width, box_height = grid.down * cell_height;
    second = whole + (grid.across > 1 ? cell_width : cell_height);
    third = grid.across * grid.down == 4 ? whole + cell_height : 0;
    factor = balanced ? max(int(grid.across), int(grid.down)) : 2;
  }

  __device__ void evaluate(const int4* bunch, int (&values)[BUNCH]) const {
#pragma unroll
    for (int i = 0; i < BUNCH; i++) values[i] = 0;
    add(values, -1, bunch + whole, box_width, box_height);
    add(values, factor, bunch + second, cell_width, cell_height);
    if (third) add(values, factor, bunch + third, cell_width, cell_height);
  }
};
