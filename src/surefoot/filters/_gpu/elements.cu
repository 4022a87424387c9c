#include "filters/_gpu/items.cuh"
#include "filters/_gpu/borders.cuh"
#include "filters/_gpu/keys.cuh"
#include "filters/_gpu/kinds.cuh"
#include "filters/_gpu/means.cuh"

// Where the target begins in the source, which it may overhang on any side.
struct Shift {
  int z, y, x;  // x in elements
  int channels, border;
};

// Calls `move(line, row, x)` with the source of each of a thread's elements, whose row is null in a constant border.
template <class Move>
__device__ inline void gather(const Item& item, const Stack& source, const Shift& shift, Move move) {
  const int z = fold(item.z + shift.z, source.depth, shift.border);
  const int x = fold_element(item.x + shift.x, source.width / shift.channels, shift.channels, shift.border);
#pragma unroll
  for (int line = 0; line < LINES; line++) {
    const int y = fold(item.y + min(line, item.rows - 1) + shift.y, source.rows, shift.border);
    const Offset offset = item.batch * source.strides[0] + z * source.strides[1] + y * source.strides[2];
    move(line, (x | y | z) == OUTSIDE ? nullptr : source.data + offset, x);
  }
}

// Changes the type, and adds a border. With `minus`, which is laid out as the target is, it subtracts too.
template <class Work>
__global__ void convert(Stack source, Stack minus, int kind, Stack target, int target_kind, Shift shift, double fill) {
  Item item;
  if (!item.find(target)) return;
  Work values[LINES];
  gather(item, source, shift, [&](int line, const char* row, int x) {
    values[line] = row ? load_as<Work>(row, x, kind) : Work(fill);
    if (minus.data) values[line] -= load_as<Work>(item.row(minus, line), item.x, kind);
  });
#pragma unroll
  for (int line = 0; line < LINES; line++) {
    if (line < item.rows) store_as(item.row(target, line), item.x, target_kind, values[line]);
  }
}

// Turns pixels into keys, and adds a border.
template <class Key>
__global__ void make_keys(Stack source, Stack target, Shift shift, unsigned long long fill, unsigned long long flip) {
  Item item;
  if (!item.find(target)) return;
  Key values[LINES];
  gather(item, source, shift,
         [&](int line, const char* row, int x) { values[line] = row ? element<Key>(row, x) : Key(fill); });
#pragma unroll
  for (int line = 0; line < LINES; line++) {
    if (line < item.rows) *item.in<Key>(target, line) = to_key(values[line], Key(flip));
  }
}

// Scales exact sums, held as doubles, into a result: in `Work`, or as OpenCV's mean of bytes.
template <class Work>
__global__ void scale_sums(Stack sums, Stack target, int target_kind, Mean mean) {
  Item item;
  if (!item.find(target)) return;
  for (int line = 0; line < item.rows; line++) {
    const double sum = *item.in<double>(sums, line);
    Work value = Work(sum) * Work(mean.scale);
    if (mean.multiplier) value = mean.fixed(unsigned(sum));
    else if (item.x >= mean.vector_elements) value = mean.exact(sum);
    store_as(item.row(target, line), item.x, target_kind, value);
  }
}
