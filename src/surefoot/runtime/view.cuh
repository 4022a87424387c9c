// What every kernel starts from. Grids have one axis, so that the limit of 65,535 on the others never applies.

using Offset = long long;

// Rows of T. Made in Python by kernels.view.
template <class T>
struct View {
  T* data;
  Offset pitch;  // in elements
  int rows, columns;

  __device__ T* row(int y) const { return data + y * pitch; }
  __device__ T& at(int y, int x) const { return row(y)[x]; }
  __device__ bool holds(int y, int x) const { return unsigned(y) < unsigned(rows) && unsigned(x) < unsigned(columns); }

  // The element that is `index` from the first. False past the last.
  __device__ bool locate(Offset index, int& y, int& x) const {
    y = int(index / columns);
    x = int(index - Offset(y) * columns);
    return y < rows;
  }
};

__device__ inline Offset thread_index() { return Offset(blockIdx.x) * blockDim.x + threadIdx.x; }

__device__ inline float not_a_number() { return __int_as_float(0x7fc00000); }
