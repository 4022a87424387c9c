// What the kernels for any window and any type share. A thread owns one element in each of LINES consecutive rows.
#include "runtime/view.cuh"

// An array of [batch, z, y, x × channel]. Made in Python by planes.Planes.stack.
struct Stack {
  char* data;
  Offset strides[3];  // in bytes
  int batch, depth, rows, width;
};

struct Item {
  int batch, z, y, x, rows;

  // False for a thread that has no item. It owns `lines` rows, or those that are left.
  __device__ bool find(const Stack& stack, int lines = LINES) {
    const int groups = (stack.rows + lines - 1) / lines;
    const Offset row = thread_index() / stack.width;
    x = int(thread_index() - row * stack.width);
    const Offset plane = row / groups;
    y = int(row - plane * groups) * lines;
    batch = int(plane / stack.depth), z = int(plane - Offset(batch) * stack.depth);
    rows = min(lines, stack.rows - y);
    return batch < stack.batch;
  }

  // In any array that begins where the target does. Lines past the last stand on the last.
  __device__ char* row(const Stack& stack, int line) const {
    return stack.data + batch * stack.strides[0] + z * stack.strides[1] + (y + min(line, rows - 1)) * stack.strides[2];
  }

  template <class T>
  __device__ T* in(const Stack& stack, int line) const { return reinterpret_cast<T*>(row(stack, line)) + x; }
};
