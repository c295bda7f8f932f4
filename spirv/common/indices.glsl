// Indices that come from a tensor. The first one out of range is left for the host to throw at its next read.

layout(binding = 10) buffer Fault {
  uint tag;
  uint limit;
  uvec2 index;
} fault;

void report_fault(uvec2 index, uint limit) {
  if (atomicCompSwap(fault.tag, 0, pushed[1]) != 0) return;
  fault.limit = limit;
  fault.index = index;
}

// The same for a matrix that cannot be factored. No axis has this limit. See Launch::reporting.
void report_matrix(uint matrix) { report_fault(uvec2(matrix, 0), 0xffffffffu); }

bool check_index(uvec2 index, uint limit, bool skip_negative) {
  if (index.y == 0 && index.x < limit) return true;
  if (skip_negative && int(index.y) < 0) return false;
  report_fault(index, limit);
  return false;
}

// Dense int32 or int64 indices. name(i, limit, skip_negative, index) reads the i-th, and gives whether it may be used.
// name_bits(i) gives its low and high word, unchecked.
#define INDEX_INPUT(n, name)                                                  \
  INT_INPUT(n, name##_word)                                                   \
  bool name##_wide = bool_parameter();                                        \
  uvec2 name##_bits(uint i) {                                                 \
    const int low = name##_word(name##_wide ? 2 * i : i);                     \
    return uvec2(low, name##_wide ? name##_word(2 * i + 1) : low >> 31);      \
  }                                                                           \
  bool name(uint i, uint limit, bool skip_negative, out uint index) {         \
    const uvec2 bits = name##_bits(i);                                        \
    index = bits.x;                                                           \
    return check_index(bits, limit, skip_negative);                           \
  }
