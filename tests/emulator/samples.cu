// Kernels that test the emulator: some use its intrinsics rightly, and the others each hold one mistake.

constexpr unsigned ALL = 0xffffffffu;

__global__ void collectives(int* results) {  // [8, threads]
  const int thread = threadIdx.x, lane = thread % 32, threads = blockDim.x;
  results[0 * threads + thread] = __shfl_sync(ALL, thread, 3, 8);
  results[1 * threads + thread] = __shfl_xor_sync(ALL, thread, 5);
  results[2 * threads + thread] = __shfl_up_sync(ALL, thread, 2);
  results[3 * threads + thread] = __shfl_down_sync(ALL, thread, 2, 16);
  results[4 * threads + thread] = __ballot_sync(ALL, thread % 5 == 0);
  results[5 * threads + thread] = __any_sync(ALL, thread == 40) + 2 * __all_sync(ALL, thread != 40);
  results[6 * threads + thread] = lane < 4 ? __shfl_sync(0xf, thread, 1) : __shfl_sync(~0xfu, thread, 9);
  if (thread >= 32) return;
  __syncthreads();
  results[7 * threads + thread] = 1;
}

__global__ void add_down(const float* a, const float* b, float* sums) {
  sums[threadIdx.x] = __fadd_rd(a[threadIdx.x], b[threadIdx.x]);
}

__global__ void take_tickets(int* next, int* tickets) {
  tickets[blockIdx.x * blockDim.x + threadIdx.x] = atomicAdd(next, 1);
}

template <int Bytes>
__global__ void mirror(int* values, int with_barrier) {
  __shared__ int tile[Bytes / 4];
  tile[threadIdx.x] = threadIdx.x;
  if (with_barrier) __syncthreads();
  values[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
}

enum Mistake { BARRIERS, SHUFFLES, ABSENT_LANE, OWN_LANE, OVERRUN, SHARED_OVERRUN, WIDE_LOAD, WRAP };

template <class T>
__global__ void make_mistake(T* values, int mistake) {  // [64], for 64 threads
  __shared__ T tile[64];
  const int thread = threadIdx.x;
  if (mistake == BARRIERS && thread < 32) __syncthreads();
  if (mistake == BARRIERS && thread >= 32) __syncthreads();
  if (mistake == SHUFFLES && thread % 2 == 0) __shfl_sync(ALL, thread, 0);
  if (mistake == SHUFFLES && thread % 2 == 1) __shfl_sync(ALL, thread, 0);
  if (mistake == ABSENT_LANE && thread != 7) __syncwarp();
  if (mistake == OWN_LANE) __syncwarp(1);
  if (mistake == OVERRUN) values[thread + 1] = 0;
  if (mistake == WIDE_LOAD && thread == 1) values[0] = reinterpret_cast<const int4*>(values + thread)->y;
  if (mistake == WRAP) values[thread] = thread * (1 << 26);
  tile[thread + (mistake == SHARED_OVERRUN)] = thread;
  __syncthreads();
  values[thread] += tile[63 - thread];
}
