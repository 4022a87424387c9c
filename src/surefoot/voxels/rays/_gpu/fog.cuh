// The light that fog takes from a ray, and gives to it.
#include "voxels/rays/_gpu/cells.cuh"

__device__ inline float opacity_of(const Look& look, float level) {
  return look.opacities ? table_at(look, level).w : clamped(level, 0.f, look.most);
}

// The mean of the table's opacity between two levels, however narrow its peaks are.
__device__ inline float opacity_between(const Look& look, float one, float other) {
  const float last = look.rows - 1;
  const float low = clamped(min(one, other), 0.f, 1.f) * last, high = clamped(max(one, other), 0.f, 1.f) * last;
  const float above = ceilf(low), below = floorf(high), half = .5f / last;
  if (below < above || low == high) return table_at(look, (low + high) * half).w;
  const float* sums = reinterpret_cast<const float*>(look.table + look.rows);
  const float ends = (above - low) * table_at(look, (low + above) * half).w +
                     (high - below) * table_at(look, (below + high) * half).w;
  return (ends + (__ldg(sums + int(below)) - __ldg(sums + int(above)))) / (high - low);
}

// Light that is scattered again and again goes deeper than the direct beam does.
__device__ inline float light_behind(float depth) {
  return .5f * __expf(-depth) + .3f * __expf(-depth / 4) + .2f * __expf(-depth / 16);
}

__device__ inline float light_at(const Look& look, const Brick& brick, const Walker& walker, float time) {
  float past[3], light = 0;
  int first = 0;
  EACH_AXIS {
    const float along = brick.corner[axis] - look.light_corner[axis] + walker.at(axis, time);
    const float place = clamped(along * look.light_scale[axis], 0.f, look.light_shape[axis] - 1.f);
    const int point = min(int(place), look.light_shape[axis] - 2);
    first = first * look.light_shape[axis] + point, past[axis] = place - point;
  }
  EACH_CORNER {
    const int offset = ((corner >> 2) * look.light_shape[1] + (corner >> 1 & 1)) * look.light_shape[2] + (corner & 1);
    light += share_of(corner, past) * __ldg(look.light + first + offset);
  }
  return light / 255;
}

// Opacity has kinks at the levels 0 and `most`. Each of a cubic's three monotonic stretches thus has three pieces, most
// of which are empty. This is the end of one.
__device__ inline float piece_end(const Cubic& cubic, float most, int piece, float start, float2 turns, float length) {
  const float end = piece < 3 ? turns.x : piece < 6 ? turns.y : length;
  if (piece % 3 == 2) return end;
  const float first = cubic.at(start), last = cubic.at(end), level = (piece % 3 == 0) == (first < last) ? 0 : most;
  return (first >= level) == (last >= level) ? start : min(cubic.crossing(level, first >= level, start, end), end);
}

// Between kinks, Gauss's rule of two points is exact for the cubic. A table is integrated over short chords instead.
// `gained` is the optical depth within this brick, which is summed apart, so that a long ray loses little to rounding;
// and `half` is when half of all light was gone.
__device__ inline bool dims_along(const Job& job, const Brick& brick, const Walker& walker, const Cubic& cubic,
                                  float start, float end, float pace, Tally& tally, float& gained, float& half) {
  const Look& look = job.look;
  int parts = 1 + int((end - start) / look.stride);
  if (look.opacities) {
    const auto level = [&](float time) { return clamped(cubic.at(time), 0.f, 1.f); };
    const float between = level((start + end) / 2);
    parts += int(TABLE_STEPS * (fabsf(between - level(start)) + fabsf(level(end) - between)));
  }
  const float length = (end - start) / parts, apart = length * .28867513f;
  for (int part = 0; part < parts; part++) {
    const float middle = start + (part + .5f) * length, before = tally.depth + gained;
    const auto opacity = [&](float side) {
      return look.opacities ? opacity_between(look, cubic.at(middle), cubic.at(middle + side * length / 2))
                            : clamped(cubic.at(middle + side * apart), 0.f, look.most);
    };
    const float early = opacity(-1), late = opacity(1);
    const float depth = min(max((early + late) / 2 * (look.density * pace) * length, 0.f), VAST);
    gained += depth;
    if (job.found.colors && depth > 0) {
      // The colour and the light are those of the point that the eye mostly sees.
      const float hidden = late / (1 + depth / 2);
      const float time = walker.time + middle + apart * (hidden - early) / (hidden + early + 1 / VAST);
      float past[3], color[3];
      EACH_AXIS past[axis] = clamped(walker.past(axis, time), 0.f, 1.f);
      color_at(job, brick, walker.voxel, past, color);
      const float light = look.light ? light_at(look, brick, walker, time) : 1;
      const float share = __expf(-before) * -expm1f(-depth), shade[] = {SHADE_RED, SHADE_GREEN, SHADE_BLUE};
      EACH_AXIS tally.color[axis] += share * color[axis] * (shade[axis] + (1 - shade[axis]) * light);
      if (before < HALF_LIGHT && tally.depth + gained >= HALF_LIGHT)
        half = walker.time + start + (part + min((HALF_LIGHT - before) / depth, 1.f)) * length;
    }
    if (tally.depth + gained > look.deepest) return true;
  }
  return false;
}

// The same, for all of the ray's stay in a cell. True once no light is left.
__device__ inline bool dims(const Job& job, const Brick& brick, const Walker& walker, float end, float pace,
                            Tally& tally, float& gained, float& half) {
  const Look& look = job.look;
  float levels[8], past[3], low = VAST, high = 0;
  levels_at(job, brick, walker.voxel, levels);
  EACH_CORNER {
    levels[corner] = levels[corner] == levels[corner] ? clamped(levels[corner], -VAST, VAST) : 0;
    low = min(low, levels[corner]), high = max(high, levels[corner]);
  }
  if (end == walker.time || (look.opacities ? opacity_between(look, low, high) : high) == 0) return false;
  EACH_AXIS past[axis] = walker.past(axis, walker.time);
  const Cubic cubic = cubic_of(levels, past, walker.direction);
  const bool kinked = (low < 0 && high > 0) || (low < look.most && high > look.most);
  const float length = end - walker.time;
  if (!kinked) return dims_along(job, brick, walker, cubic, 0, length, pace, tally, gained, half);
  const float2 turns = cubic.turns(length, 1 / max(max(high, -low), 1 / VAST));
  float start = 0;
#pragma unroll 1
  for (int piece = 0; piece < 9; piece++) {
    const float stop = piece_end(cubic, look.most, piece, start, turns, length);
    if (stop > start && dims_along(job, brick, walker, cubic, start, stop, pace, tally, gained, half)) return true;
    start = stop;
  }
  return false;
}
