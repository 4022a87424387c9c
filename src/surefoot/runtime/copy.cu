#include "runtime/view.cuh"

struct Layouts {
  Offset shape[MAX_AXES];
  Offset to_strides[MAX_AXES], from_strides[MAX_AXES];  // in bytes, of any sign
  Offset axes;
};

// Copies between any two layouts, one word per thread. The host picks the widest word that both are aligned for.
template <class Word>
__global__ void copy_strided(char* to, const char* from, Layouts layouts, Offset count) {
  Offset rest = thread_index();
  if (rest >= count) return;
#pragma unroll
  for (int axis = MAX_AXES - 1; axis >= 0; axis--) {
    if (axis >= layouts.axes) continue;
    const Offset outer = rest / layouts.shape[axis], index = rest - outer * layouts.shape[axis];
    to += index * layouts.to_strides[axis];
    from += index * layouts.from_strides[axis];
    rest = outer;
  }
  *reinterpret_cast<Word*>(to) = *reinterpret_cast<const Word*>(from);
}
