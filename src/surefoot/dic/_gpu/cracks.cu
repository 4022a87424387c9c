// Jumps in a field of displacements, one thread per point. `_cpu/cracks.py` takes the same steps, and explains them.
#include "dic/_gpu/warps.cuh"

struct Probe {
  int reach, step, radius;  // points to either side; pixels between points; of a subset
  float max_jump;
};

// Of the gradient, from one point to another; 0 if that is missing.
__device__ inline float change(const Warps& warps, int y, int x, int down, int across) {
  if (!warps.has(y + down, x + across)) return 0.0f;
  auto of = [&](int plane) { return warps.value(plane, y + down, x + across) - warps.value(plane, y, x); };
  return sqrtf(of(1) * of(1) + of(2) * of(2) + of(4) * of(4) + of(5) * of(5));
}

// The norm of Green's.
__device__ inline float strain_at(const Warps& warps, int y, int x) {
  const float ux = warps.value(1, y, x), uy = warps.value(2, y, x), vx = warps.value(4, y, x), vy = warps.value(5, y, x);
  const float exx = ux + 0.5f * (ux * ux + vx * vx), eyy = vy + 0.5f * (uy * uy + vy * vy);
  const float exy = 0.5f * (uy + vx + ux * uy + vx * vy);
  return sqrtf(exx * exx + eyy * eyy + 2.0f * exy * exy);
}

__device__ inline bool jumps(const Warps& warps, View<const unsigned char> status, int y, int x, int dy, int dx,
                             const Probe& probe) {
  const int down = dy * probe.reach, across = dx * probe.reach;
  auto value = [&](int plane, int k) { return warps.value(plane, y + k * down, x + k * across); };
  const bool before = warps.has(y - 2 * down, x - 2 * across), after = warps.has(y + 2 * down, x + 2 * across);
  const float misfit = 1.0f - value(ZNCC, 0), left = 1.0f - value(ZNCC, -1), right = 1.0f - value(ZNCC, 1);
  const bool doubtful = value(UNCERTAINTY, 0) > DOUBT * 0.5f * (value(UNCERTAINTY, -1) + value(UNCERTAINTY, 1));
  const bool stark = doubtful && misfit > MISFIT * fmaxf(left, right);
  const float broad = stark ? BROADEST_PEAK : BROAD_PEAK;
  float squares = 0.0f;
  for (int plane = 0; plane < 6; plane += 3) {
    auto rise = [&](int k) { return probe.step * (value(plane + 1, k) * across + value(plane + 2, k) * down); };
    const float a = rise(-1), b = rise(1), mean = 0.5f * (value(plane, 1) - value(plane, -1));
    const float excess = mean - fminf(fmaxf(mean, fminf(a, b)), fmaxf(a, b));
    const float fall = (before ? a - rise(-2) : 0.0f) + (after ? b - rise(2) : 0.0f);
    const float peak = before || after ? broad * fmaxf(excess < 0.0f ? -fall : fall, 0.0f) / (before + after)
                                       : UNSEEN_PEAK * fmaxf(fabsf(a), fabsf(b));
    const float jump = fmaxf(2.0f * fabsf(excess) - peak, 0.0f);
    squares += jump * jump;
  }
  float least = fmaxf(probe.max_jump, JUMP_NOISE * hypotf(value(UNCERTAINTY, -1), value(UNCERTAINTY, 1)));
  const bool fits = !doubtful || misfit < MISFIT * 0.5f * (left + right);
  if (status.at(y, x) == MASKED || (warps.has(y, x) && fits)) least *= UNCONFIRMED;
  if (!(squares > least * least)) return false;
  float bend = 0.0f;
  for (int k = -1; k < 2; k += 2) {
    auto to = [&](int rows, int columns) { return change(warps, y + k * down, x + k * across, rows, columns); };
    bend = fmaxf(fmaxf(bend, to(k * down, k * across)), fmaxf(to(across, -down), to(-across, down)));
  }
  int masked = 0;
  for (int k = 1 - probe.reach; k < probe.reach; k++) masked += status.at(y + k * dy, x + k * dx) == MASKED;
  least += (stark ? STARK_ROUGHNESS : ROUGHNESS) * bend * probe.reach * probe.step;
  return squares > least * least && masked * probe.step <= probe.radius;
}

__device__ inline bool stands_out(const Warps& warps, int y, int x, int down, int across, const Probe& probe) {
  if (!warps.has(y, x) || (warps.has(y - down, x - across) && warps.has(y - 2 * down, x - 2 * across))) return false;
  for (int k = 1; k <= FURTHEST_CALM; k++) {
    const int row = y + k * down, column = x + k * across;
    if (!warps.has(row, column) || !warps.has(row + down, column + across)) continue;
    const float calm = k * (STEEPENING * change(warps, row, column, down, across) + strain_at(warps, row, column));
    const float jump = (change(warps, y, x, k * down, k * across) - calm) * probe.radius / STEP_SLOPE;
    if (jump > probe.max_jump && 1.0f - warps.value(ZNCC, y, x) > MISFIT * (1.0f - warps.value(ZNCC, row, column)))
      return true;
  }
  return false;
}

__global__ void find_jumps(Warps warps, View<const unsigned char> status, int top, int left, Probe probe,
                           View<unsigned char> seeds) {
  int row, column;
  if (!seeds.locate(thread_index(), row, column)) return;
  const int y = top + row, x = left + column;
  int found = 0;
  for (int k = 0; k < 4; k++) {
    const int dy = k > 0, dx = k ? k - 2 : 1, down = dy * probe.reach, across = dx * probe.reach;
    if (warps.has(y - down, x - across) && warps.has(y + down, x + across))
      found |= JUMP * jumps(warps, status, y, x, dy, dx, probe);
    for (int side = -1; side < 2; side += 2) found |= STRADDLE * stands_out(warps, y, x, side * down, side * across, probe);
  }
  seeds.at(row, column) = found;
}

__global__ void mark_cracks(View<const unsigned char> seeds, int top, int left, int reach, Warps warps,
                            const unsigned char* status,  // [count]
                            float* values,                // [8, count]
                            unsigned char* marked) {      // [count]
  int row, column;
  if (!warps.first.locate(thread_index(), row, column)) return;
  const Offset at = thread_index(), count = warps.first.pitch * warps.first.rows;
  int near = 0;
  if (status[at] == OK || status[at] == NOT_CONVERGED || status[at] == POOR_MATCH) {
    near = seeds.at(top + row, left + column);
    for (int y = max(top + row + 1 - reach, 0); y < min(top + row + reach, seeds.rows); y++)
      for (int x = max(left + column + 1 - reach, 0); x < min(left + column + reach, seeds.columns); x++)
        near |= seeds.at(y, x) & JUMP;
  }
  marked[at] = near ? CRACK : status[at];
  for (int k = 0; k < 8; k++) values[k * count + at] = near && k != ZNCC ? not_a_number() : warps.value(k, row, column);
}
