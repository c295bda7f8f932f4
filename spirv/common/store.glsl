// Ends a shader that defines `uvec4 element(uint i)`: the bits of the `lanes` elements from i on of a dense result
// of any dtype, with zeros above them. See Launch::store.

layout(binding = 7) buffer StoredScalars { uint stored_words[]; };
layout(binding = 7) writeonly buffer StoredVectors { uvec4 stored_quads[]; };
uint stored_at = uint_parameter();

// A thread writes whole words: one of several narrow elements, keeping the bytes at its ends that are not the
// result's, or up to four of wide ones. `element` is called in one place, since drivers inline each call.
void main() {
  const uint bytes = stored_bytes * lanes;
  uvec4 bits = uvec4(0);
  uint mask = 0;
  [[unroll]] for (uint place = 0; place < 4; place += bytes) {
    const uint i = bytes < 4 ? (thread * 4 + place - stored_at % 4) / stored_bytes : thread * lanes;
    if (i < element_count) {
      bits |= element(i) << (place * 8);
      mask |= (bytes == 1 ? 0xffu : bytes == 2 ? 0xffffu : ~0u) << (place * 8);
    }
  }
  if (mask == 0) return;

  const uint at = stored_at + thread * max(bytes, 4);
  if (bytes == 16) {
    stored_quads[at / 16] = bits;
  } else {
    if (bytes < 4 && mask != ~0u) bits.x |= stored_words[at / 4] & ~mask;
    stored_words[at / 4] = bits.x;
    if (bytes == 8) stored_words[at / 4 + 1] = bits.y;
  }
}
