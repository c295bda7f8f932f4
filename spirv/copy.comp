#version 450
#extension GL_GOOGLE_include_directive : require

// Any view, of any dtype, to a dense tensor.

#include "common/kernel.glsl"
#include "common/walk.glsl"

RAW_INPUT(0, x)
WALK(0, walk, 1);

uvec4 element(uint i) { return x(locate(walk, i, 0) * stored_bytes, lanes * stored_bytes); }

#include "common/store.glsl"
