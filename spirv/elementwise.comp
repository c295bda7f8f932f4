#version 450
#extension GL_GOOGLE_include_directive : require

// Every row of elementwise.def. Bools are computed with as int.

#include "common/kernel.glsl"
#include "common/walk.glsl"
#include "common/rows.glsl"

RAW_INPUT(0, first)
RAW_INPUT(1, second)
RAW_INPUT(2, third)
RAW_INPUT(3, fourth)
uvec4 numbers = uvec4(uint_parameter(), uint_parameter(), uint_parameter(), uint_parameter());
CONSTANT(0, uint, formula);
// A bit for each operand: whether it is a tensor rather than a number, is of bools, and moves along a row.
CONSTANT(1, uint, tensors);
CONSTANT(2, uint, bools);
CONSTANT(3, uint, moving);
WALK(4, walk, 4);

#ifdef VARIANT_int
#define FROM_BITS int
#define TO_BITS uint
#else
#define FROM_BITS uintBitsToFloat
#define TO_BITS floatBitsToUint
#endif

T evaluate(T a, T b, T c, T d) {
  T y = T(0);
  uint row = 0;
#define REEL_ROW(Type, name, arity, domain, cost, expression) if (formula == row++) { IN_##domain(y = row_##Type(a, b, c, d)); }
#include "reel/kernels/elementwise.def"
  return y;
}

bool has(uint mask, uint operand) { return (mask >> operand & 1) != 0; }

// Operand k of the `lanes` elements from i on.
#define FETCH(k, tensor)                                                                      \
  T4 fetch_##tensor(uint i) {                                                                 \
    if (!has(tensors, k)) return T4(FROM_BITS(numbers[k]));                                   \
    const uint count = has(moving, k) ? lanes : 1;                                            \
    const uint bytes = has(bools, k) ? 1 : 4;                                                 \
    uvec4 bits = tensor(locate(walk, i, k) * bytes, count * bytes);                           \
    if (bytes == 1) bits = bits.xxxx >> uvec4(0, 8, 16, 24) & 0xff;                           \
    if (count == 1) bits = bits.xxxx;                                                         \
    if (bytes == 1) return T4(notEqual(bits, uvec4(0)));                                      \
    return T4(FROM_BITS(bits.x), FROM_BITS(bits.y), FROM_BITS(bits.z), FROM_BITS(bits.w));    \
  }
FETCH(0, first)
FETCH(1, second)
FETCH(2, third)
FETCH(3, fourth)

uvec4 element(uint i) {
  const T4 a = fetch_first(i), b = fetch_second(i), c = fetch_third(i), d = fetch_fourth(i);
  uvec4 bits = uvec4(0);
  [[unroll]] for (uint lane = 0; lane < lanes; ++lane) {
    const T y = evaluate(a[lane], b[lane], c[lane], d[lane]);
    if (stored_bytes == 1) {
      bits.x |= uint(y != T(0)) << (lane * 8);
    } else {
      bits[lane] = TO_BITS(y);
    }
  }
  return bits;
}

#include "common/store.glsl"
