// Moves each element of a vector towards its two neighbours, with zeros beyond the ends.
#version 450
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Input { float x[]; };
layout(binding = 1) writeonly buffer Result { float y[]; };
layout(push_constant) uniform Constants {
  uint count;
  float weight;
};

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= count) return;
  float left = i > 0 ? x[i - 1] : 0.0;
  float right = i + 1 < count ? x[i + 1] : 0.0;
  y[i] = x[i] + weight * (left - 2.0 * x[i] + right);
}
