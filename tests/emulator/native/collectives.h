// CUDA's barriers, shuffles, votes and atomics.
#pragma once

#include "scheduler.h"

#define CALLERS_LINE int line = __builtin_LINE()

namespace {

constexpr int warpSize = emulator::LANES;

inline void __syncthreads(CALLERS_LINE) { emulator::barrier(line); }
inline int __syncthreads_or(int yes, CALLERS_LINE) {
  static int any = 1;  // Not zero, or it would be taken for shared memory.
  any = 0;
  emulator::barrier(line);
  any |= yes != 0;
  emulator::barrier(line);
  const int result = any;
  emulator::barrier(line);
  return result;
}
inline void __syncwarp(unsigned mask = ~0u, CALLERS_LINE) { emulator::vote(mask, false, line); }
inline void __threadfence() {}
inline void __threadfence_block() {}

inline unsigned __ballot_sync(unsigned mask, int yes, CALLERS_LINE) { return emulator::vote(mask, yes, line); }
inline int __any_sync(unsigned mask, int yes, CALLERS_LINE) { return emulator::vote(mask, yes, line) != 0; }
inline int __all_sync(unsigned mask, int yes, CALLERS_LINE) { return emulator::vote(mask, !yes, line) == 0; }

// Only numbers can be shuffled, and narrow ones travel as int: hence the unary plus.
template <class T>
inline auto emulated_shuffle(unsigned mask, T value, unsigned source, int line) {
  auto number = +value;
  emulator::Bits bits = 0;
  __builtin_memcpy(&bits, &number, sizeof number);
  bits = emulator::exchange(mask, bits, source, line);
  __builtin_memcpy(&number, &bits, sizeof number);
  return number;
}

// A warp is cut into groups of `width` lanes. A lane whose source lies outside its group keeps its own value.
template <class T>
inline auto __shfl_sync(unsigned mask, T value, int source, int width = warpSize, CALLERS_LINE) {
  return emulated_shuffle(mask, value, (emulator::running_lane & -width) | (source & (width - 1)), line);
}

template <class T>
inline auto __shfl_xor_sync(unsigned mask, T value, int bits, int width = warpSize, CALLERS_LINE) {
  const unsigned lane = emulator::running_lane, source = lane ^ (bits & (warpSize - 1));
  return emulated_shuffle(mask, value, source <= (lane | (width - 1)) ? source : lane, line);
}

template <class T>
inline auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize, CALLERS_LINE) {
  const unsigned lane = emulator::running_lane;
  return emulated_shuffle(mask, value, lane % width >= delta ? lane - delta : lane, line);
}

template <class T>
inline auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize, CALLERS_LINE) {
  const unsigned lane = emulator::running_lane;
  return emulated_shuffle(mask, value, lane % width + delta < unsigned(width) ? lane + delta : lane, line);
}

// Integers only: float atomics would make results depend on the schedule.
#define ATOMIC_OF(T, name, updated)                                      \
  inline T name(T* address, T value) {                                   \
    const T old = *address;                                              \
    *address = updated;                                                  \
    return old;                                                          \
  }
#define ATOMICS_OF(T)                                                    \
  ATOMIC_OF(T, atomicAdd, emulator::Bits(old) + value)                   \
  ATOMIC_OF(T, atomicSub, emulator::Bits(old) - value)                   \
  ATOMIC_OF(T, atomicMin, value < old ? value : old)                     \
  ATOMIC_OF(T, atomicMax, value > old ? value : old)                     \
  ATOMIC_OF(T, atomicAnd, old & value)                                   \
  ATOMIC_OF(T, atomicOr, old | value)                                    \
  ATOMIC_OF(T, atomicXor, old ^ value)                                   \
  ATOMIC_OF(T, atomicExch, value)                                        \
  inline T atomicCAS(T* address, T expected, T value) {                  \
    return atomicExch(address, *address == expected ? value : *address); \
  }
ATOMICS_OF(int)
ATOMICS_OF(unsigned)
ATOMICS_OF(unsigned long long)

}  // namespace

#undef ATOMICS_OF
#undef ATOMIC_OF
#undef CALLERS_LINE
