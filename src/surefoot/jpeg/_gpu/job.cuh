// What a launch of the encoder is given, and the share of each thread block.
#include "jpeg/_gpu/sampling.cuh"
#include "runtime/chain.cuh"

// For the luma, or for the chroma. Both are made in Python by launches.
struct __align__(16) Divisors {
  unsigned halves[64];  // by row and column
  uint2 zigzag[64];     // the coefficient's byte in `Blocks` << 16 | the half; and the reciprocal times 2^32
};

struct __align__(16) Codes {
  unsigned entries[SYMBOLS];  // (code << size) << 5 | length + size; those of DC begin at DC_SYMBOLS
};

// A strip is a run of MCUs in the order of the scan. No tile spans two restart intervals.
struct Strip {
  int first, stop;      // MCUs, counted from the picture's first
  int total, interval;  // MCUs in the picture; and in an interval, which may be all
  int first_tile, tiles;
};

enum Chains { PREDICTORS, BITS, BYTES, CHAINS };

// What one strip hands to the next: the last link of each chain.
struct Carry {
  Link values[CHAINS];
};

// One for each picture of a launch.
template <class T>
struct Each {
  char* first;
  Offset stride;

  __device__ T* operator[](int picture) const { return reinterpret_cast<T*>(first + picture * stride); }
};

// The same strip of one or more pictures.
struct Job {
  Each<const unsigned char> data;
  Pixels pixels;
  Strip strip;
  Carry carry;
  const Divisors* divisors;  // [2]
  Each<const Codes> codes;   // [2]
  Each<Link> links;          // zeros: a counter of tiles, and then the chains
  Each<Carry> carry_out;
  Each<unsigned char> out;   // the counts; or the scan, whose stride is its room
};

struct Tile {
  int picture, number;          // the number counts from the strip's first tile
  int first, count;             // MCUs, from the strip's first
  int interval;                 // the number of its restart interval
  bool opens, closes, is_last;  // the interval; the picture

  __device__ Link* chain(const Job& job, int which) const {
    return job.links[picture] + 1 + Offset(which) * (job.strip.tiles + 1);
  }

  // Called by all threads.
  __device__ explicit Tile(const Job& job) {
    const Strip& strip = job.strip;
    const unsigned taken = take_tile(job.links[0]);
    picture = taken / strip.tiles, number = taken - picture * strip.tiles;
    if (number == 0 && threadIdx.x == 0) {
#pragma unroll
      for (int which = 0; which < CHAINS; which++) publish_total(chain(job, which), -1, job.carry.values[which]);
    }
    const int per_interval = (strip.interval + WARP - 1) / WARP, overall = strip.first_tile + number;
    interval = overall / per_interval;
    const int opening = interval * strip.interval, closing = min(opening + strip.interval, strip.total);
    const int whole = opening + (overall - interval * per_interval) * WARP;
    const int start = max(whole, strip.first), stop = min(min(whole + WARP, closing), strip.stop);
    first = start - strip.first, count = stop - start;
    opens = start == opening, closes = stop == closing, is_last = stop == strip.total;
  }
};
