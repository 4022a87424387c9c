// Elements whose type is known only at run time. The KIND_ constants number kinds.HOLDERS.
#include "runtime/half.cuh"

template <class T>
__device__ inline T element(const char* row, int x) { return reinterpret_cast<const T*>(row)[x]; }

template <class Work>
__device__ inline Work load_as(const char* row, int x, int kind) {
  switch (kind) {
    case KIND_UINT8: return element<unsigned char>(row, x);
    case KIND_UINT16: return element<unsigned short>(row, x);
    case KIND_INT16: return element<short>(row, x);
    case KIND_FLOAT32: return element<float>(row, x);
    case KIND_BOOL: return element<unsigned char>(row, x) != 0;
    case KIND_INT8: return element<signed char>(row, x);
    case KIND_FLOAT16: return from_half(element<unsigned short>(row, x));
    case KIND_BFLOAT16: return __uint_as_float(unsigned(element<unsigned short>(row, x)) << 16);
    case KIND_INT32: return Work(element<int>(row, x));
    case KIND_UINT32: return Work(element<unsigned>(row, x));
    default: return Work(element<double>(row, x));
  }
}

template <class T, class Work>
__device__ inline void store_whole(char* row, int x, Work value, double least, double greatest) {
  reinterpret_cast<T*>(row)[x] = value != value ? T(0) : T(rint(min(max(value, Work(least)), Work(greatest))));
}

// 32-bit integers need a double.
template <class Work>
__device__ inline void store_as(char* row, int x, int kind, Work value) {
  unsigned short* halves = reinterpret_cast<unsigned short*>(row);
  switch (kind) {
    case KIND_UINT8: return store_whole<unsigned char>(row, x, value, 0, 255);
    case KIND_UINT16: return store_whole<unsigned short>(row, x, value, 0, 65535);
    case KIND_INT16: return store_whole<short>(row, x, value, -32768, 32767);
    case KIND_INT8: return store_whole<signed char>(row, x, value, -128, 127);
    case KIND_INT32: return store_whole<int>(row, x, value, -2147483648., 2147483647.);
    case KIND_UINT32: return store_whole<unsigned>(row, x, value, 0, 4294967295.);
    case KIND_BOOL: row[x] = value > 0; return;
    case KIND_FLOAT16: halves[x] = to_half(float(value)); return;
    case KIND_BFLOAT16: halves[x] = value != value ? 0x7fc0 : shortened(__float_as_uint(float(value)), 16); return;
    case KIND_FLOAT32: reinterpret_cast<float*>(row)[x] = float(value); return;
    default: reinterpret_cast<double*>(row)[x] = value;
  }
}
