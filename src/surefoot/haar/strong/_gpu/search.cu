// A warp takes a bundle. First each lane screens one strip, in a single walk along it, for the starts that a strong box
// could have. Few strips have any. The warp then takes those in turn, a lane for each box, and applies the rule itself.
#include "runtime/view.cuh"
#include "runtime/warp.cuh"

struct Job {
  int rows, columns, per_image;
  int widths[KINDS], bundles[KINDS];
  int image, first, stop;                    // as in `Task`
  int share, blocks_per_image, first_block;  // A thread block takes `share` bundles of one image.
  float threshold;
};

// An integral image, from the side of a kind's strips.
struct Table {
  const int* sums;
  int across, along;  // steps

  __device__ int at(int line, int x) const { return sums[line * across + x * along]; }
};

// Lines of the table: the strip's bounds, and those of its black band. Four rectangles have the band of an edge.
struct Strip {
  int top, black_top, black_bottom, bottom;

  __device__ Strip(int kind, int start, int reach) : top(start), bottom(start + reach + 1) {
    const bool line = kind >= FIRST_LINE && kind != QUADRANTS;
    black_top = start + 1 + (line ? reach / 4 : reach / 2);
    black_bottom = line ? start + 1 + 3 * reach / 4 : bottom;
  }

  __device__ int black_lines() const { return black_bottom - black_top; }
  __device__ int white_lines() const { return bottom - top - black_lines(); }

  // Of all that lies before x.
  __device__ int2 white_and_black(Table table, int x) const {
    const int black = table.at(black_bottom, x) - table.at(black_top, x);
    return make_int2(table.at(bottom, x) - table.at(top, x) - black, black);
  }
};

// From the last strip back, there is one of the greatest reach, then two of the next, and so on.
__device__ inline void locate(int from_last, int side, int& start, int& reach) {
  int row = int((__fsqrt_rn(8.f * from_last + 1) - 1) / 2);
  row -= row * (row + 1) / 2 > from_last;
  row += (row + 1) * (row + 2) / 2 <= from_last;
  start = row - (from_last - row * (row + 1) / 2);
  reach = side - 1 - row;
}

// The first and last start that may have a strong box; `first > last` if none. docs/haar-features.md has the reasoning.
template <bool Quadrants>
__device__ __forceinline__ void screen(Table table, Strip strip, int length, float threshold, int& first, int& last) {
  const float lines = strip.bottom - strip.top;
  const float white = Quadrants ? 2 / lines : 1.f / strip.white_lines();
  const float black = Quadrants ? white : 1.f / strip.black_lines();
  const float allowance = (Quadrants ? (510 - threshold) / lines : threshold) + SLACK_PER_PIXEL * length;
  auto contrast = [&](int x) {
    const int2 sums = strip.white_and_black(table, x);
    return sums.x * white - sums.y * black;
  };
  float ahead[LEAST_SIDE];
#pragma unroll
  for (int i = 0; i < LEAST_SIDE; i++) ahead[i] = contrast(length - LEAST_SIDE + 1 + i);
  float high = -1e30f, low = -1e30f, peak = -1e30f, trough = -1e30f, end = length;
  first = length, last = -1;
#pragma unroll 5
  for (int x = length - LEAST_SIDE; x >= 0; x--, end--) {
    const float here = contrast(x);
    high = fmaxf(high, ahead[LEAST_SIDE - 1] - threshold * end);
    low = fmaxf(low, -ahead[LEAST_SIDE - 1] - threshold * end);
    if (Quadrants) {
      trough = fmaxf(trough, high - 2 * ahead[LEAST_SIDE / 2]);
      peak = fmaxf(peak, low + 2 * ahead[LEAST_SIDE / 2]);
    }
    const float best = Quadrants ? fmaxf(trough + here, peak - here) : fmaxf(high - here, low + here);
    if (best + threshold * end > LEAST_SIDE * threshold - allowance) first = x, last = max(last, x);
#pragma unroll
    for (int i = LEAST_SIDE - 1; i > 0; i--) ahead[i] = ahead[i - 1];
    ahead[0] = here;
  }
}

// Dividing 0 takes the hardware's slow path, and dark parts are common.
__device__ inline float quotient(int sum, int divisor) {
  const float exact = __fdiv_rn(float(max(sum, 1)), float(divisor));
  return sum ? exact : 0;
}

