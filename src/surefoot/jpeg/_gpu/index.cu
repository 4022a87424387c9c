// Finds where each block of a scan begins, and its DC value, with a thread for each span of SPAN bytes. A decoder that
// starts from a guess soon falls into step with the true one (Weißenberger and Schmidt, arXiv 2111.09219). So each
// thread decodes its span again from where its neighbour left off, until nothing changes.
//
// Whatever is not exactly as the standard has it is only reported: libjpeg-turbo then judges the file.
#include "jpeg/_gpu/reader.cuh"
#include "runtime/chain.cuh"

struct Scan {
  unsigned blocks, interval;  // blocks in all; and between restarts, which may be all
  int slots;                  // blocks in an MCU
  int period;                 // after which their tables repeat: no decoder could tell such blocks apart
  unsigned members;           // two bits for each slot
  int lookups;                // two for each member, DC first
};

// A place between two symbols.
struct __align__(8) State {
  unsigned position;     // in bits
  unsigned short k;      // the next coefficient
  unsigned short phase;  // the slot, within the period

  __device__ bool operator!=(const State& other) const {
    return position != other.position || k != other.k || phase != other.phase;
  }
};

struct Span {
  State entry, exit;
  unsigned blocks;  // that begin in it
  unsigned leader;  // the span before; or if that is flat, the first of its run
};

// What one window hands to the next.
struct Carry {
  State state;
  Link blocks, predictors;
};

// Mirrored by indexing.REPORT.
struct Report {
  Carry carry;
  Link counter;
  unsigned end;  // the first marker that is no restart, or the window's size
  unsigned latest;  // the last round that changed anything << 8, and how often its slowest thread block decoded
  unsigned restarts, unsettled, irregular, finished;
};

constexpr unsigned FIRST_RESTART = 0xd0, PAST_THE_END = ~0u;

// One thread for 16 bytes. It also clears the chain of `find_leaders`.
__global__ void find_end(Window window, int tiles, Link* links, Report* report) {
  if (thread_index() <= tiles) links[thread_index()] = thread_index() ? 0 : LINK_TOTAL;
  const Offset first = 16 * thread_index();
  for (Offset at = first; at < min(first + 16, Offset(window.size) - 1); at++) {
    if (window.data[at] != 0xff) continue;
    const unsigned code = window.data[at + 1];
    if (code && code - FIRST_RESTART >= 8) return void(atomicMin(&report->end, unsigned(at)));
  }
}

// Decodes from `state` up to the bit `stop`, and tells the visitor what it meets.
template <class Visitor>
__device__ inline State walk(const Window& window, const Scan& scan, const Lookup* lookups, State state, unsigned stop,
                             unsigned end, Visitor& visitor) {
  if (state.position >= stop) return state;
  Reader reader(window, state.position);
  int k = state.k, phase = state.phase;
  // The cheap test comes first: the position is never past `next`.
  while (8 * reader.next < stop || reader.position() < stop) {
    reader.fill();
    const unsigned entry = look_up(lookups[2 * (scan.members >> 2 * phase & 3) + (k > 0)], reader.next_16());
    const int length = entry >> 8, run = entry >> 4 & 15, size = entry & 15;
    if (length + size > reader.count) {  // Padding, which is no code, and then a marker.
      if (reader.next >= end || reader.next + 1 >= window.size) return {PAST_THE_END, 0, 0};
      visitor.restart(window.data[reader.next + 1], k == 0 && reader.count < 8);
      reader = Reader(window, 8 * (reader.next + 2));
      visitor.check(reader.count > 0);
      k = phase = 0;
      continue;
    }
    const int value = reader.value(length, size);
    reader.skip(length + size);
    visitor.check(entry != NO_CODE && (!size || k + run < 64));
    if (k == 0) visitor.begin(reader, value);
    k = k && !size && run < 15 ? 64 : k + run + 1;
    if (k >= 64) {
      k = 0, phase = phase + 1 == scan.period ? 0 : phase + 1;
      if (visitor.finishes(reader)) return {PAST_THE_END, 0, 0};
    }
  }
  return {reader.position(), (unsigned short)k, (unsigned short)phase};
}

struct Counter {
  unsigned blocks = 0;

