// A thread follows one ray. It skips to the next brick in a loop of its own, so that a warp's threads cross their
// bricks together; and normals and colours wait until all have ended. It uses float64 only to set out, and every FAR
// voxels.
#include "voxels/rays/_gpu/fog.cuh"
#include "voxels/rays/_gpu/solids.cuh"

// The row of the scene's slots that a brick has, or -1.
__device__ inline int row_of(const Window& window, int brick) {
  if (!window.wanted) return brick;
  int at = 0;
  for (int left = window.count; left > 1; left -= left / 2)
    if (window.bricks[at + left / 2] <= brick) at += left / 2;
  return window.count && window.bricks[at] == brick ? at : -1;
}

// A wish that another overwrites is only put off.
__device__ inline void wish(const Window& window, int brick, bool ahead) {
  window.wishes[ahead * window.places + brick % window.places] = 1 + brick;
}

// Says whether the ray stopped before its end, and leaves `brick` and `inner` there. One that must wait for a brick
// first walks on, to ask for more. One that resumes walks again past the bricks that it has crossed.
template <int Seek>
__device__ inline bool follow(const Job& job, const Path& path, Tally& tally, Brick& brick, Walker& inner,
                              int& wanted) {
  const Scene& scene = job.scene;
  Walker outer;
  outer.start(path, 0);
  outer.face = NO_FACE;
  EACH_AXIS {
    outer.direction[axis] = float(path.direction[axis]), outer.inverse[axis] = 1 / outer.direction[axis];
    outer.voxel[axis] = outer.low[axis] = outer.anchor[axis];
  }
  const float pace = float(path.pace);
  float left = float(path.length), end = -1;
  double along = 0;
  int met = 0, next = NO_FACE, number = 0;
  Search search = {0, scene.top};
  bool goes_on = true, stops = false;
  while (goes_on && !stops) {
    for (bool skips = true; skips && goes_on;) {
      if (end >= 0) {
        goes_on = end < left, outer.time = end;
        if (end > FAR) along += end, left = float(path.length - along), outer.start(path, along);
        outer.move(next);
        goes_on &= !(unsigned(outer.voxel[0] | outer.voxel[1] | outer.voxel[2]) >> (scene.top + 2));
      }
      if (goes_on) {
        number = find_brick(scene, search, outer);
        end = max(min(outer.exit(next), left), outer.time);
        // A long step stops short by more than its rounding.
        if (end - outer.time > FAR) end = outer.time + .99f * (end - outer.time), next = NO_FACE;
        const bool clear = !number ? !scene.visits_empty
                                   : Seek == SURFACE && scene.marks && tally.side != INSIDE && !scene.marked[number];
        if (clear && tally.side == UNKNOWN && wanted == DONE) tally.side = OUTSIDE;
        skips = clear || met++ < tally.bricks;
      }
    }
    const int row = goes_on && wanted == DONE ? row_of(job.window, number) : -1;
    if (row >= 0) {
      brick = brick_of(scene, row, outer);
      enter(brick, outer, inner);
      const bool marked = Seek == SURFACE && scene.marks && !brick.flat && tally.side == OUTSIDE;
      const Bits* marks = marked ? scene.marks + EDGE * Offset(number) : nullptr;
      float gained = 0, half = -1;
      stops = cross(scene, brick, marks, inner, end - outer.time, [&](float until) {
        if constexpr (Seek == SURFACE) return meets_surface(job, brick, inner, until, tally.side);
        else if constexpr (Seek == BLOCKS) return changes(tally.side, is_block(scene, brick, inner.voxel));
        else if constexpr (Seek == FOG) return dims(job, brick, inner, until, pace, tally, gained, half);
        else return true;
      });
      tally.bricks = met, tally.depth += gained;
      if (Seek == FOG ? half >= 0 : stops)
        tally.distance = (path.skipped + along + outer.time + (Seek == FOG ? half : inner.time)) * path.pace;
    } else if (goes_on) {
      wish(job.window, number, wanted != DONE);
      if (wanted == DONE) wanted = number;
      goes_on = met - tally.bricks <= AHEAD;
    }
  }
  return stops;
}

