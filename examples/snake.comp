#version 450

layout(local_size_x = 128) in;

// Reel fills in first_group. The rest are the launch's parameters.
layout(push_constant) uniform Parameters {
  uint first_group;
  float frequency;
};

// The call's inputs, and then its outputs.
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };

void main() {
  const uint i = first_group * gl_WorkGroupSize.x + gl_GlobalInvocationID.x;
  if (i >= y.length()) return;
  const float wave = sin(frequency * x[i]);
  y[i] = x[i] + wave * wave / frequency;
}
