// Pixels in registers, several to a word.

// The four bytes of `values`, or its two halves, times as many bytes of `weights`, added to `total`.
__device__ inline unsigned dot_bytes(unsigned values, unsigned weights, unsigned total) {
#if __CUDA_ARCH__ >= 610
  return __dp4a(values, weights, total);
#else
#pragma unroll
  for (int bit = 0; bit < 32; bit += 8) total += (values >> bit & 255) * (weights >> bit & 255);
  return total;
#endif
}

template <int First>  // byte of the weights: 0 or 2
__device__ inline unsigned dot_halves(unsigned values, unsigned weights, unsigned total) {
#if __CUDA_ARCH__ >= 610
  return First ? __dp2a_hi(values, weights, total) : __dp2a_lo(values, weights, total);
#else
  return total + (values & 0xffff) * (weights >> 8 * First & 255) + (values >> 16) * (weights >> (8 * First + 8) & 255);
#endif
}

// Some consecutive elements, as the words that hold them.
template <class T, int Count>
struct Packed {
  static constexpr int EACH = 4 / sizeof(T), WORDS = (Count + EACH - 1) / EACH;
  unsigned words[WORDS];

  // From shared memory that is aligned to `Align` bytes, and may be read up to the next multiple of that.
  template <int Align>
  __device__ static Packed from(const void* address) {
    constexpr int STEP = Align / 4;
    unsigned all[WORDS + STEP];
#pragma unroll
    for (int i = 0; i < WORDS; i += STEP) {
      if constexpr (Align == 4) {
        all[i] = static_cast<const unsigned*>(address)[i];
      } else if constexpr (Align == 8) {
        const uint2 two = static_cast<const uint2*>(address)[i / 2];
        all[i] = two.x, all[i + 1] = two.y;
      } else {
        const uint4 four = static_cast<const uint4*>(address)[i / 4];
        all[i] = four.x, all[i + 1] = four.y, all[i + 2] = four.z, all[i + 3] = four.w;
      }
    }
    Packed packed;
#pragma unroll
    for (int i = 0; i < WORDS; i++) packed.words[i] = all[i];
    return packed;
  }

  // From the low bits of each value.
  __device__ static Packed of(const unsigned (&values)[Count]) {
    Packed packed;
#pragma unroll
    for (int i = 0; i < WORDS; i++) {
      const unsigned* own = values + i * EACH;
      if constexpr (EACH == 1) packed.words[i] = own[0];
      if constexpr (EACH == 2) packed.words[i] = __byte_perm(own[0], own[1], 0x5410);
      if constexpr (EACH == 4) {
        packed.words[i] = __byte_perm(__byte_perm(own[0], own[1], 0x40), __byte_perm(own[2], own[3], 0x40), 0x5410);
      }
    }
    return packed;
  }

  // To shared memory that is aligned to their size, or to a chunk.
  __device__ void to(void* address) const {
    if constexpr (WORDS == 1) {
      *static_cast<unsigned*>(address) = words[0];
    } else if constexpr (WORDS == 2) {
      *static_cast<uint2*>(address) = make_uint2(words[0], words[1]);
    } else {
#pragma unroll
      for (int i = 0; i < WORDS; i += 4) {
        static_cast<uint4*>(address)[i / 4] = make_uint4(words[i], words[i + 1], words[i + 2], words[i + 3]);
      }
    }
  }

  __device__ Packed flipped(unsigned bits) const {
    Packed packed;
#pragma unroll
    for (int i = 0; i < WORDS; i++) packed.words[i] = words[i] ^ bits;
    return packed;
  }

  // An element in the low bits, under the upper bits of `above`.
  __device__ unsigned bits(int at, unsigned above = 0) const {
    if constexpr (EACH == 1) return words[at];
    return __byte_perm(words[at / EACH], above, EACH == 4 ? 0x7650 + at % 4 : 0x7610 + at % 2 * 0x22);
  }
};
