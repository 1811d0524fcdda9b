/* The numbers behind exp, log and erfc, which loops and machine code must share to the last bit. */
#ifndef TNP_CPU_LOOPS_SERIES_H
#define TNP_CPU_LOOPS_SERIES_H

/* A polynomial, highest power first. */
typedef struct Series {
  int count;
  double coefficients[10];
} Series;

typedef struct ExpLogNumbers {
  Series exp;      /* a Chebyshev fit of (e^r - 1 - r) / r^2, for |r| <= ln(2) / 2 */
  Series log;      /* one of (2 atanh(s) / s - 2) / s^2 in s^2, for |s| <= 3 - 2 sqrt(2) */
  double ln2_high; /* short enough that its product with an exponent is exact */
  double ln2_low;
  double shifter;    /* adding it rounds a small number to a whole one, in the lowest bits */
  double exp_floor;  /* from here down, the exponential is 0 */
  double exp_limit;  /* the last whole number whose exponential is finite */
  double saturation; /* beyond this, e^-a is lost beside 1 */
} ExpLogNumbers;

static const ExpLogNumbers float32_numbers = {
    .exp = {5, {0.00139263256F, 0.00836329275F, 0.0416665538F, 0.166665763F, 0.5F}},
    .log = {3, {0.295799494F, 0.399887806F, 0.66666685F}},
    .ln2_high = 0x1.62e400p-1F,
    .ln2_low = 1.42860682e-06F,
    .shifter = 0x1.8p23,
    .exp_floor = -105,
    .exp_limit = 88,
    .saturation = 20};

static const ExpLogNumbers float64_numbers = {
    .exp = {10,
            {2.5100569275813683e-08, 2.7620327428268239e-07, 2.7557268072890098e-06,
             2.4801520792572694e-05, 0.00019841269863303223, 0.0013888888917538296,
             0.0083333333333300112, 0.041666666666623477, 0.16666666666666669,
             0.50000000000000011}},
    .log = {7,
            {0.14616449685043406, 0.15331721600556042, 0.18182889125261723, 0.22222211134795081,
             0.28571428625975487, 0.39999999999899505, 0.66666666666666696}},
    .ln2_high = 0x1.62e42fee00000p-1,
    .ln2_low = 1.9082149292705877e-10,
    .shifter = 0x1.8p52,
    .exp_floor = -746,
    .exp_limit = 709,
    .saturation = 40};

/* With t = 2 / (2 + a) and u = a t, erfc(a) is e^(-a^2) t (1 + u P(u)). This P is a least-squares
 * fit for float32, up to where erfc is 0. */
#define ERFC_LIMIT 10.25F
static const Series erfc_series = {8,
                                   {-0.000233088344F, 0.00148274028F, -0.00236302661F,
                                    -0.000684014114F, -0.00745538669F, 0.0268607456F, 0.121559232F,
                                    -0.628375828F}};

#endif