// The rule: whether a box is strong.
template <bool Quadrants>
__device__ __forceinline__ bool judge(Table table, Strip strip, int x1, int x2, float threshold, float& value) {
  const int2 before = strip.white_and_black(table, x1), through = strip.white_and_black(table, x2 + 1);
  int white = through.x - before.x, black = through.y - before.y;
  int white_divisor = strip.white_lines(), black_divisor = strip.black_lines();
  if (Quadrants) {
    const int middle = (x1 + x2) / 2 + 1;
    const int2 half = strip.white_and_black(table, middle);
    const int swapped = (through.y - half.y) - (through.x - half.x);
    white += swapped, black -= swapped;
    white_divisor = white_divisor * (middle - x1) + black_divisor * (x2 + 1 - middle);
    black_divisor = (strip.bottom - strip.top) * (x2 + 1 - x1) - white_divisor;
  }
  value = __fsub_rn(quotient(white, white_divisor), quotient(black, black_divisor));
  return (white != black) & (fabsf(value) > (Quadrants ? threshold : __fmul_rn(threshold, float(x2 - x1))));
}

// Where a bundle's features go. This one only counts them.
template <bool Fills>
struct Sink {
  int count = 0;  // this lane's

  __device__ void add(bool strong, int, int, float) { count += strong; }
};

// Gathers a warp's records in shared memory, so that they leave in whole lines.
template <>
struct Sink<true> {
  int* waiting;  // [2 * WARP, FEATURE_WORDS]
  int* out;      // [room, FEATURE_WORDS]
  Offset next, room;
  int image, kind, count = 0;

  // A corner's x is in the low half of its word. The vertical kinds come with the two swapped.
  __device__ void add(bool strong, int near, int far, float value) {
    const unsigned lanes = __ballot_sync(ALL_LANES, strong), order = kind % 2 ? 0x1032 : 0x3210;
    if (strong) {
      int* record = waiting + FEATURE_WORDS * (count + __popc(lanes & ((1u << lane_index()) - 1)));
      record[0] = image, record[1] = kind, record[4] = __float_as_int(value);
      record[2] = __byte_perm(near, 0, order), record[3] = __byte_perm(far, 0, order);
    }
    count += __popc(lanes);
    if (count > WARP) flush();
  }

  __device__ void flush() {
    __syncwarp();
    const int first = int(min(max(-next, Offset(0)), Offset(count)));
    const int stop = int(min(max(room - next, Offset(0)), Offset(count)));
    for (int i = first * FEATURE_WORDS + lane_index(); i < stop * FEATURE_WORDS; i += WARP)
      out[next * FEATURE_WORDS + i] = waiting[i];
    __syncwarp();
    next += count, count = 0;
  }
};

// `walked` and `swept` hold the same sums: the first is read across strips, and the second along them.
template <bool Quadrants, bool Fills>
__device__ __forceinline__ void search_bundle(Table walked, Table swept, int side, int length, int kind, int bundle,
                                              int width, float threshold, Sink<Fills>& sink) {
  const int starts = side - LEAST_SIDE + 1, from_last = starts * (starts + 1) / 2 - 1 - bundle * width - lane_index();
  int start = 0, reach = 0, first = 0, last = -1;
  if (lane_index() < width && from_last >= 0) {
    locate(from_last, side, start, reach);
    screen<Quadrants>(walked, Strip(kind, start, reach), length, threshold, first, last);
  }
  for (unsigned left = __ballot_sync(ALL_LANES, first <= last); left; left &= left - 1) {
    const int owner = __ffs(left) - 1, last_x1 = from_lane(last, owner);
    const Strip strip(kind, from_lane(start, owner), from_lane(reach, owner));
    int x1 = from_lane(first, owner), end = x1 + LEAST_SIDE + lane_index();
#pragma unroll 1
    for (;; end += WARP) {
#pragma unroll 1
      while (end > length && x1 <= last_x1) end -= length - LEAST_SIDE - x1++;  // On to the next start.
      const bool inside = x1 <= last_x1;
      if (!__any_sync(ALL_LANES, inside)) break;
      float value = 0;
      const bool strong = inside && judge<Quadrants>(swept, strip, x1, end - 1, threshold, value);
      sink.add(strong, x1 | strip.top << 16, (end - 1) | (strip.bottom - 1) << 16, value);
    }
  }
}

