// What a kernel needs from the scheduler. A `line` is that of the call in the kernel's source, for messages and for
// telling one barrier from another.
#pragma once

#pragma GCC visibility push(default)
namespace emulator {

constexpr unsigned LANES = 32;
using Bits = unsigned long long;

struct Index {
  unsigned x, y, z;
};
extern Index threadIdx, blockIdx, blockDim, gridDim;
extern unsigned running_lane;

// Waits for the lanes of `mask`, and returns what lane `source` offered: all ones if it took no part.
Bits exchange(unsigned mask, Bits offer, unsigned source, int line);

// Waits for the lanes of `mask`, and returns a bit for each that voted yes.
unsigned vote(unsigned mask, bool yes, int line);

// Waits for every thread of the block that has not exited.
void barrier(int line);

}  // namespace emulator
#pragma GCC visibility pop
