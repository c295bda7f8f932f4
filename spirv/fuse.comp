#version 450
#extension GL_GOOGLE_include_directive : require

// Interprets a kernels::Program for one element. Every thread takes the same branches. Its slots are a column of
// shared memory, since few GPUs can index their registers.

#include "common/kernel.glsl"
#include "common/walk.glsl"
#include "common/rows.glsl"

// Two vectors for each step: (row, slot of the result, a bit for each operand that is a number, 0), and the
// operands, as slots or as the bits of numbers.
TYPED_INPUT(0, uint, uvec4, code)
INPUT(1, x0)
INPUT(2, x1)
INPUT(3, x2)
INPUT(4, x3)
INPUT(5, x4)
OUTPUT(6, y0)
OUTPUT(7, y1)
OUTPUT(8, y2)
OUTPUT(9, y3)
uint steps = uint_parameter();
uvec4 result_slots = uvec4(uint_parameter(), uint_parameter(), uint_parameter(), uint_parameter());

// A bit for each row that the program uses, so that the driver can drop the others.
CONSTANT(0, uint, low_rows);
CONSTANT(1, uint, middle_rows);
CONSTANT(2, uint, high_rows);
CONSTANT(3, uint, inputs);
CONSTANT(4, uint, results);
layout(constant_id = 5) const uint slot_count = 1;
WALK(6, walk, 5);

shared float slots[slot_count * group_size];
#define SLOT(n) slots[(n) * group_size + gl_LocalInvocationID.x]

bool used(uint row) { return ((row < 32 ? low_rows : row < 64 ? middle_rows : high_rows) >> row % 32 & 1) != 0; }

float evaluate(uint formula, vec4 v) {
  float y = 0;
  uint row = 0;
#define REEL_ROW(Type, name, arity, domain, cost, expression) \
  IN_##domain(if (used(row) && formula == row) y = row_##Type(v.x, v.y, v.z, v.w)); \
  ++row;
#include "reel/kernels/elementwise.def"
  return y;
}

void compute(uint i) {
  SLOT(0) = x0(locate(walk, i, 0));
  if (inputs > 1) SLOT(1) = x1(locate(walk, i, 1));
  if (inputs > 2) SLOT(2) = x2(locate(walk, i, 2));
  if (inputs > 3) SLOT(3) = x3(locate(walk, i, 3));
  if (inputs > 4) SLOT(4) = x4(locate(walk, i, 4));
  for (uint s = 0; s < steps; ++s) {
    const uvec4 head = code4(8 * s), operands = code4(8 * s + 4);
    vec4 values = uintBitsToFloat(operands);
    [[unroll]] for (uint k = 0; k < 4; ++k) {
      if ((head.z >> k & 1) == 0) values[k] = SLOT(operands[k]);
    }
    SLOT(head.y) = evaluate(head.x, values);
  }
  set_y0(i, SLOT(result_slots.x));
  if (results > 1) set_y1(i, SLOT(result_slots.y));
  if (results > 2) set_y2(i, SLOT(result_slots.z));
  if (results > 3) set_y3(i, SLOT(result_slots.w));
}

#include "common/map.glsl"
