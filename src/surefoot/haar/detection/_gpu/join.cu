#include "haar/detection/_gpu/sweep.cuh"
#include "runtime/warp.cuh"

// A warp takes a row, and a lane a word. Each word's first window that the first stage did not reject is skipped if the
// run of rejections before it is odd. Words that are all rejections are even, and so only pass that on.
__global__ void join_tiles(Sweep sweep,
                           const unsigned* masks,  // [2, images, words]: hits, and the first stage's rejections
                           uint2* listed) {        // [1 + images × words]: a count; words with hits, and where
  const Offset image = thread_index() / WARP / sweep.rows, row = thread_index() / WARP % sweep.rows;
  if (image >= sweep.images) return;
  const Plane& plane = plane_of<&Plane::row>(sweep, row);
  const int words = (int(plane.across) + WARP - 1) / WARP;
  const unsigned* hits = masks + image * sweep.words + plane.word + (row - plane.row) * words;
  const unsigned* rejects = hits + sweep.images * sweep.words;
  for (int word = lane_index(); word < words; word += WARP) {
    if (!hits[word]) continue;
    int before = word - 1;
    while (before >= 0 && !~rejects[before]) before--;
    const int first = __ffs(~rejects[word]) - 1, run = first + (before < 0 ? 0 : __clz(~rejects[before]));
    const unsigned kept = hits[word] & ~(unsigned(run % 2) << first);
    if (kept) listed[1 + atomicAdd(&listed->x, 1u)] = {kept, unsigned(hits + word - masks)};
  }
}
