// Pixels as unsigned keys that sort as they do, with every NaN above all numbers. `flip` is XORed in: a signed
// integer's sign bit puts it in order, and all bits turn a search for the least into one for the greatest.

template <class Key>
constexpr Key NAN_KEY = Key(~Key(0));

// Keys of 32 and 64 bits are those of floats.
template <class Key>
__device__ inline Key to_key(Key bits, Key flip) {
  if constexpr (sizeof(Key) < 4) {
    return bits ^ flip;
  } else {
    constexpr Key SIGN = Key(1) << (8 * sizeof(Key) - 1),
                  INFINITE = sizeof(Key) == 4 ? 0x7f800000 : Key(0x7ffull << 52);
    return (bits & ~SIGN) > INFINITE ? NAN_KEY<Key> : (bits & SIGN ? ~bits : bits | SIGN) ^ flip;
  }
}

template <class Key>
__device__ inline Key from_key(Key key, Key flip) {
  key ^= flip;
  if constexpr (sizeof(Key) < 4) return key;
  constexpr Key SIGN = Key(1) << (8 * sizeof(Key) - 1);
  return key & SIGN ? key ^ SIGN : ~key;
}
