// Reads blocks of one operand of gemm_alone.glsl, which OF(name) stands for.

// The four rows or columns from `first` on. One beyond the matrix repeats an earlier one, and is never stored.
Outers OF(_outers)(uint first, uint size) {
  if (OF(_packed) && !OF(_along_depth)) first = min(first, size - 4);
  Outers outers;
  [[unroll]] for (uint i = 0; i < 4; ++i) outers.at[i] = OF(_outer)(min(first + i, size - 1));
  return outers;
}

// Those four at each of the `block_depth` steps from k on, with zeros from `end` on.
Block OF(_block)(Outers outers, uint k, uint end) {
  Block block;
  uint at;
  if (OF(_packed) && OF(_along_depth)) {
    const ivec4 depth = OF(_depth)(k);
    [[unroll]] for (uint i = 0; i < 4; ++i) {
      const bool real = OF(_locate)(outers.at[i], depth, at);
      const T4 steps = real && k < end ? QUAD(at) : T4(0);
      [[unroll]] for (uint j = 0; j < 4; ++j) block.at[j][i] = steps[j];
    }
    return block;
  }
  [[unroll]] for (uint j = 0; j < block_depth; ++j) {
    const ivec4 depth = OF(_depth)(k + j);
    [[unroll]] for (uint i = 0; i < (OF(_packed) ? 1 : 4); ++i) {
      const bool real = OF(_locate)(outers.at[i], depth, at) && k + j < end;
      if (OF(_packed)) {
        block.at[j] = real ? QUAD(at) : T4(0);
      } else {
        block.at[j][i] = real ? SCALAR(at) : T(0);
      }
    }
  }
  return block;
}

#undef OF
#undef SCALAR
#undef QUAD