// All threads of a block.
template <int Pitch>
__device__ inline void integrate(const unsigned char* pixels, int rows, int columns, int* table) {
  for (int y = threadIdx.x / WARP; y < rows; y += WARPS) {
    for (int x = lane_index(), carry = 0; x - lane_index() < columns; x += WARP) {
      const int sum = carry + warp_scan(x < columns ? int(pixels[y * columns + x]) : 0);
      if (x < columns) table[(y + 1) * Pitch + x + 1] = sum;
      carry = from_lane(sum, WARP - 1);
    }
  }
  __syncthreads();
  static_assert(Pitch <= WARPS * WARP);
  if (const int x = threadIdx.x; x <= columns) {
    for (int y = 0, sum = 0; y <= rows; y++) table[y * Pitch + x] = sum += x && y ? table[y * Pitch + x] : 0;
  }
  __syncthreads();
}

// Images of up to `Side` are integrated in shared memory. With 0, their tables are given.
template <int Side, bool Fills>
__global__ __launch_bounds__(WARPS * WARP) void search(
    Job job,
    const unsigned char* pixels,  // [images, rows, columns]
    const int* tables,            // [images, rows + 1, columns + 1], if Side is 0
    const int* turned,            // [images, columns + 1, rows + 1], if Side is 0
    int* counts,                  // [stop - first], unless it Fills
    const Offset* ends,           // [stop - first] the number of features up to each bundle's last
    int* out,                     // [room, FEATURE_WORDS] the features from number `origin` on
    Offset before, Offset origin, Offset room) {
  const int block = job.first_block + blockIdx.x, image = block / job.blocks_per_image, warp = threadIdx.x / WARP;
  const int base = image * job.per_image, own = base + block % job.blocks_per_image * job.share;
  const int first = max(own, job.first), stop = min(min(own + job.share, base + job.per_image), job.stop);
  auto place = [&](int bundle) { return (bundle > job.first ? ends[bundle - 1 - job.first] : before) - origin; };
  auto wanted = [&](int from, int to) { return max(place(from), Offset(0)) < min(place(to), room); };
  if (Fills && !wanted(first, stop)) return;

  Table by_rows, by_columns, turned_by_rows, turned_by_columns;
  if constexpr (Side > 0) {
    constexpr int PITCH = Side + 1;  // odd, so that neither rows nor columns meet in a bank
    __shared__ int table[PITCH * PITCH];
    integrate<PITCH>(pixels + Offset(image) * job.rows * job.columns, job.rows, job.columns, table);
    by_rows = turned_by_rows = {table, PITCH, 1};
    by_columns = turned_by_columns = {table, 1, PITCH};
  } else {
    const Offset at = Offset(image) * (job.rows + 1) * (job.columns + 1);
    by_rows = {tables + at, job.columns + 1, 1}, by_columns = {tables + at, 1, job.columns + 1};
    turned_by_rows = {turned + at, 1, job.rows + 1}, turned_by_columns = {turned + at, job.rows + 1, 1};
  }

  for (int bundle = first + warp; bundle < stop; bundle += WARPS) {
    if (Fills && !wanted(bundle, bundle + 1)) continue;
    int kind = 0, index = bundle - base, width = job.widths[0];
#pragma unroll
    for (int i = 0; i < KINDS - 1; i++)
      if (kind == i && index >= job.bundles[i]) kind++, index -= job.bundles[i], width = job.widths[i + 1];
    const int rows = job.rows, columns = job.columns;
    const float threshold = job.threshold;
    Sink<Fills> sink;
    if constexpr (Fills) {
      __shared__ int waiting[WARPS][2 * WARP * FEATURE_WORDS];
      sink = Sink<true>{waiting[warp], out, place(bundle), room, job.image + image, kind};
    }
    if (kind == QUADRANTS)
      search_bundle<true>(turned_by_rows, by_rows, rows, columns, QUADRANTS, index, width, threshold, sink);
    else if (kind % 2)
      search_bundle<false>(by_columns, turned_by_columns, columns, rows, kind, index, width, threshold, sink);
    else
      search_bundle<false>(turned_by_rows, by_rows, rows, columns, kind, index, width, threshold, sink);
    if constexpr (Fills) {
      sink.flush();
    } else {
      const int count = warp_sum(sink.count);
      if (lane_index() == 0) counts[bundle - job.first] = count;
    }
  }
}
