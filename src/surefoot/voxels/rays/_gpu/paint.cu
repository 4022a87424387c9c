// A thread lights the samples of one pixel, and lays their mean over the background.
#include "voxels/rays/_gpu/jobs.cuh"

// A screen shows about the square of a value, hence the root.
__device__ inline void shade(const Canvas& canvas, const float* normal, bool shadowed, float (&color)[3]) {
  const float key = shadowed ? 0 : max(dot(normal, canvas.light), 0.f), sky = (1 + dot(normal, canvas.sky)) / 2;
  const float light = sqrtf(KEY_LIGHT * key + SKY_LIGHT * max(sky, 0.f) + HEAD_LIGHT * fabsf(dot(normal, canvas.eye)));
  float gloss = key > 0 ? max(dot(normal, canvas.halfway), 0.f) : 0;
  for (int i = 0; i < 5; i++) gloss *= gloss;
  EACH_AXIS color[axis] = min(color[axis] * light + GLOSS * gloss, 1.f);
}

__global__ void paint(Source source, Found found, Canvas canvas, int pixels) {
  const Offset pixel = thread_index();
  if (pixel >= pixels) return;
  float sum[3] = {}, passing = 0, depth = 0;
  for (int sample = 0; sample < source.samples; sample++) {
    const Offset ray = pixel * source.samples + sample;
    passing += found.passing[ray];
    if (canvas.depths) {
      double aside[3];
      aside_of(source, int(pixel), sample, aside);
      depth = max(depth, float(found.distances[ray] / slant_of(source, aside)));
    }
    if (found.passing[ray] == 1) continue;
    float color[3];
    EACH_AXIS color[axis] = found.colors[3 * ray + axis];
    if (found.normals) shade(canvas, found.normals + 3 * ray, found.flags && found.flags[ray], color);
    EACH_AXIS sum[axis] += color[axis];
  }
  if (canvas.depths) canvas.depths[pixel] = min(depth, float(deepest_at(source, int(pixel))));

  float behind[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const bool given = canvas.backdrop && i < canvas.channels;
    behind[i] = given ? canvas.backdrop[pixel * canvas.channels + i] / 255.f : canvas.background[i];
  }
  const float shows = behind[3] * passing / source.samples, alpha = 1 - passing / source.samples + shows;
  Byte* target = canvas.pixels + pixel * canvas.channels;
  EACH_AXIS {
    const float mixed = alpha > 0 ? (sum[axis] / source.samples + shows * behind[axis]) / alpha : behind[axis];
    target[axis] = Byte(255 * min(mixed, 1.f) + .5f);
  }
  if (canvas.channels == 4) target[3] = Byte(255 * alpha + .5f);
}