  __device__ void begin(const Reader&, int) { blocks++; }
  __device__ void check(bool) {}
  __device__ void restart(unsigned, bool) {}
  __device__ bool finishes(Reader&) { return false; }
};

// Whether a span's bytes repeat every `bits` bits, as far as whole bytes show it.
__device__ inline bool repeats(const Window& window, unsigned at, unsigned bits) {
  if (!bits) return false;
  const unsigned shift = bits / min(bits & -bits, 8u), start = at * SPAN;
  if (start < shift || start + SPAN > window.size) return false;
  for (unsigned i = start; i < start + SPAN; i++)
    if (window.data[i] != window.data[i - shift] || window.data[i] == 0xff) return false;
  return true;
}

struct Greatest {
  __device__ static Link join(Link earlier, Link later) { return max(earlier, later); }
};

// In a flat area, a decoder may stay out of step for ever. But the bits repeat there, and so do the states. So the
// spans of such a run take their guesses from its first, moved on by whole MCUs.
__global__ void __launch_bounds__(THREADS)
    find_leaders(Window window, int count, unsigned flat_bits, Span* spans, Link* links, Report* report) {
  const int tile = take_tile(&report->counter);
  const unsigned at = tile * THREADS + threadIdx.x;
  const Link run = scan_launch<Greatest, THREADS>(links, tile, repeats(window, at, flat_bits) ? 0 : at + 1);
  if (at < unsigned(count)) spans[at] = {{8 * SPAN * at, 0, 0}, {PAST_THE_END, 0, 0}, 0, min(unsigned(run), at - 1)};
}

// A round of settling. Within a thread block it runs to its end; what crosses into the next block takes another.
// It also clears what `index_blocks` is to fill in.
__global__ void __launch_bounds__(THREADS)
    settle(Window window, Scan scan, const Lookup* all_lookups, Carry carry, int count, int round,
           unsigned flat_bits,  // of a period of flat blocks; or 0, to follow the neighbours alone
           Span* spans,         // [count]
           Link* links,         // [2, thread blocks + 1]
           Report* report) {
  __shared__ Lookup lookups[8];
  __shared__ State exits[THREADS];
  const unsigned at = unsigned(thread_index()), start = 8 * SPAN * at, end = report->end;
  const bool active = at < unsigned(count) && at * SPAN < end;
  if (threadIdx.x == 0) links[blockIdx.x + 1] = links[gridDim.x + blockIdx.x + 2] = 0;
  if (at == 0) {
    links[0] = LINK_TOTAL | carry.blocks, links[gridDim.x + 1] = LINK_TOTAL | carry.predictors;
    report->counter = report->restarts = report->unsettled = report->irregular = report->finished = 0;
  }
  copy_together<THREADS>(lookups, all_lookups, scan.lookups);
  Span span = active ? spans[at] : Span{};
  const unsigned leader = flat_bits ? span.leader : at - 1, within = leader - (at - threadIdx.x);
  // Another thread block may be writing this. Old or new, it is only a guess.
  const State outside = at == 0 ? carry.state : active && round ? spans[leader].exit : span.entry;

  unsigned passes = 0;
  for (Counter counter;; passes++) {
    exits[threadIdx.x] = span.exit;
    __syncthreads();
    const bool is_first = !round && !passes;
    State entry = !at || within >= THREADS ? outside : is_first ? span.entry : exits[within];
    if (active && entry.position < start) {
      if (flat_bits) entry.position += (start - entry.position) / flat_bits * flat_bits;
      entry = walk(window, scan, lookups, entry, start, end, counter);
    }
    const bool stale = active && (is_first || entry != span.entry);
    if (!__syncthreads_or(stale)) break;
    if (!stale) continue;
    counter.blocks = 0;
    span.exit = walk(window, scan, lookups, entry, start + 8 * SPAN, end, counter);
    span.entry = entry, span.blocks = counter.blocks;
  }
  if (active && passes) spans[at] = span;
  if (threadIdx.x == 0 && passes) atomicMax(&report->latest, round << 8 | passes);
}

// Writes each block's entry, with the DC difference for now.
struct Indexer {
  const Scan& scan;
  Word* entries;
  Offset origin;  // in bits
  unsigned end, block;
  Report* report;
  bool regular = true;

  __device__ void begin(const Reader& reader, int difference) {
    if (block == scan.blocks) return check(false);  // A marker cut the last block short.
    *entries++ = Word(origin + reader.position()) << 16 | (difference & 0xffff);
    block++;
  }

