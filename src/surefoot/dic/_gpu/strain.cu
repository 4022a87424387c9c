// Strain on a grid, one thread per point. The window is summed down each column, then across, so time grows only with
// its width. All is in double: a slope of 1e-6 must survive a displacement of hundreds. `tensors.py` is the host's twin.
#include "runtime/view.cuh"

struct Displacements {
  View<const float> u, v;
  View<const unsigned char> status;

  __device__ bool valid(int y, int x) const {
    return status.at(y, x) == OK && isfinite(u.at(y, x)) && isfinite(v.at(y, x));
  }
};

struct ColumnSums {
  double n, y, yy, u, uy, v, vy;
};

__global__ void sum_columns(View<const float> u, View<const float> v, View<const unsigned char> status, int top,
                            int half, double dy,
                            View<ColumnSums> tall) {  // the rows from `top` on, and every column
  int row, x;
  if (!tall.locate(thread_index(), row, x)) return;
  const Displacements field = {u, v, status};
  ColumnSums s = {};
  for (int other = max(top + row - half, 0); other <= min(top + row + half, u.rows - 1); other++) {
    if (!field.valid(other, x)) continue;
    const double y = (other - top - row) * dy, a = u.at(other, x), b = v.at(other, x);
    s.n += 1, s.y += y, s.yy += y * y, s.u += a, s.uy += a * y, s.v += b, s.vy += b * y;
  }
  tall.at(row, x) = s;
}

__device__ inline double principal(double green, int measure) {
  return measure == GREEN ? green : measure == ENGINEERING ? sqrt(1 + 2 * green) - 1 : log1p(2 * green) / 2;
}

__global__ void fit_planes(View<const float> u, View<const float> v, View<const unsigned char> status,
                           View<const ColumnSums> tall, int top, int left, int half, double dx, int measure,
                           View<float> first) {  // of the six components, which follow each other
  int row, column;
  if (!first.locate(thread_index(), row, column)) return;
  ColumnSums s = {};
  double x = 0, xx = 0, xy = 0, u_x = 0, v_x = 0;
  const Displacements field = {u, v, status};
  const int last = field.valid(top + row, left + column) ? min(left + column + half, tall.columns - 1) : -1;
  for (int other = max(left + column - half, 0); other <= last; other++) {
    const ColumnSums t = tall.at(row, other);
    const double at = (other - left - column) * dx;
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
