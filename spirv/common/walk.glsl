// A row-major path through some axes, with a stride along each for each of a few operands. See vk/walk.hpp.

// The first word of the table, the number of axes, and the number of operands. The outermost axis has its
// strides; each of the others has its size, as a Divisor, and then its strides.
struct Walk {
  uint table;
  uint rank;
  uint operands;
};

Walk walk_parameter(uint rank, uint operands) {
  const Walk walk = Walk(cursor, rank, operands);
  cursor += rank * (2 + operands) - 2;
  return walk;
}

#define WALK(id, name, operands)   \
  CONSTANT(id, uint, name##_rank); \
  Walk name = walk_parameter(name##_rank, operands)

// Where step i lies in an operand, in elements from its first. The driver shares the divisions between operands.
uint locate(Walk walk, uint i, uint operand) {
  uint at = 0;
  // It counts up, since Mesa up to 25.0 does not unroll an unsigned count down.
  [[unroll]] for (uint done = 1; done < walk.rank; ++done) {
    const uint strides = walk.table + (walk.rank - done) * (2 + walk.operands);
    at += take(i, divisor_at(strides - 2)) * word(strides + operand);
  }
  return at + i * word(walk.table + operand);
}
