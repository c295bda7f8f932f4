#version 450
#extension GL_GOOGLE_include_directive : require

// Moves the running statistics of batch normalization towards those of a batch.

#include "common/kernel.glsl"

INPUT(0, running_mean)
INPUT(1, running_variance)
INPUT(2, mean)
INPUT(3, variance)
OUTPUT(4, new_mean)
OUTPUT(5, new_variance)
float kept = float_parameter();
float mean_share = float_parameter();
float variance_share = float_parameter();

void compute(uint i) {
  set_new_mean(i, running_mean(i) * kept + mean(i) * mean_share);
  set_new_variance(i, running_variance(i) * kept + variance(i) * variance_share);
}

#include "common/map.glsl"
