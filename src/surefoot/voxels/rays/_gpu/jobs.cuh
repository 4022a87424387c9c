// The records of jobs.py, which describes their members; and the rays that a source stands for.
#include "voxels/_gpu/values.cuh"

#define EACH_AXIS _Pragma("unroll") for (int axis = 0; axis < 3; axis++)

struct Channel {
  const void *leaves, *tiles;
  float background[3];
  int kind, components, nearest;
};

struct Scene {
  const Bits* nodes;  // [nodes, 4]
  const Slot* slots;  // [bricks, 8]
  const Byte *masks, *tile_active;
  const Bits* marks;  // [bricks, x], with bit 8 y + z
  const Byte* marked;
  Channel shape, paint;
  double to_tree[3][3], offset[3], low[3], high[3], plane[4];
  float to_world[3][3], plane_normal[3];
  int first[3], last[3], top, capped, cut, visits_empty, by_voxel;
};

struct Look {
  const float4* table;
  const Byte* light;
  float level, scale, least, most, density, deepest, paint_level, paint_scale, color[3], seams, stride;
  float light_scale[3], light_corner[3];
  int light_shape[3], rows, painted, own_paint, labels, dark, opacities, soft, facing, endless;
};

struct Source {
  const void *origins, *directions, *limits;
  double position[3], right[3], down[3], forward[3], light[3], centre_x, centre_y, lift;
  Offset first;
  int steps[3], doubles[3], aim, perspective, samples, left, top, columns, rows;
};

struct Found {
  Byte* flags;
  double* distances;
  float *normals, *colors, *passing;
};

// What a ray has gathered so far.
struct Tally {
  double distance;
  float color[3], depth;  // optical
  int side;
  int bricks;  // that are behind it
};
static_assert(sizeof(Tally) == PAUSE_WORDS * sizeof(double));

struct Window {
  const int* bricks;
  int* wanted;
  Tally* pauses;
  int* wishes;
  int count, places, resumes;
};

struct Job {
  Scene scene;
  Look look;
  Source source;
  Found found;
  Window window;
};

struct Canvas {
  Byte* pixels;
  float* depths;
  const Byte* backdrop;
  float background[4], light[3], sky[3], eye[3], halfway[3];
  int channels;
};

__device__ inline float infinity() { return __int_as_float(0x7f800000); }

template <class T>
__device__ inline T clamped(T value, T low, T high) { return min(max(value, low), high); }  // NaN becomes `low`.

template <class A, class B>
__device__ inline auto dot(const A* a, const B* b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

// False if it is 0 or not finite.
template <class T>
__device__ inline bool normalize(T (&vector)[3]) {
  const T size = fabs(vector[0]) + fabs(vector[1]) + fabs(vector[2]);
  if (!(size > 0 && size < infinity())) return false;
  const T shrink = size < T(1 / VAST) ? T(VAST) : size > T(VAST) ? T(1 / VAST) : 1, inverse = 1 / (size * shrink);
  EACH_AXIS vector[axis] = vector[axis] * shrink * inverse;
  const T factor = 1 / sqrt(dot(vector, vector));
  EACH_AXIS vector[axis] *= factor;
  return true;
}

__device__ inline double number_at(const void* data, int doubles, Offset at) {
  return doubles ? static_cast<const double*>(data)[at] : static_cast<const float*>(data)[at];
}

// How far a sample lies from the middle of the picture, in the world; in perspective, at a depth of 1.
__device__ inline void aside_of(const Source& source, int pixel, int sample, double (&aside)[3]) {
  const float drop = .5f + (sample - .5f * (source.samples - 1)) * GOLDEN;
  const double x = source.left + pixel % source.columns + double((sample + .5f) / source.samples) - source.centre_x;
  const double y = source.top + pixel / source.columns + double(drop - floorf(drop)) - source.centre_y;
  EACH_AXIS aside[axis] = x * source.right[axis] + y * source.down[axis];
}

// A camera's rays are so much longer than they are deep.
__device__ inline double slant_of(const Source& source, const double (&aside)[3]) {
  return source.perspective ? sqrt(1 + dot(aside, aside)) : 1;
}

// Of a pixel. NaN is no limit.
__device__ inline double deepest_at(const Source& source, int pixel) {
  return source.limits ? min(number_at(source.limits, source.doubles[2], pixel), double(infinity())) : infinity();
}

// In the world. A ray with a negative limit meets nothing, and one with NaN is no ray.
struct Ray { double origin[3], direction[3], limit; };

__device__ inline Ray listed_ray(const Source& source, Offset at) {
  Ray ray;
  EACH_AXIS {
    ray.origin[axis] = number_at(source.origins, source.doubles[0], 3 * at * source.steps[0] + axis);
    ray.origin[axis] += source.position[axis];
    ray.direction[axis] = number_at(source.directions, source.doubles[1], 3 * at * source.steps[1] + axis);
  }
  ray.limit = number_at(source.limits, source.doubles[2], at * source.steps[2]);
  double all = 0;
  EACH_AXIS all += 0 * ray.origin[axis] + 0 * ray.direction[axis];
  if (!normalize(ray.direction)) ray.limit = -1;
  ray.limit += all;
  return ray;
}

__device__ inline Ray lattice_ray(const Source& source, Offset at) {
  const int point = source.first + at, row = point / source.columns;
  Ray ray;
  EACH_AXIS {
    ray.origin[axis] = source.position[axis] + row / source.rows * source.forward[axis] +
                       row % source.rows * source.down[axis] + point % source.columns * source.right[axis];
    ray.direction[axis] = source.light[axis];
  }
  ray.limit = infinity();
  return ray;
}

__device__ inline Ray camera_ray(const Source& source, int at) {
  double aside[3];
  aside_of(source, at / source.samples, at % source.samples, aside);
  const double slant = slant_of(source, aside), factor = 1 / slant;
  Ray ray;
  EACH_AXIS {
    ray.origin[axis] = source.position[axis] + (source.perspective ? 0 : aside[axis]);
    ray.direction[axis] = (source.forward[axis] + (source.perspective ? aside[axis] : 0)) * factor;
  }
  ray.limit = slant * deepest_at(source, at / source.samples);
  return ray;
}

__device__ inline Ray shadow_ray(const Scene& scene, const Source& source, int at) {
  const double distance = static_cast<const double*>(source.origins)[at];
  const float* normal = static_cast<const float*>(source.directions) + 3 * Offset(at);
  if (!(distance < infinity() && dot(normal, source.light) > 0)) return {{}, {}, -1};
  Ray ray = camera_ray(source, at);
  double across[3];
  EACH_AXIS across[axis] = dot(scene.to_tree[axis], normal);
  const double lift = source.lift * rsqrt(dot(across, across));
  EACH_AXIS {
    ray.origin[axis] += distance * ray.direction[axis] + lift * normal[axis];
    ray.direction[axis] = source.light[axis];
  }
  return ray;
}

__device__ inline Ray ray_of(const Job& job, int at) {
  if (job.source.aim == CAMERA) return camera_ray(job.source, at);
  if (job.source.aim == SHADOW) return shadow_ray(job.scene, job.source, at);
  return job.source.aim == LISTED ? listed_ray(job.source, at) : lattice_ray(job.source, at);
}
