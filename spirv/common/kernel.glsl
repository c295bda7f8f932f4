// What every shader starts with. The numbers here are those of vk/dispatch.hpp.
//
// Each declaration of a tensor or a parameter takes the next words of one list; the driver folds the cursor away and
// is left with plain loads. interface.py turns the declarations into the struct that the launcher fills.

#extension GL_EXT_control_flow_attributes : require
#ifdef VARIANT_subgroups
#extension GL_KHR_shader_subgroup_shuffle : require
#endif
#ifdef VARIANT_matrices
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_spirv_intrinsics : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
// RoundingModeRTE: to the nearest float16.
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4467], 4462, 16);
#endif

layout(constant_id = 17) const uint group_size = 128;
layout(local_size_x_id = 17) in;

// The element type. A shader that is also built as NAME_int sees int there.
#ifdef VARIANT_int
#define T int
#define T4 ivec4
#else
#define T float
#define T4 vec4
#endif

#define CONSTANT(id, type, name) layout(constant_id = id) const type name = type(0)

// The size of an element of the result, in a shader that ends in store.glsl.
layout(constant_id = 12) const uint stored_bytes = 4;
// How many neighbouring elements a thread takes: 4 in a packed variant, else 1.
layout(constant_id = 13) const uint lanes = 1;

layout(push_constant) uniform Pushed { uint pushed[32]; };
layout(binding = 11) readonly buffer Spilled { uint spilled[]; };

uint word(uint i) {
  if (i < 32) return pushed[i];
  return spilled[i - 32];
}

// A long line of groups is dispatched in pieces.
uint group = pushed[0] + gl_WorkGroupID.x;
uint thread = group * group_size + gl_LocalInvocationID.x;
uint element_count = pushed[2];
uint cursor = 3;

uint uint_parameter() { return word(cursor++); }
bool bool_parameter() { return uint_parameter() != 0; }
float float_parameter() { return uintBitsToFloat(uint_parameter()); }

// A number from 1 to 2^31 - 1 by which any number below 2^31 can be divided cheaply.
struct Divisor {
  uint value;
  uint multiplier;
  uint shift;
};

Divisor divisor_at(uint i) { return Divisor(word(i), word(i + 1), findMSB(word(i) - 1) + 1); }

Divisor divisor_parameter() {
  cursor += 2;
  return divisor_at(cursor - 2);
}

uint quotient(uint n, Divisor d) {
  uint high, low;
  umulExtended(n, d.multiplier, high, low);
  return (high + n) >> d.shift;
}

// Takes the innermost coordinate, of an axis of size d, off the row-major index i.
uint take(inout uint i, Divisor d) {
  const uint whole = i;
  i = quotient(whole, d);
  return whole - i * d.value;
}

// A tensor of 32-bit elements. x(i) is the one that lies i after the first; i wraps, so strides may be negative.
// x4(i) gives four from an aligned place, and x_lanes(i) either four or, in every component, one.
// x_four(i, count) gives `count` neighbours, and repeats the last up to four. In a packed variant there are four.
#define TYPED_INPUT(n, type, quad, x)                                        \
  layout(binding = n) readonly buffer x##_scalars { type x##_data[]; };      \
  layout(binding = n) readonly buffer x##_vectors { quad x##_quads[]; };     \
  uint x##_at = uint_parameter();                                            \
  bool x##_given = x##_at != ~0u;                                            \
  type x(uint i) { return x##_data[x##_at / 4 + i]; }                        \
  quad x##4(uint i) { return x##_quads[(x##_at / 4 + i) / 4]; }              \
  quad x##_lanes(uint i) { return lanes == 4 ? x##4(i) : quad(x(i)); }       \
  quad x##_four(uint i, uint count) {                                        \
    if (lanes == 4) return x##4(i);                                          \
    const uvec4 at = i + min(uvec4(0, 1, 2, 3), count - 1);                  \
    return quad(x(at[0]), x(at[1]), x(at[2]), x(at[3]));                     \
  }

#define WRITABLE(n, access, type, quad, y)                                   \
  layout(binding = n) access buffer y##_scalars { type y##_data[]; };        \
  layout(binding = n) access buffer y##_vectors { quad y##_quads[]; };       \
  uint y##_at = uint_parameter();                                            \
  void set_##y(uint i, type value) { y##_data[y##_at / 4 + i] = value; }     \
  void set_##y##_lanes(uint i, quad values) {                                \
    if (lanes == 4) y##_quads[(y##_at / 4 + i) / 4] = values;                \
    else set_##y(i, values.x);                                               \
  }                                                                          \
  void set_##y##_four(uint i, uint count, quad values) {                     \
    set_##y##_lanes(i, values);                                              \
    [[unroll]] for (uint k = lanes; k < 4; ++k) {                            \
      if (k < count) set_##y(i + k, values[k]);                              \
    }                                                                        \
  }
#define TYPED_OUTPUT(n, type, quad, y) WRITABLE(n, writeonly, type, quad, y)

// An output that an earlier dispatch may have begun. It can be read too, by y_four.
#define ACCUMULATED_OUTPUT(n, y)                                             \
  WRITABLE(n, , float, vec4, y)                                              \
  vec4 y##_four(uint i, uint count) {                                        \
    if (lanes == 4) return y##_quads[(y##_at / 4 + i) / 4];                  \
    const uvec4 at = y##_at / 4 + i + min(uvec4(0, 1, 2, 3), count - 1);     \
    return vec4(y##_data[at[0]], y##_data[at[1]], y##_data[at[2]], y##_data[at[3]]); \
  }

#define INPUT(n, x) TYPED_INPUT(n, T, T4, x)
#define OUTPUT(n, y) TYPED_OUTPUT(n, T, T4, y)
#define INT_INPUT(n, x) TYPED_INPUT(n, int, ivec4, x)
#define INT_OUTPUT(n, y) TYPED_OUTPUT(n, int, ivec4, y)

// A tensor of any dtype. x(at, bytes) gives the 1, 2, 4, 8 or 16 aligned bytes that lie `at` bytes after the
// first, with zeros above them.
#define RAW_INPUT(n, x)                                                                        \
  layout(binding = n) readonly buffer x##_scalars { uint x##_data[]; };                        \
  layout(binding = n) readonly buffer x##_vectors { uvec4 x##_quads[]; };                      \
  uint x##_at = uint_parameter();                                                              \
  uvec4 x(uint at, uint bytes) {                                                               \
    at += x##_at;                                                                              \
    if (bytes == 16) return x##_quads[at / 16];                                                \
    uint low = x##_data[at / 4];                                                               \
    if (bytes < 4) low = bitfieldExtract(low, int(at % 4 * 8), int(bytes * 8));                \
    return uvec4(low, bytes == 8 ? x##_data[at / 4 + 1] : 0, 0, 0);                            \
  }

// By their bits, which no compiler second-guesses.
#define INFINITY uintBitsToFloat(0x7f800000u)
#define NAN uintBitsToFloat(0x7fc00000u)
bool is_nan(float x) { return (floatBitsToUint(x) & 0x7fffffffu) > 0x7f800000u; }
bool is_inf(float x) { return (floatBitsToUint(x) & 0x7fffffffu) == 0x7f800000u; }
bool is_nan(int x) { return false; }
bool is_inf(int x) { return false; }
