#version 450
#extension GL_EXT_control_flow_attributes : require

// Nothing but independent multiply-adds, 1,024 in each turn: the device's float32 peak.

layout(local_size_x = 128) in;
layout(binding = 0) writeonly buffer Result { float y[]; };
layout(push_constant) uniform Parameters {
  uint first_group;
  uint turns;
  float factor;
  float term;
};

void main() {
  const uint thread = (first_group + gl_WorkGroupID.x) * 128 + gl_LocalInvocationID.x;
  vec4 chains[4];
  [[unroll]] for (uint i = 0; i < 4; ++i) chains[i] = vec4(thread) + vec4(0, 1, 2, 3) + 4 * i;
  for (uint turn = 0; turn < turns; ++turn) {
    [[unroll]] for (uint step = 0; step < 16; ++step) {
      [[unroll]] for (uint i = 0; i < 16; ++i) chains[i % 4] = fma(chains[i % 4], vec4(factor), vec4(term));
    }
  }
  y[thread] = dot(chains[0] + chains[1] + chains[2] + chains[3], vec4(1));
}
