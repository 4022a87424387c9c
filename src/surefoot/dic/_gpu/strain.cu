// Strain on a grid, one thread per point. The window is summed down each column, then across, so time grows only with
// its width, unless it must be cut back from a wall. All is in double: a slope of 1e-6 must survive a displacement of
// hundreds. `_cpu/strains.py` and `tensors.py` are the host's twins.
#include "runtime/view.cuh"

struct Displacements {
  View<const float> u, v;
  View<const unsigned char> status;

  __device__ bool valid(int y, int x) const {
    return status.at(y, x) == OK && isfinite(u.at(y, x)) && isfinite(v.at(y, x));
  }
};

// Whether the displacement jumps across the gap at a point: by more than the slopes on its two sides explain.
__device__ inline bool jumps(const Displacements& field, int y, int x, int dy, int dx, int widest) {
  auto holds = [&](int k) { return field.u.holds(y + k * dy, x + k * dx); };
  auto valid = [&](int k) { return holds(k) && field.valid(y + k * dy, x + k * dx); };
  int a = -1, b = 1;
  while (b - a < widest && holds(a) && !valid(a)) a--;
  while (b - a < widest && holds(b) && !valid(b)) b++;
  const bool before = valid(a - 1), after = valid(b + 1);
  if (!valid(a) || !valid(b) || !(before || after)) return false;
  auto excess = [&](View<const float> w) {
    auto at = [&](int k) { return double(w.at(y + k * dy, x + k * dx)); };
    const double slopes = (before ? at(a) - at(a - 1) : 0) + (after ? at(b + 1) - at(b) : 0);
    return at(b) - at(a) - slopes * (b - a) / (before + after);
  };
  return hypot(excess(field.u), excess(field.v)) > WALL_JUMP;
}

// Copies the statuses, with CRACK for each point that no window may hold.
__global__ void find_walls(View<const float> u, View<const float> v, View<const unsigned char> status, int top, int left,
                           int widest, View<unsigned char> walled) {
  int row, column;
  if (!walled.locate(thread_index(), row, column)) return;
  const Displacements field = {u, v, status};
  const int y = top + row, x = left + column;
  const bool wall = !field.valid(y, x) && (jumps(field, y, x, 0, 1, widest) || jumps(field, y, x, 1, 0, widest));
  walled.at(row, column) = wall ? CRACK : status.at(y, x);
}

struct ColumnSums {
  double n, y, yy, u, uy, v, vy, walls;
};

__device__ inline ColumnSums sum_column(const Displacements& field, int row, int x, int first, int last, double dy) {
  ColumnSums s = {};
  for (int other = first; other <= last; other++) {
    s.walls += field.status.at(other, x) == CRACK;
    if (!field.valid(other, x)) continue;
    const double y = (other - row) * dy, a = field.u.at(other, x), b = field.v.at(other, x);
    s.n += 1, s.y += y, s.yy += y * y, s.u += a, s.uy += a * y, s.v += b, s.vy += b * y;
  }
  return s;
}

struct Window {
  int left, right, top, bottom;  // inclusive
};

__device__ inline bool is_clear(View<const unsigned char> status, const Window& part) {
  for (int y = part.top; y <= part.bottom; y++)
    for (int x = part.left; x <= part.right; x++)
      if (status.at(y, x) == CRACK) return false;
  return true;
}

// Grows from the point, each side in turn, until it meets a wall or the side of the `whole` window.
__device__ inline Window clear_window(View<const unsigned char> status, int y, int x, const Window& whole, int half) {
  Window w = {x, x, y, y};
  for (int k = 0; k < half; k++) {
    if (w.left == x - k && w.left > whole.left) w.left -= is_clear(status, {w.left - 1, w.left - 1, w.top, w.bottom});
    if (w.right == x + k && w.right < whole.right) w.right += is_clear(status, {w.right + 1, w.right + 1, w.top, w.bottom});
    if (w.top == y - k && w.top > whole.top) w.top -= is_clear(status, {w.left, w.right, w.top - 1, w.top - 1});
    if (w.bottom == y + k && w.bottom < whole.bottom)
      w.bottom += is_clear(status, {w.left, w.right, w.bottom + 1, w.bottom + 1});
  }
  return w;
}

