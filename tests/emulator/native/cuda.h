// Lets g++ build a .cu file. The file goes in an anonymous namespace, so that unused kernels and their shared memory
// are dropped, and so that ASan guards the __shared__ arrays of templates. EXPORT_KERNEL comes after it.
#pragma once

#include <type_traits>
#include <utility>

#include "collectives.h"
#include "intrinsics.h"
#include "vectors.h"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __restrict__       // g++ would keep values in registers across a barrier.
#define __shared__ static  // One block runs at a time.

using emulator::blockDim;
using emulator::blockIdx;
using emulator::gridDim;
using emulator::threadIdx;

namespace emulator {

// Mirrored by `_Parameter` in modules.py.
struct Parameter {
  char kind;  // pointer, float, integer or structure; 0 ends a list
  int bytes;
};

template <class T>
constexpr char KIND = std::is_pointer_v<T> ? 'p' : std::is_floating_point_v<T> ? 'f' : std::is_class_v<T> ? 's' : 'i';

template <class T>
T load(const void* address) {
  T value;
  __builtin_memcpy(&value, address, sizeof value);
  return value;
}

template <auto kernel>
struct Entry;

template <class... Types, void (*kernel)(Types...)>
struct Entry<kernel> {
  static constexpr Parameter parameters[] = {{KIND<Types>, sizeof(Types)}..., {}};

  static void run(void** arguments) { unpack(arguments, std::index_sequence_for<Types...>()); }

  template <size_t... Position>
  static void unpack(void** arguments, std::index_sequence<Position...>) {
    kernel(load<Types>(arguments[Position])...);
  }
};

}  // namespace emulator

#define EXPORTED extern "C" __attribute__((visibility("default")))
#define EXPORT_KERNEL(...)                                                                     \
  EXPORTED void emulator_run(void** arguments) { emulator::Entry<__VA_ARGS__>::run(arguments); } \
  EXPORTED const void* emulator_parameters() { return emulator::Entry<__VA_ARGS__>::parameters; }
