// What attention and its gradient share. Scores exist only a tile at a time, in registers and shared memory.
//
// A group owns up to 64 rows, queries or keys, and sweeps over the other of the two, 32 at a time. A thread has
// `own_rows` neighbouring rows; and of the 32 others, or of 32 columns, the four from `4 lane` on.

INPUT(0, q)
INPUT(1, k)
INPUT(2, v)
INPUT(3, bias)

uint queries = uint_parameter();
uint keys = uint_parameter();
uint depth = uint_parameter();
uint width = uint_parameter();
float scale = float_parameter();
bool causal = bool_parameter();
uint causal_offset = uint_parameter();
// The number of the first of these heads, by which dropout draws.
uint first_head = uint_parameter();
uint threshold = uint_parameter();
float keep_factor = float_parameter();
#include "philox.glsl"

layout(constant_id = 0) const uint own_rows = 1;
// How many times 32 columns of a result a group has.
layout(constant_id = 1) const uint chunks = 1;
CONSTANT(2, bool, drops);
#include "matrix_shape.glsl"

// An operand's strides between rows and between columns, and where this head's matrix starts.
struct Matrix {
  uint row_stride;
  uint column_stride;
  uint first;
};
Matrix matrix_parameter() { return Matrix(uint_parameter(), uint_parameter(), 0); }
Matrix q_matrix = matrix_parameter(), k_matrix = matrix_parameter(), v_matrix = matrix_parameter();
Matrix bias_matrix = matrix_parameter();
// Through those four, and dy.
WALK(3, heads, 5);

void enter_head(uint head) {
  q_matrix.first = locate(heads, head, 0);
  k_matrix.first = locate(heads, head, 1);
  v_matrix.first = locate(heads, head, 2);
  bias_matrix.first = locate(heads, head, 3);
}

uint row = gl_LocalInvocationID.x / 8;
uint lane = gl_LocalInvocationID.x % 8;

// Defines NAME_quad: four columns of a row of a matrix, with zeros beyond its size. No load stands under a test, so
// that those of a tile are in flight together.
#define QUADS_OF(tensor, rows, columns)                                                                       \
  vec4 tensor##_quad(uint r, uint column) {                                                                   \
    const uint start = tensor##_matrix.first + min(r, rows - 1) * tensor##_matrix.row_stride;                 \
    const uvec4 wanted = column + (lanes == 4 ? uvec4(0) : uvec4(0, 1, 2, 3));                                \
    const uvec4 at = start + min(wanted, columns - lanes) * (lanes == 4 ? 1 : tensor##_matrix.column_stride); \
    const vec4 quad = lanes == 4 ? tensor##4(at.x) : vec4(tensor(at.x), tensor(at.y), tensor(at.z), tensor(at.w)); \
    return mix(vec4(0), quad, lessThan(wanted, uvec4(r < rows ? columns : 0)));                               \
  }
QUADS_OF(q, queries, depth)
QUADS_OF(k, keys, depth)
QUADS_OF(v, keys, width)

// Each declares the tiles `left` and `right`, whose lines hold 32 values as quads of the type `Staged`, `pitch` apart. Own
// row `own_rows row + h` is line `16 h + row` of `left`. Each also defines
//
//   uint other_row(uint line)               the other row that a line of `right` holds
//   void add_scores(inout vec4 sums[4])     adds this thread's share of left right^T
//   void add_weighted(inout vec4 sums[4])   and of left right
#ifdef VARIANT_matrices
#include "attention_matrices.glsl"
#else
#include "attention_registers.glsl"
#endif

// Copy 32 columns of the own rows to a tile, and of the other rows to `right`.
#define STAGE_OWN(tile, quad_of, first_row, first_column)                                                           \
  [[unroll]] for (uint h = 0; h < own_rows; ++h) {                                                                  \
    tile[(16 * h + row) * pitch + lane] = Staged(quad_of(first_row + own_rows * row + h, first_column + 4 * lane)); \
  }
#define STAGE_OTHER(quad_of, first_row, first_column)                                                   \
  [[unroll]] for (uint line = row, i = 0; i < 2; ++i, line += 16) {                                     \
    right[line * pitch + lane] = Staged(quad_of(first_row + other_row(line), first_column + 4 * lane)); \
  }

// Puts this thread's weights into `left`.
void stage_weights(vec4 weights[4]) {
  [[unroll]] for (uint h = 0; h < own_rows; ++h) left[(16 * h + row) * pitch + lane] = Staged(weights[h]);
}

// The scaled product plus the bias; minus infinity if the key is hidden from the query, or either is not there.
float score_of(float product, uint query, uint key_number) {
  float term = 0;
  if (bias_given) {
    term = bias(bias_matrix.first + min(query, queries - 1) * bias_matrix.row_stride + min(key_number, keys - 1) * bias_matrix.column_stride);
  }
  precise float score = scale * product + term;
  const bool seen = query < queries && key_number < keys && (!causal || key_number <= query + causal_offset);
  return seen && floatBitsToUint(term) != floatBitsToUint(-INFINITY) ? score : -INFINITY;
}

// exp(x), with a bound that keeps infinities from it, which drivers need not handle.
float bounded_exp(float x) { return exp(x < -200 ? -200 : x); }

// The factors of dropout, 0 or 1 / (1 - rate), for a query and the four keys from `key_number` on.
vec4 kept(uint head, uint query, uint key_number) {
  if (!drops) return vec4(1);
  // A weight's number may need more than 32 bits.
  uint high, low, carry;
  umulExtended((first_head + head) * queries + query, keys, high, low);
  low = uaddCarry(low, key_number, carry);
  high += carry;
  uvec2 block = uvec2(low >> 2 | high << 30, high >> 2);
  uvec4 words = philox(block);
  if ((low & 3) != 0) {
    block.x = uaddCarry(block.x, 1, carry);
    const uvec4 next = philox(uvec2(block.x, block.y + carry));
    words = (low & 3) == 1 ? uvec4(words.yzw, next.x) : (low & 3) == 2 ? uvec4(words.zw, next.xy) : uvec4(words.w, next.xyz);
  }
  return mix(vec4(0), vec4(keep_factor), greaterThanEqual(words >> 8, uvec4(threshold)));
}
