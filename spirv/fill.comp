#version 450
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"

uvec4 pattern = uvec4(uint_parameter(), uint_parameter(), uint_parameter(), uint_parameter());

uvec4 element(uint i) { return pattern; }

#include "common/store.glsl"