  __device__ void check(bool is_so) { regular &= is_so; }

  // Data follows each marker, so no two are at one block. If their count is right too, each interval has its own.
  __device__ void restart(unsigned code, bool after_a_block) {
    check(after_a_block && block && block % scan.interval == 0);
    check(code == FIRST_RESTART + (block / scan.interval - 1) % 8);
    atomicAdd(&report->restarts, 1u);
  }

  __device__ bool finishes(Reader& reader) {
    if (block < scan.blocks) return false;
    reader.fill();
    check(reader.next == end && reader.count < 8);
    report->finished = 1;
    return true;
  }
};

// Four predictors of 15 bits, and whether a restart has cut them off from those before.
struct Predictors {
  static constexpr int BITS = 15;
  static constexpr Link RESTARTED = Link(1) << 4 * BITS, FIELD = (1 << BITS) - 1;
  static constexpr Link SIGNS = (RESTARTED - 1) / FIELD << (BITS - 1), REST = RESTARTED - 1 - SIGNS;

  __device__ static Link join(Link earlier, Link later) {
    if (later & RESTARTED) return later;
    return ((earlier & REST) + (later & REST)) ^ ((earlier ^ later) & (SIGNS | RESTARTED));
  }

  __device__ static int get(Link all, int member) {
    return int(unsigned(all >> BITS * member) << (32 - BITS)) >> (32 - BITS);
  }
};

// Adds `count` differences up from the block `first`. With Store, values take their places, and `regular` says whether
// they all fit.
template <bool Store>
__device__ inline Link predict(const Scan& scan, Word* entries, unsigned first, int count, Link all, bool& regular) {
  int slot = first % scan.slots;
  unsigned since_restart = first % scan.interval;
  for (int i = 0; i < count; i++) {
    const int member = scan.members >> 2 * slot & 3, difference = short(entries[i]);
    if (since_restart == 0) all = Predictors::RESTARTED;
    const int value = Predictors::get(all, member) + difference;
    all = Predictors::join(all, (difference & Predictors::FIELD) << Predictors::BITS * member);
    if (Store) {
      entries[i] = (entries[i] & ~Word(0xffff)) | (value & 0xffff);
      regular &= value == Predictors::get(all, member);
    }
    if (++slot == scan.slots) slot = 0;
    if (++since_restart == scan.interval) since_restart = 0;
  }
  return all;
}

// An entry is the bit of the file at which a block's AC symbols begin, << 16, with its DC value.
__global__ void __launch_bounds__(THREADS)
    index_blocks(Window window, Scan scan, const Lookup* all_lookups, Carry carry, int count, const Span* spans,
                 Link* links, Report* report,
                 Word* entries) {  // from the block `carry.blocks` on
  __shared__ Lookup lookups[8];
  copy_together<THREADS>(lookups, all_lookups, scan.lookups);
  const int tile = take_tile(&report->counter);
  const unsigned at = tile * THREADS + threadIdx.x, end = report->end;
  const bool active = at < unsigned(count) && at * SPAN < end;
  const Span span = active ? spans[at] : Span{{PAST_THE_END, 0, 0}, {PAST_THE_END, 0, 0}, 0, 0};
  if (active && at && span.entry != spans[at - 1].exit) report->unsettled = 1;

  const Link before = scan_launch<Adding, THREADS>(links, tile, span.blocks);
  const unsigned first = unsigned(min(before, Link(scan.blocks)));
  entries += first - carry.blocks;
  Indexer indexer{scan, entries, 8 * window.origin, end, first, report};
  if (before < Link(scan.blocks) + (span.entry.k > 0))
    walk(window, scan, lookups, span.entry, 8 * SPAN * (at + 1), end, indexer);

  const int begun = indexer.block - first;
  const Link own = predict<false>(scan, entries, first, begun, 0, indexer.regular);
  const Link earlier = scan_launch<Predictors, THREADS>(links + gridDim.x + 1, tile, own);
  const Link predictors = predict<true>(scan, entries, first, begun, earlier, indexer.regular);
  if (!indexer.regular) report->irregular = 1;
  if (at == unsigned(count - 1)) report->carry = {span.exit, indexer.block, predictors};
}
