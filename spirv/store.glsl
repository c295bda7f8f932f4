// Ends a shader that defines `uvec4 element(uint i)`: the bits of the `lanes` elements from i on of a dense result
// of any dtype, with zeros above them. See Launch::store.

layout(binding = 7) buffer StoredScalars { uint stored_words[]; };
layout(binding = 7) writeonly buffer StoredVectors { uvec4 stored_quads[]; };
uint stored_at = uint_parameter();

// One thread writes a whole word, and keeps the bytes at its ends that are not the result's.
void store_narrow() {
  uint bits = 0;
  uint mask = 0;
  [[unroll]] for (uint place = 0; place < 4; place += stored_bytes) {
    const uint i = (thread * 4 + place - stored_at % 4) / stored_bytes;
    if (i < element_count) {
      bits |= element(i).x << (place * 8);
      mask |= (stored_bytes == 1 ? 0xffu : 0xffffu) << (place * 8);
    }
  }
  if (mask == 0) return;
  if (mask != ~0u) bits |= stored_words[stored_at / 4 + thread] & ~mask;
  stored_words[stored_at / 4 + thread] = bits;
}

void main() {
  const uint bytes = stored_bytes * lanes;
  if (bytes < 4) {
    store_narrow();
  } else if (thread * lanes < element_count) {
    const uvec4 bits = element(thread * lanes);
    const uint at = stored_at + thread * bytes;
    if (bytes == 16) {
      stored_quads[at / 16] = bits;
    } else {
      stored_words[at / 4] = bits.x;
      if (bytes == 8) stored_words[at / 4 + 1] = bits.y;
    }
  }
}
