// Runs a grid, one block at a time, with a fiber for each CUDA thread. One launch at a time.
//
// A thread runs until it exits or has to wait, then switches straight to the top of a stack of ready threads. So a warp
// runs on through its collectives to the next barrier before any other starts, which is the schedule that a missing
// barrier is least likely to survive. Nothing is pre-empted: atomics are plain code, and a spin-wait hangs.
#include "scheduler.h"

#include <stdio.h>
#include <string.h>

#include "fiber.h"

namespace emulator {

Index threadIdx, blockIdx, blockDim, gridDim;
unsigned running_lane;

struct Span {
  void* start;
  size_t bytes;
};

// Mirrored by `_Launch` in modules.py.
struct Launch {
  void (*kernel)(void** arguments);
  void** arguments;
  Index grid, block;
  const Span* shared;  // the kernel's __shared__ variables
  unsigned shared_count;
  unsigned order;  // FORWARD, REVERSE, or the seed of a shuffle
};

namespace {

constexpr unsigned MAX_THREADS = 1024;
constexpr unsigned FORWARD = 0, REVERSE = 1;
constexpr unsigned VOTE = LANES;  // in place of a source lane
constexpr int POISON = 0xff;      // NaN as a float, -1 as an integer

struct Warp {
  unsigned live, waiting;  // a bit for each lane
  unsigned mask[LANES], source[LANES];
  int line[LANES];
  Bits offer[LANES], result[LANES];
};

struct Thread {
  Fiber fiber;
  Index index;
  unsigned number;
  int barrier_line;  // 0 unless it waits at one
};

const Launch* launch;
Thread threads[MAX_THREADS];
Warp warps[MAX_THREADS / LANES];
unsigned thread_count, warp_count;
unsigned lane_order[LANES], warp_order[MAX_THREADS / LANES];  // the last runs first

Fiber host;
Thread* running;
Thread* ready[MAX_THREADS];
unsigned ready_count;
char failure[200];

void report(const char* what, int line, unsigned thread) {
  snprintf(failure, sizeof failure, "%s, at line %d in thread %u of block %u", what, line, thread, blockIdx.x);
}

// Ends the launch from inside a thread.
void fail(const char* what, int line) {
  report(what, line, running->number);
  running->fiber.switch_to(host);
}

void run_next(Fiber& current) {
  if (!ready_count) return current.switch_to(host);
  running = ready[--ready_count];
  threadIdx = running->index;
  running_lane = running->number % LANES;
  if (&running->fiber != &current) current.switch_to(running->fiber);
}

// If all live lanes of `mask` wait with that mask, hands each its result and makes it ready.
void try_collective(Warp& warp, unsigned mask, int line) {
  const unsigned members = mask & warp.live;
  if (members & ~warp.waiting) return;
  unsigned votes = 0;
  for (unsigned lane = 0; lane < LANES; lane++) {
    if (!(members >> lane & 1)) continue;
    if (warp.mask[lane] != mask) return;
    // Before sm_70, the lanes must all be at the very same instruction.
    if (warp.line[lane] != line) fail("divergent warp collective", line);
    votes |= unsigned(warp.offer[lane] & 1) << lane;
  }
  warp.waiting &= ~members;
  Thread* first = threads + (&warp - warps) * LANES;
  unsigned count = ready_count;
  for (const unsigned lane : lane_order) {
    if (!(members >> lane & 1)) continue;
    const unsigned source = warp.source[lane];
    warp.result[lane] = source == VOTE ? votes : members >> source & 1 ? warp.offer[source] : ~Bits(0);
    ready[count++] = first + lane;
  }
  ready_count = count;
}

void thread_main() {
  Fiber::entered();
  for (;;) {  // once for each block
    launch->kernel(launch->arguments);
    Warp& warp = warps[running->number / LANES];
    warp.live &= ~(1u << running_lane);
    for (unsigned lane = 0; warp.waiting && lane < LANES; lane++)
      if (warp.waiting >> lane & 1) try_collective(warp, warp.mask[lane], warp.line[lane]);
    run_next(running->fiber);
  }
}

// Makes every live thread ready, and says whether there is any.
bool release_block() {
  for (unsigned i = 0; i < warp_count; i++)
    for (const unsigned lane : lane_order)
      if (warps[warp_order[i]].live >> lane & 1) ready[ready_count++] = threads + warp_order[i] * LANES + lane;
  return ready_count;
}

// With no thread ready, all live ones must be at the same barrier.
void check_barrier() {
  int line = 0;
  for (unsigned number = 0; number < thread_count; number++) {
    const Warp& warp = warps[number / LANES];
    const unsigned lane = number % LANES;
    if (warp.waiting >> lane & 1) return report("warp collective that some lanes never reach", warp.line[lane], number);
    if (!(warp.live >> lane & 1)) continue;
    if (line && line != threads[number].barrier_line) return report("divergent __syncthreads", line, number);
    line = threads[number].barrier_line;
  }
}

void run_block() {
  for (unsigned i = 0; i < launch->shared_count; i++) memset(launch->shared[i].start, POISON, launch->shared[i].bytes);
  for (unsigned i = 0; i < warp_count; i++) {
    const unsigned lanes = thread_count - i * LANES;
    warps[i].live = lanes >= LANES ? ~0u : (1u << lanes) - 1;
    warps[i].waiting = 0;
  }
  ready_count = 0;
  while (!*failure && release_block()) {
    run_next(host);
    if (!*failure) check_barrier();
  }
}

void arrange(unsigned* items, unsigned count, unsigned order) {
  for (unsigned i = 0; i < count; i++) items[i] = order == FORWARD ? count - 1 - i : i;
  if (order == FORWARD || order == REVERSE) return;
  for (unsigned i = 1; i < count; i++) {
    const unsigned other = rand_r(&order) % (i + 1), item = items[i];
    items[i] = items[other];
    items[other] = item;
  }
}

Index unravel(Bits number, Index shape) {
  return {unsigned(number % shape.x), unsigned(number / shape.x % shape.y), unsigned(number / shape.x / shape.y)};
}

}  // namespace

Bits exchange(unsigned mask, Bits offer, unsigned source, int line) {
  Warp& warp = warps[running->number / LANES];
  const unsigned lane = running_lane;
  if (!(mask >> lane & 1)) fail("warp collective whose mask leaves out the caller", line);
  warp.mask[lane] = mask;
  warp.source[lane] = source;
  warp.line[lane] = line;
  warp.offer[lane] = offer;
  warp.waiting |= 1u << lane;
  try_collective(warp, mask, line);
  run_next(running->fiber);
  return warp.result[lane];
}

unsigned vote(unsigned mask, bool yes, int line) { return unsigned(exchange(mask, yes, VOTE, line)); }

void barrier(int line) {
  running->barrier_line = line;
  run_next(running->fiber);
}

// Returns what went wrong, or an empty string.
extern "C" __attribute__((visibility("default"))) const char* emulator_launch(const Launch* wanted) {
  launch = wanted;
  gridDim = launch->grid;
  blockDim = launch->block;
  thread_count = blockDim.x * blockDim.y * blockDim.z;
  warp_count = (thread_count + LANES - 1) / LANES;
  arrange(lane_order, LANES, launch->order);
  arrange(warp_order, warp_count, launch->order);
  for (unsigned number = 0; number < thread_count; number++) {
    threads[number].fiber.reset(thread_main);
    threads[number].index = unravel(number, blockDim);
    threads[number].number = number;
  }
  *failure = 0;
  const Bits blocks = Bits(gridDim.x) * gridDim.y * gridDim.z;
  for (Bits block = 0; block < blocks && !*failure; block++) {
    blockIdx = unravel(launch->order == FORWARD ? block : blocks - 1 - block, gridDim);
    run_block();
  }
  return failure;
}

}  // namespace emulator
