// The start of every shader. It comes before the math library, which uses Value and the hidden zeros.

// The bits of an element of any type, starting in word x. Narrow integers are extended to a whole word. Drivers inline
// every call, and drop the words that a type does not use.
#define Value uvec4

#define FOR(i, count) [[unroll]] for (uint i = 0u; i < (count); i++)

// Whatever may change without changing the code: lengths, strides, addresses and scalars.
layout(binding = PARAMETER_BINDING, std140) uniform Parameters {
  uvec4 parameters[PARAMETER_WORDS / 4];
};
#define P(word) parameters[word / 4][word % 4]

// Zeros that the driver cannot see. Some drivers fold x * 0 and x + 0 despite the float controls, which loses NaN and
// the sign of zero.
uint hidden_zero() { return P(0); }
uint other_hidden_zero() { return P(1); } // two uses of the same one could cancel

// A kernel may be spread over several dispatches, to keep each short.
#define GROUP (gl_WorkGroupID.x + P(2))
