#include "filters/_gpu/items.cuh"
#include "filters/_gpu/keys.cuh"

// The axis that a window slides along.
struct Slide {
  Offset source_step, target_step;  // in bytes, from one pixel to the next along it
  int axis;                         // 0 to 2 for z, y and x
  int size, length;                 // of the window, and of the target
  int phase;                        // how far into its block the target's first pixel is
  int channels;
};

// Sums (of doubles) and maxima (of keys) along one axis, at three operations a pixel for any window: van Herk's method.
// The axis is cut into blocks as long as the window, counted from the edge of the user's array. A window is then the
// end of one block and the start of the next, and never subtracts, so a NaN goes no further than its own windows.
template <class T, bool Sums>
__global__ void slide(Stack source, Stack target,
                      Stack blocks,  // the target's shape, with blocks in place of pixels along the axis
                      Slide along, unsigned long long flip) {
  Item item;
  if (!item.find(blocks, 1)) return;
  const int block = along.axis == 0 ? item.z : along.axis == 1 ? item.y : item.x / along.channels;
  if (along.axis == 0) item.z = 0;
  if (along.axis == 1) item.y = 0;
  if (along.axis == 2) item.x %= along.channels;
  const char* from = reinterpret_cast<const char*>(item.in<T>(source, 0));
  char* to = reinterpret_cast<char*>(item.in<T>(target, 0));
  const auto read = [&](int at) { return *reinterpret_cast<const T*>(from + at * along.source_step); };
  const auto result = [&](int at) -> T& { return *reinterpret_cast<T*>(to + at * along.target_step); };
  const auto join = [](T a, T b) -> T { return Sums ? a + b : a > b ? a : b; };

  const int start = block * along.size - along.phase, end = start + along.size;
  T total = 0;
  for (int at = end - 1; at >= max(start, 0); at--) {
    total = join(total, read(at));
    if (at < along.length) result(at) = total;
  }
  total = 0;
  for (int at = start; at < min(end, along.length); at++) {
    if (at > start) total = join(total, read(at + along.size - 1));
    if (at < 0) continue;
    if constexpr (Sums) result(at) += total;
    else result(at) = from_key(join(result(at), total), T(flip));
  }
}