__global__ void sum_columns(View<const float> u, View<const float> v, View<const unsigned char> status, int top,
                            int half, double dy,
                            View<ColumnSums> tall) {  // the rows from `top` on, and every column
  int row, x;
  if (!tall.locate(thread_index(), row, x)) return;
  const int y = top + row;
  tall.at(row, x) = sum_column({u, v, status}, y, x, max(y - half, 0), min(y + half, u.rows - 1), dy);
}

__device__ inline double principal(double green, int measure) {
  return measure == GREEN ? green : measure == ENGINEERING ? sqrt(1 + 2 * green) - 1 : log1p(2 * green) / 2;
}

__global__ void fit_planes(View<const float> u, View<const float> v, View<const unsigned char> status,
                           View<const ColumnSums> tall, int top, int left, int half, double dx, double dy,
                           int measure, View<float> first) {  // of the six components, which follow each other
  int row, column;
  if (!first.locate(thread_index(), row, column)) return;
  ColumnSums s = {};
  double x = 0, xx = 0, xy = 0, u_x = 0, v_x = 0;
  const Displacements field = {u, v, status};
  const int own_y = top + row, own_x = left + column;
  Window w = {max(own_x - half, 0), field.valid(own_y, own_x) ? min(own_x + half, u.columns - 1) : -1,
              max(own_y - half, 0), min(own_y + half, u.rows - 1)};
  bool walled = false;
  for (int other = w.left; other <= w.right; other++) walled |= tall.at(row, other).walls > 0;
  if (walled) w = clear_window(status, own_y, own_x, w, half);
  for (int other = w.left; other <= w.right; other++) {
    const ColumnSums t = walled ? sum_column(field, own_y, other, w.top, w.bottom, dy) : tall.at(row, other);
    const double at = (other - own_x) * dx;
    s.n += t.n, s.y += t.y, s.yy += t.yy, s.u += t.u, s.uy += t.uy, s.v += t.v, s.vy += t.vy;
    x += t.n * at, xx += t.n * at * at, xy += t.y * at, u_x += t.u * at, v_x += t.v * at;
  }
  const double mean_x = x / s.n, mean_y = s.y / s.n, yy = s.yy - s.y * mean_y;
  xx -= x * mean_x, xy -= x * mean_y;
  const double determinant = xx * yy - xy * xy;
  const bool plane = s.n >= MIN_POINTS && determinant > MIN_BREADTH * (xx + yy) * (xx + yy);
  const double scale = plane ? 1 / determinant : not_a_number();
  const double u_y = s.uy - s.u * mean_y, v_y = s.vy - s.v * mean_y;
  u_x -= s.u * mean_x, v_x -= s.v * mean_x;
  const double ux = (yy * u_x - xy * u_y) * scale, uy = (xx * u_y - xy * u_x) * scale;
  const double vx = (yy * v_x - xy * v_y) * scale, vy = (xx * v_y - xy * v_x) * scale;

  const double exx = ux + (ux * ux + vx * vx) / 2, eyy = vy + (uy * uy + vy * vy) / 2;
  const double exy = (uy + vx + ux * uy + vx * vy) / 2, lean = (exx - eyy) / 2, spread = sqrt(lean * lean + exy * exy);
  const double e1 = principal((exx + eyy) / 2 + spread, measure), e2 = principal((exx + eyy) / 2 - spread, measure);
  const double gain = spread > 0 ? (e1 - e2) / (2 * spread) : 0, mean = (e1 + e2) / 2;
  const double components[6] = {mean + gain * lean, mean - gain * lean, gain * exy, e1, e2, atan2(exy, lean) / 2};
#pragma unroll
  for (int k = 0; k < 6; k++) first.data[k * first.pitch * first.rows + thread_index()] = float(components[k]);
}
