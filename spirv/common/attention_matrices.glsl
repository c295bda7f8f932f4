// The products of attention.glsl by cooperative matrices. Operands are rounded to float16 as they are staged.

// Lines are aligned to 16 bytes, and spread over the banks. The gradient also puts own rows into `right`.
#define Staged f16vec4
const uint pitch = 10;
shared f16vec4 left[16 * own_rows * pitch];
shared f16vec4 right[64 * pitch];

// Which thread has which sum of a matrix is the driver's secret, so each product passes through here.
const uint product_pitch = 9;
shared vec4 products[64 * product_pitch];

uint other_row(uint line) { return line; }

// Makes `products`, of `rows` by 32, the product of `left` and `right`, either of which may be transposed first.
void multiply_tiles(uint rows, uint steps, bool transposes_left, bool transposes_right) {
  barrier();
  const uint across = 32 / matrix_columns;
  for (uint i = gl_SubgroupID; i < rows / matrix_rows * across; i += gl_NumSubgroups) {
    const uint m = i / across * matrix_rows, n = i % across * matrix_columns;
    Sums sums = Sums(0);
    [[unroll]] for (uint step = 0; step < steps; step += matrix_depth) {
      Left a;
      Right b;
      if (transposes_left) coopMatLoad(a, left, step * pitch + m / 4, pitch, gl_CooperativeMatrixLayoutColumnMajor);
      else coopMatLoad(a, left, m * pitch + step / 4, pitch, gl_CooperativeMatrixLayoutRowMajor);
      if (transposes_right) coopMatLoad(b, right, n * pitch + step / 4, pitch, gl_CooperativeMatrixLayoutColumnMajor);
      else coopMatLoad(b, right, step * pitch + n / 4, pitch, gl_CooperativeMatrixLayoutRowMajor);
      sums = coopMatMulAdd(a, b, sums);
    }
    coopMatStore(sums, products, m * product_pitch + n / 4, product_pitch, gl_CooperativeMatrixLayoutRowMajor);
  }
  barrier();
}

void add_own_products(bool transposes_right, inout vec4 sums[4]) {
  multiply_tiles(16 * own_rows, 32, false, transposes_right);
  [[unroll]] for (uint h = 0; h < own_rows; ++h) sums[h] += products[(16 * h + row) * product_pitch + lane];
}

void add_scores(inout vec4 sums[4]) { add_own_products(true, sums); }
void add_weighted(inout vec4 sums[4]) { add_own_products(false, sums); }
