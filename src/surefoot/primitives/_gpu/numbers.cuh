// Arrays whose type is known only at run time. One switch, outside a kernel's loop, spares a variant for each type.
#include "runtime/denormals.cuh"
#include "runtime/half.cuh"
#include "runtime/view.cuh"

using Word = unsigned long long;

// Made in Python by numbers.numbers.
struct Numbers {
  const void* data;
  Offset count;
  int kind, bytes;  // as in a NumPy dtype
};

struct Flag { unsigned char bits; };

template <class T>
__device__ inline T value_of(T value) { return value; }

__device__ inline int value_of(Flag flag) { return flag.bits != 0; }

__device__ inline double value_of(float value) { return widened(value); }

__device__ inline double value_of(Half half) { return double(half); }

template <class T>
constexpr bool IS_FLOAT = T(0.5) != T(0);

// These run a statement in which `data` is a typed pointer. They are macros since NVRTC takes no generic lambdas.
#define AS(T, address, ...) { const T* data = static_cast<const T*>(address); __VA_ARGS__; }

#define AS_WORDS(address, bytes, ...)                           \
  if (bytes == 1) AS(unsigned char, address, __VA_ARGS__)       \
  else if (bytes == 2) AS(unsigned short, address, __VA_ARGS__) \
  else if (bytes == 4) AS(unsigned, address, __VA_ARGS__)       \
  else AS(Word, address, __VA_ARGS__)

// Typed for value_of. Floats are only ever read into a `Wide` that is one.
#define AS_TYPED(Wide, numbers, ...)                                   \
  if (numbers.kind == 'b') {                                           \
    AS(Flag, numbers.data, __VA_ARGS__)                                \
  } else if (numbers.kind == 'u') {                                    \
    AS_WORDS(numbers.data, numbers.bytes, __VA_ARGS__)                 \
  } else if (numbers.kind == 'i') {                                    \
    if (numbers.bytes == 1) AS(signed char, numbers.data, __VA_ARGS__) \
    else if (numbers.bytes == 2) AS(short, numbers.data, __VA_ARGS__)  \
    else if (numbers.bytes == 4) AS(int, numbers.data, __VA_ARGS__)    \
    else AS(long long, numbers.data, __VA_ARGS__)                      \
  } else if constexpr (IS_FLOAT<Wide>) {                               \
    if (numbers.bytes == 2) AS(Half, numbers.data, __VA_ARGS__)        \
    else if (numbers.bytes == 4) AS(float, numbers.data, __VA_ARGS__)  \
    else AS(double, numbers.data, __VA_ARGS__)                         \
  }

// NumPy's own NaN in place of any other: devices differ in which they make and pass on.
template <class T>
__device__ inline T one_nan(T value) {
  if constexpr (IS_FLOAT<T>) {
    const long long bits = __double_as_longlong(value);
    value = __longlong_as_double((bits & 0x7fffffffffffffffLL) > 0x7ff0000000000000LL ? 0x7ff8000000000000LL : bits);
  }
  return value;
}

__device__ inline Offset thread_count() { return Offset(gridDim.x) * blockDim.x; }

[[maybe_unused]] constexpr int BATCH = 4;

// The next values of a thread that strides, loaded together so that their latencies overlap. The last one repeats.
template <class T, class Wide>
__device__ inline void load_batch(const T* values, Offset start, Offset count, Wide (&batch)[BATCH]) {
#pragma unroll
  for (int i = 0; i < BATCH; i++) batch[i] = Wide(value_of(values[min(start + i * thread_count(), count - 1)]));
}
