// Fourier transforms of LINES lines of LENGTH points, by Stockham's passes in shared memory.
//
// A long transform is two of these over sub-lines. Point i of sub-line s is element
// i * SIGNAL_STEPS.x + s * SIGNAL_STEPS.y of the signal, and likewise of the spectrum.
//
//   PASSES      the calls of `pass`
//   HALVED      a real signal's even and odd elements are packed as a complex signal of half the length
//   TWIST       if defined, the period of the twiddle factors between the two transforms
//   CONJUGATED  the sign bit, if the exponent's sign is positive
//   INNER, SUB_LINES  divisors
#if WIDE
#define Real double
#define Complex dvec2
#define REAL_OF(v) from_bits(v.xy)
#define COMPLEX_OF(v) dvec2(from_bits(v.xy), from_bits(v.zw))
#define SIGN_OF_IMAGINARY Value(0u, 0u, 0u, CONJUGATED)
#else
#define Real float
#define Complex vec2
#define REAL_OF(v) from_bits(v.x)
#define COMPLEX_OF(v) uintBitsToFloat(v.xy)
#define SIGN_OF_IMAGINARY Value(0u, CONJUGATED, 0u, 0u)
#endif

const uint LARGEST_RADIX = 7u, POINTS = LINES * LENGTH, PITCH = LENGTH + (LINES > 1u ? 1u : 0u);
shared Complex points[LINES * PITCH];

Complex multiplied(const Complex x, const Complex y) { return x.x * y + x.y * Complex(-y.y, y.x); }
Complex turned_back(const Complex x) { return Complex(x.y, -x.x); } // times -i

// exp(-2 pi i k / period). Whole quarter turns are taken out in integers, and so have no error.
Complex root_of_unity(const uint k, const uint period) {
  uint quarters = (4u * k + period / 2u) / period;
  Real angle = Real(int(4u * k - quarters * period)) * (Real(1.57079632679489661923lf) / Real(period));
  Complex root = small_sine_cosine(-angle).yx;
  if ((quarters & 1u) != 0u) root = turned_back(root);
  return (quarters & 2u) != 0u ? -root : root;
}

void butterfly(inout Complex x[LARGEST_RADIX], const uint radix) {
  Complex y[LARGEST_RADIX] = x;
  if (radix == 2u) {
    x[0] = y[0] + y[1];
    x[1] = y[0] - y[1];
  } else if (radix == 4u) {
    x[0] = (y[0] + y[2]) + (y[1] + y[3]);
    x[2] = (y[0] + y[2]) - (y[1] + y[3]);
    x[1] = (y[0] - y[2]) + turned_back(y[1] - y[3]);
    x[3] = (y[0] - y[2]) - turned_back(y[1] - y[3]);
  } else {
    FOR(k, radix) {
      x[k] = y[0];
      FOR(j, radix - 1u)
        x[k] += k == 0u ? y[j + 1u] : multiplied(y[j + 1u], root_of_unity(k * (j + 1u) % radix, radix));
    }
  }
}

// Combines each `radix` transforms of length `done` into one. Points are held in registers across a barrier, which
// avoids a second copy of the lines in shared memory.
void pass(const uint radix, const uint done) {
  const uint per_line = LENGTH / radix, count = LINES * per_line, rounds = (count + THREADS - 1u) / THREADS;
  Complex held[(POINTS / 2u + THREADS) / THREADS][LARGEST_RADIX];
  barrier();
  FOR(i, rounds) {
    uint own = min(i * THREADS + THREAD, count - 1u), j = own % per_line;
    Complex root = root_of_unity(j % done, done * radix), factor = root;
    FOR(k, radix) {
      held[i][k] = points[own / per_line * PITCH + j + k * per_line];
      if (k > 1u) factor = multiplied(factor, root);
      if (k > 0u && done > 1u) held[i][k] = multiplied(held[i][k], factor);
    }
    butterfly(held[i], radix);
  }
  barrier();
  FOR(i, rounds) {
    uint own = i * THREADS + THREAD, j = own % per_line;
    uint first = own / per_line * PITCH + j / done * done * radix + j % done;
    if (own < count) FOR(k, radix) points[first + k * done] = held[i][k];
  }
}

struct Line {
  uint outer, sub, inner;
  bool present;
};

Line line_at(const uint in_group) {
  uint index = GROUP * LINES + in_group;
  bool present = index < LINE_COUNT;
  uint inner = split_off(index, INNER), sub = split_off(index, SUB_LINES);
  return Line(index, sub, inner, present);
}

Value signal_at(const Line line, const uint i) {
  uint element = i * SIGNAL_STEPS.x + line.sub * SIGNAL_STEPS.y;
  if (!line.present || element >= GIVEN) return Value(0u);
  return load_signal((line.outer * GIVEN + element) * INNER.x + line.inner);
}

Complex point_at(const Line line, const uint i) {
  if (HALVED) return Complex(REAL_OF(signal_at(line, 2u * i)), REAL_OF(signal_at(line, 2u * i + 1u)));
  return COMPLEX_OF((signal_at(line, i) ^ SIGN_OF_IMAGINARY));
}

Complex spectrum_at(const uint in_group, const uint k) {
  Complex own = points[in_group * PITCH + k % LENGTH];
  if (!HALVED) return own;
  Complex mirrored = points[in_group * PITCH + (2u * LENGTH - k) % LENGTH] * Complex(1.0, -1.0);
  return 0.5 * (own + mirrored + multiplied(turned_back(own - mirrored), root_of_unity(k, 2u * LENGTH)));
}

void main() {
  // Neighbouring invocations go along a line, or across lines, whichever is contiguous.
  FOR(i, (POINTS + THREADS - 1u) / THREADS) {
    uint own = min(i * THREADS + THREAD, POINTS - 1u);
    uvec2 at = SIGNAL_ALONG_LINES ? uvec2(own / LENGTH, own % LENGTH) : uvec2(own % LINES, own / LINES);
    Complex x = point_at(line_at(at.x), at.y);
    if (i * THREADS + THREAD < POINTS) points[at.x * PITCH + at.y] = x;
  }
  PASSES
  barrier();

  for (uint own = THREAD; own < LINES * RESULTS.x; own += THREADS) {
    uvec2 at = uvec2(own % LINES, own / LINES);
    if (SPECTRUM_ALONG_LINES) {
      at.x = own;
      at.y = split_off(at.x, RESULTS);
    }
    Line line = line_at(at.x);
    Complex x = spectrum_at(at.x, at.y) * REAL_OF(SCALE);
#ifdef TWIST
    x = multiplied(x, root_of_unity(at.y * line.sub, TWIST));
#endif
    uint element = at.y * SPECTRUM_STEPS.x + line.sub * SPECTRUM_STEPS.y;
    if (line.present && element < KEPT)
      store_spectrum((line.outer * KEPT + element) * INNER.x + line.inner, pack(x) ^ SIGN_OF_IMAGINARY);
  }
}
