// An invocation's place in its workgroup.
//
//   THREADS   invocations in a workgroup
//   SUBGROUP  invocations in a subgroup, all of which are full; 1 if the kernel uses none
layout(local_size_x = THREADS) in;

#if SUBGROUP > 1
#define THREAD (gl_SubgroupID * SUBGROUP + gl_SubgroupInvocationID)
#else
#define THREAD gl_LocalInvocationID.x
#endif

// Division by a run-time constant. What the templates call a divisor is a uvec3 of the number, a multiplier and a
// shift, from divisor_parameter. The dividend must be below 2^31.
uint quotient(const uint x, const uvec3 divisor) {
  uint high, low;
  umulExtended(x, divisor.y, high, low);
  return (high + x) >> divisor.z;
}

// Takes the last coordinate off a C-order index: returns the remainder, and leaves the quotient in `index`.
uint split_off(inout uint index, const uvec3 divisor) {
  uint whole = index;
  index = quotient(whole, divisor);
  return whole - index * divisor.x;
}

// False while an invocation only repeats another's work so that it reaches the barriers. It must not store then.
bool live = true;
