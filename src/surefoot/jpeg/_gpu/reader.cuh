// Huffman symbols from a scan as it lies in the file, with its stuffed bytes and its markers.
#include "runtime/bytes.cuh"

using Word = unsigned long long;

// Made in Python by scans.lookup. An entry is length << 8 | symbol.
struct __align__(16) Lookup {
  unsigned short entries[1 << LOOKUP_BITS];  // by the next bits; 0 where the code is longer
  unsigned ends[16];                         // by length - 1: the first 16 bits that begin a longer code
  int offsets[16];                           // by length - 1: a symbol's index, less its code
  unsigned char symbols[256];
};

constexpr unsigned NO_CODE = 17 << 8;

__device__ inline unsigned look_up(const Lookup& table, unsigned next_16) {
  if (const unsigned entry = table.entries[next_16 >> (16 - LOOKUP_BITS)]) return entry;
  int length = LOOKUP_BITS + 1;
#pragma unroll
  for (int i = LOOKUP_BITS; i < 16; i++) length += next_16 >= table.ends[i];
  return length > 16 ? NO_CODE : length << 8 | table.symbols[table.offsets[length - 1] + int(next_16 >> (16 - length))];
}

// A part of the file, short enough for 32 bits to count its bits.
// The aligned word that holds its first byte may be read.
struct Window {
  const unsigned char* data;
  Offset origin;  // where it begins in the file
  unsigned size;
};

struct Reader {
  const unsigned char* data;
  unsigned size, next;   // `next` is the first byte that is not in `bits`
  Word bits = 0;         // the next is the highest, and zeros follow the last
  int count = 0;
  unsigned stuffed = 0;  // a bit for each byte taken, the latest lowest

  __device__ Reader(const Window& window, unsigned position)
      : data(window.data), size(window.size), next(position / 8) {
    fill();
    skip(min(int(position % 8), count));
  }

  // Afterwards there are more than 32 bits, or else `next` is at a marker or at the window's end.
  __device__ void fill() {
    if (count > 32) return;
    if (next + 8 <= size) {
      unsigned word[1];
      load_run(data + next, word);
      if (!((~word[0] - 0x01010101) & word[0] & 0x80808080)) {  // No byte is 0xff.
        bits |= Word(__byte_perm(word[0], 0, 0x0123)) << (32 - count);
        count += 32, next += 4, stuffed <<= 4;
      }
    }
    while (count <= 32 && next + 1 < size) {
      const unsigned byte = data[next], escaped = byte == 0xff;
      if (escaped && data[next + 1]) break;
      bits |= Word(byte) << (56 - count);
      count += 8, next += 1 + escaped, stuffed = 2 * stuffed + escaped;
    }
  }

  __device__ unsigned position() const { return 8 * (next - __popc(stuffed & ~(~0u << (count + 7) / 8))) - count; }
  __device__ unsigned next_16() const { return unsigned(bits >> 48); }
  __device__ void skip(int length) { bits <<= length, count -= length; }

  // The signed value of `size` bits that follows a code of `length` (figure F.12).
  __device__ int value(int length, int size) const {
    const unsigned aligned = unsigned(bits << length >> 32), magnitude = __funnelshift_l(aligned, 0, size);
    return aligned >> 31 ? magnitude : magnitude + (~0u << size) + 1;
  }
};
