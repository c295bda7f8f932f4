#version 450
#extension GL_EXT_spirv_intrinsics : require
#extension GL_KHR_cooperative_matrix : require

// A glslang that compiles this can compile the variants NAME_matrices.

void main() {}
