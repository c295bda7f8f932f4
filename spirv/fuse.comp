#version 450
#extension GL_GOOGLE_include_directive : require

// Interprets a kernels::Program for `lanes` elements. Every thread takes the same branches. Its slots are a column of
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
// A bit for each input that moves along a row.
CONSTANT(7, uint, moving);

shared float slots[slot_count * lanes * group_size];
#define SLOT(n, lane) slots[((n) * lanes + lane) * group_size + gl_LocalInvocationID.x]

vec4 slot(uint n) {
  vec4 values = vec4(0);
  [[unroll]] for (uint lane = 0; lane < lanes; ++lane) values[lane] = SLOT(n, lane);
  return values;
}

void set_slot(uint n, vec4 values) {
  [[unroll]] for (uint lane = 0; lane < lanes; ++lane) SLOT(n, lane) = values[lane];
}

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

#define FETCH(k, tensor) \
  if (k < inputs) set_slot(k, (moving >> k & 1) != 0 ? tensor##_lanes(locate(walk, i, k)) : vec4(tensor(locate(walk, i, k))))

void compute(uint i) {
  FETCH(0, x0);
  FETCH(1, x1);
  FETCH(2, x2);
  FETCH(3, x3);
  FETCH(4, x4);
  for (uint s = 0; s < steps; ++s) {
    const uvec4 head = code4(8 * s), operands = code4(8 * s + 4);
    vec4 values[4], result = vec4(0);
    [[unroll]] for (uint k = 0; k < 4; ++k) values[k] = (head.z >> k & 1) != 0 ? vec4(uintBitsToFloat(operands[k])) : slot(operands[k]);
    [[unroll]] for (uint lane = 0; lane < lanes; ++lane) {
      result[lane] = evaluate(head.x, vec4(values[0][lane], values[1][lane], values[2][lane], values[3][lane]));
    }
    set_slot(head.y, result);
  }
  set_y0_lanes(i, slot(result_slots.x));
  if (results > 1) set_y1_lanes(i, slot(result_slots.y));
  if (results > 2) set_y2_lanes(i, slot(result_slots.z));
  if (results > 3) set_y3_lanes(i, slot(result_slots.w));
}

#include "common/map.glsl"
