// Ends a shader that multiplies a batch of implicit matrices: y[m, n] = epilogue(bias[n] + sum over k of a[m, k] b[k, n]).
// See vk/kernels/gemm.hpp. The includer declares the inputs a and b, may use constants 0 to 2, and defines
//
//   void enter_batch(uint batch)
//   ivec4 a_outer(uint m), a_depth(uint k)                   whatever it wants to know about a row and a step
//   bool a_locate(ivec4 outer, ivec4 depth, out uint at)     where that element is; false for a zero
//
// and the same for b, with n. Built as NAME_dots it folds each element of y on its own, and else it works in tiles.
// Where batches differ in depth or are not matrices in y, it also defines IRREGULAR_BATCHES and, for the tiles,
//
//   uint used_depth()                                        from which step on the batch has only zeros
//   bool y_locate(uint part, uint m, out uint at)            where that row starts, in that part's y; false for none

INPUT(2, bias)
OUTPUT(3, y)
#include "epilogue.glsl"
Divisor batches = divisor_parameter();
// Whether y is [m, batch, n], as the groups of a convolution are, rather than [batch, m, n].
bool interleaved = bool_parameter();

#ifdef VARIANT_dots
#include "gemm_dots.glsl"
#else
#include "gemm_tiles.glsl"
#endif
