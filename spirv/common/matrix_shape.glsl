// The shape of the device's cooperative matrices. A shader's twin without them declares it too, since they share a launcher.

layout(constant_id = 22) const uint matrix_rows = 16;
layout(constant_id = 23) const uint matrix_columns = 16;
layout(constant_id = 24) const uint matrix_depth = 16;

#define Left coopmat<float16_t, gl_ScopeSubgroup, matrix_rows, matrix_depth, gl_MatrixUseA>
#define Right coopmat<float16_t, gl_ScopeSubgroup, matrix_depth, matrix_columns, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, matrix_rows, matrix_columns, gl_MatrixUseAccumulator>
