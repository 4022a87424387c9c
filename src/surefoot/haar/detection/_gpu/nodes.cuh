// The weak classifiers of a stage, on a few windows that share each load of a node. programs.py has the format.
#include "runtime/view.cuh"

// Loads of nodes take nearly as long as those of the tables, so offsets are 16 bits where that is enough.
template <bool IsLbp, bool Narrow>
struct Nodes {
  static constexpr bool LBP = IsLbp;
  const int4* parts;  // [PARTS, count]
  int count;
  bool has_trees;

  __device__ int4 part(int which, int node) const { return __ldg(parts + which * count + node); }

  __device__ void offsets(int node, int4& first, int4& second) const {
    const int4 low = part(FIRST, node), high = Narrow ? int4{} : part(SECOND, node);
    first = joined(low, high, 0x5410), second = joined(low, high, 0x7632);
  }

  __device__ static int4 joined(int4 low, int4 high, unsigned order) {
    return {int(__byte_perm(low.x, high.x, order)), int(__byte_perm(low.y, high.y, order)),
            int(__byte_perm(low.z, high.z, order)), int(__byte_perm(low.w, high.w, order))};
  }
};

struct Window {
  const char* corner;  // its first word of the tables
  float scale;         // 1 / (its standard deviation × its area)

  __device__ unsigned at(int offset) const { return *reinterpret_cast<const unsigned*>(corner + offset); }
  __device__ float sum(int4 rect) const { return float(int(at(rect.x) - at(rect.y) - at(rect.z) + at(rect.w))); }
};

// Nothing is fused, as in OpenCV.
template <int Each, class Nodes>
__device__ inline void haar_turns(const Nodes& nodes, int node, const Window* windows, bool* left) {
  int4 first, second;
  nodes.offsets(node, first, second);
  const int4 numbers = nodes.part(NUMBERS, node);
  float values[Each];
#pragma unroll
  for (int i = 0; i < Each; i++)
    values[i] = __fadd_rn(__fmul_rn(__int_as_float(numbers.x), windows[i].sum(first)),
                          __fmul_rn(__int_as_float(numbers.y), windows[i].sum(second)));
  if (numbers.z) {
    const int4 third = nodes.part(THIRD, node);
#pragma unroll
    for (int i = 0; i < Each; i++)
      values[i] = __fadd_rn(values[i], __fmul_rn(__int_as_float(numbers.z), windows[i].sum(third)));
  }
#pragma unroll
  for (int i = 0; i < Each; i++) left[i] = __fmul_rn(values[i], windows[i].scale) < __int_as_float(numbers.w);
}

// A code has a bit for each outer cell that is no darker than the middle one, clockwise from the top left.
template <int Each, class Nodes>
__device__ inline void lbp_turns(const Nodes& nodes, int node, const Window* windows, bool* left) {
  int4 x, y;
  nodes.offsets(node, x, y);
  const int4 low = nodes.part(NUMBERS, node), high = nodes.part(THIRD, node);
  const int columns[] = {x.x, x.y, x.z, x.w}, rows[] = {y.x, y.y, y.z, y.w};
#pragma unroll
  for (int i = 0; i < Each; i++) {
    unsigned corners[16], cells[9];
#pragma unroll
    for (int k = 0; k < 16; k++) corners[k] = windows[i].at(rows[k / 4] + columns[k % 4]);
#pragma unroll
    for (int k = 0; k < 9; k++) {
      const int corner = k + k / 3;
      cells[k] = corners[corner] - corners[corner + 1] - corners[corner + 4] + corners[corner + 5];
    }
    const unsigned middle = cells[4];
    const int4 half = cells[0] >= middle ? high : low;
    const bool odd = cells[2] >= middle;
    const unsigned word = cells[1] >= middle ? (odd ? half.w : half.z) : (odd ? half.y : half.x);
    const int bit = (cells[5] >= middle) << 4 | (cells[8] >= middle) << 3 | (cells[7] >= middle) << 2 |
                    (cells[6] >= middle) << 1 | (cells[3] >= middle);
    left[i] = word >> bit & 1;
  }
}

// Adds a node's gain to the sums of the windows that turn left, and says where each goes next.
template <int Each, class Nodes>
__device__ inline void visit(const Nodes& nodes, int node, const Window* windows, long long* sums, int* next) {
  const int4 outcome = nodes.part(OUTCOME, node);
  const long long gain = (long long)((unsigned long long)unsigned(outcome.y) << 32 | unsigned(outcome.x));
  bool left[Each];
  if constexpr (Nodes::LBP) lbp_turns<Each>(nodes, node, windows, left);
  else haar_turns<Each>(nodes, node, windows, left);
#pragma unroll
  for (int i = 0; i < Each; i++) {
    if (left[i]) sums[i] += gain;
    next[i] = left[i] ? outcome.z : outcome.w;
  }
}

template <int Each, class Nodes>
__device__ inline void sum_trees(const Nodes& nodes, int first, int stop, int stride, const Window (&windows)[Each],
                                 long long (&sums)[Each]) {
#pragma unroll
  for (int i = 0; i < Each; i++) sums[i] = 0;
  int next[Each];
  if (!nodes.has_trees) {
#pragma unroll(Each == 1 ? 2 : 1)
    for (int root = first; root < stop; root += stride) visit<Each>(nodes, root, windows, sums, next);
    return;
  }
  for (int root = first; root < stop; root += stride) {
    visit<Each>(nodes, root, windows, sums, next);
#pragma unroll
    for (int i = 0; i < Each; i++)
      while (next[i]) visit<1>(nodes, next[i], windows + i, sums + i, next + i);
  }
}
