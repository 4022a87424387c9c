#include "runtime/view.cuh"

// Bytes from any address, by aligned loads. These reach up to 3 bytes before the run, and 4 after it.
template <int Words>
__device__ inline void load_run(const unsigned char* start, unsigned (&words)[Words]) {
  const unsigned skew = reinterpret_cast<Offset>(start) & 3;
  const unsigned* aligned = reinterpret_cast<const unsigned*>(start - skew);
  unsigned loaded[Words + 1];
#pragma unroll
  for (int i = 0; i <= Words; i++) loaded[i] = __ldg(aligned + i);
#pragma unroll
  for (int i = 0; i < Words; i++) words[i] = __funnelshift_r(loaded[i], loaded[i + 1], 8 * skew);
}

__device__ inline int byte_of(const unsigned* words, int at) { return __byte_perm(words[at / 4], 0, 0x4440 + at % 4); }

// All threads of a block copy `count` structures, of whole aligned 16-byte words.
template <int Threads, class T>
__device__ inline void copy_together(T* to, const T* from, int count) {
  static_assert(alignof(T) >= sizeof(uint4));
#pragma unroll 4
  for (int i = threadIdx.x; i < count * int(sizeof(T) / sizeof(uint4)); i += Threads)
    reinterpret_cast<uint4*>(to)[i] = reinterpret_cast<const uint4*>(from)[i];
}