// The normal and the colour where a ray met a solid or a section. `cap` is the face that closes it there, if any.
template <int Seek>
__device__ inline bool describe(const Job& job, const Brick& brick, Walker& inner, int cap, Tally& tally,
                                float (&normal)[3]) {
  float past[3], along[3];
  inner.move(NO_FACE);
  EACH_AXIS past[axis] = clamped(inner.past(axis, inner.time), 0.f, 1.f);
  const float outward = tally.side == INSIDE ? 1 : -1;
  if (Seek != SECTION && job.found.normals) {
    const int face = cap != NO_FACE || Seek == SURFACE ? cap : inner.face;
    EACH_AXIS along[axis] = face == PLANE  ? job.scene.plane_normal[axis]
                            : axis == face ? copysignf(1, outward * inner.direction[axis])
                                           : 0;
    if (Seek == SURFACE && face == NO_FACE) {
      EACH_AXIS {  // On a face, the slope that counts is that of the cell outside.
        const int way = inner.direction[axis] > 0 ? 1 : -1;
        if (tally.side == OUTSIDE && is_entering(past[axis], inner.direction[axis]))
          inner.voxel[axis] -= way, past[axis] = way > 0;
      }
      descent_at(job, brick, inner.voxel, past, along);
    }
    if (dot(along, along) == 0) EACH_AXIS along[axis] = outward * inner.direction[axis];
    EACH_AXIS normal[axis] = dot(job.scene.to_world[axis], along) * (job.look.facing ? -outward : 1) + 0;
    normalize(normal);
  }
  if (!job.found.colors) return true;
  float shade = Seek == BLOCKS && cap == NO_FACE ? seam_shade(job.look, past, inner.face) : 1;
  if (Seek == BLOCKS) {
    EACH_AXIS {  // From inside, the block is the one that the ray has just left.
      past[axis] = 0;
      if (tally.side == INSIDE && cap == NO_FACE && axis == inner.face)
        inner.voxel[axis] -= inner.direction[axis] > 0 ? 1 : -1;
    }
  }
  if (Seek == SECTION && job.look.dark) {
    int nearest[3];
    EACH_AXIS nearest[axis] = inner.voxel[axis] + (past[axis] > .5f);
    shade = is_block(job.scene, brick, nearest);
  }
  const bool known = color_at(job, brick, inner.voxel, past, tally.color);
  EACH_AXIS tally.color[axis] *= shade;
  return known || Seek != SECTION;
}

__device__ inline int ray_for(const Source& source, int thread) {
  if (source.aim != CAMERA && source.aim != SHADOW) return thread;
  const int pixel = thread / source.samples, top = pixel / (STRIP * source.columns) * STRIP;
  const int rows = min(STRIP, source.rows - top), within = pixel - top * source.columns;
  return ((top + within % rows) * source.columns + within / rows) * source.samples + thread % source.samples;
}

// Fog gains more from registers than from further blocks.
template <int Seek>
__global__ void __launch_bounds__(BLOCK, Seek == FOG ? 6 : 10) trace(Job job, int rays) {
  if (thread_index() >= rays) return;
  const Window& window = job.window;
  const Offset at = ray_for(job.source, int(thread_index()));
  if (window.resumes) {
    if (window.wanted[at] == DONE) return;
    if (row_of(window, window.wanted[at]) < 0) return wish(window, window.wanted[at], false);
  }

  const Ray ray = ray_of(job, at);
  Tally tally = {infinity(), {}, 0, UNKNOWN, 0};
  Path path;
  float normal[3] = {};
  bool hit = false;
  int wanted = DONE;
  double beyond = ray.limit;  // of the ray, outside the box
  if (clip<Seek>(job.scene, ray, path)) {
    const bool closed = is_cap(job.scene, path.entry);
    if (closed || job.source.aim == SHADOW) tally.side = OUTSIDE;
    if (window.resumes) tally = window.pauses[at];
    Brick brick;
    Walker inner;
    const bool stops = follow<Seek>(job, path, tally, brick, inner, wanted);
    beyond -= path.length * path.pace;
    if (wanted != DONE) {
      window.pauses[at] = tally;
    } else if (Seek != FOG) {
      int cap = stops && closed && inner.face == NO_FACE && inner.time == 0 ? path.entry : NO_FACE;
      if (!stops && tally.side == INSIDE && is_cap(job.scene, path.exit))
        cap = path.exit, tally.distance = (path.skipped + path.length) * path.pace;
      hit = (stops || cap != NO_FACE) && describe<Seek>(job, brick, inner, cap, tally, normal);
    }
  }
  if (window.wanted) window.wanted[at] = wanted;
  if (wanted != DONE) return;

  const Found& found = job.found;
  if (Seek == FOG && job.look.endless) {
    const float rate = opacity_of(job.look, job.scene.shape.background[0]) * job.look.density;
    if (!(beyond <= 0) && (rate > 0 || beyond != beyond)) tally.depth += float(rate * beyond);
  }
  if (found.flags) found.flags[at] = Seek == FOG ? Byte(255 * light_behind(tally.depth) + .5f) : hit;
  if (found.distances) found.distances[at] = Seek == FOG || hit ? tally.distance : infinity();
  if (found.passing) found.passing[at] = Seek == FOG ? expf(-tally.depth) : !hit;
  if (found.normals && (hit || !found.colors)) EACH_AXIS found.normals[3 * at + axis] = normal[axis];
  if (found.colors && (hit || Seek == FOG)) EACH_AXIS found.colors[3 * at + axis] = tally.color[axis];
}
