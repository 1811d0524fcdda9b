// What comes first in every shader, and what the math library may count on.

// The bits of an element of any type, from word x up. Integers narrower than a word are extended
// to it. Drivers inline every call, and drop the words that a type does not use.
#define Value uvec4

#define FOR(i, count) [[unroll]] for (uint i = 0u; i < (count); i++)

// Whatever may change without changing the code: lengths, strides, addresses and scalars.
layout(binding = PARAMETER_BINDING, std140) uniform Parameters {
  uvec4 parameters[PARAMETER_WORDS / 4];
};
#define P(word) parameters[word / 4][word % 4]

// Some drivers fold x * 0 and x + 0 whatever they are told, which loses NaN and the sign of zero.
uint hidden_zero() { return P(0); }
uint other_hidden_zero() { return P(1); } // or two would cancel

// A kernel may be spread over several dispatches, to keep each short.
#define GROUP (gl_WorkGroupID.x + P(2))
