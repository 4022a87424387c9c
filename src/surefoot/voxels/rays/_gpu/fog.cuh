// The light that fog takes from a ray, and gives to it.
#include "voxels/rays/_gpu/cells.cuh"

__device__ inline float opacity_of(const Look& look, float level) {
  return look.opacities ? table_at(look, level).w : clamped(level, 0.f, look.most);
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

// Gauss's rule of two points is exact for the cubic. `gained` is the optical depth within this brick, which is summed
// apart, so that a long ray loses little to rounding; and `half` is when half of all light was gone.
__device__ inline bool dims(const Job& job, const Brick& brick, const Walker& walker, float end, float pace,
                            Tally& tally, float& gained, float& half) {
  const Look& look = job.look;
  float levels[8], high = 0;
  levels_at(job, brick, walker.voxel, levels);
  EACH_CORNER {
    levels[corner] = levels[corner] == levels[corner] ? clamped(levels[corner], -VAST, VAST) : 0;
    high = max(high, levels[corner]);
  }
  if (end == walker.time || (high == 0 && opacity_of(look, 0) == 0)) return false;
  const Cubic cubic = cubic_of(levels, walker);
  const int parts = 1 + int((end - walker.time) / look.stride);
  const float length = (end - walker.time) / parts, apart = length * .28867513f;
  for (int part = 0; part < parts; part++) {
    const float middle = (part + .5f) * length, before = tally.depth + gained;
    const float early = opacity_of(look, cubic.at(middle - apart)), late = opacity_of(look, cubic.at(middle + apart));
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
        half = walker.time + (part + min((HALF_LIGHT - before) / depth, 1.f)) * length;
    }
    if (tally.depth + gained > look.deepest) return true;
  }
  return false;
}
