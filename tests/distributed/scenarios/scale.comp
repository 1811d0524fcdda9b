#version 450
layout(local_size_x = 1) in;
layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) writeonly buffer Result { float result[]; };
layout(push_constant) uniform Constants { float factor; };

void main() { result[gl_GlobalInvocationID.x] = factor * source[gl_GlobalInvocationID.x]; }
