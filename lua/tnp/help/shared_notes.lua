-- What to say of an optional parameter whose annotation has no note of its own. The note is looked up
-- under the function's `@type`, or else its folder, and then under `anywhere`.
local REDUCED_AXES = "the axes to reduce; all by default"
local MEAN_DTYPE = "the result's type; by default that of `a`, or the default float for integers"
local SUM_DTYPE = "the type to compute in; by default that of `a`, with integers widened to 64 bits"
local NORM =
  'which direction is divided by the length; "backward" by default. "ortho" divides both by its root'

return {
  anywhere = {
    axis = REDUCED_AXES,
    equal_nan = "true to count two NaNs as equal; false by default",
    keepdims = "true to keep each reduced axis, with length 1; false by default",
    overwrite_input = "accepted as in NumPy, and ignored; false by default",
    where = "a mask of the elements to include; all by default",
  },
  random = {
    dtype = "a float type; by default that of the array parameters, or else the default float",
    size = "the shape to draw; by default that of the parameters, so single values give one Lua number",
  },
  ["tnp.ArgExtreme"] = { axis = "the axis to search along; by default the array is flattened" },
  ["tnp.Cumulative"] = {
    axis = "the axis to run along; by default the only one, for a vector",
    dtype = "the type to compute in; by default that of `x`, with integers widened to 64 bits",
    include_initial = "true to start with the result for no elements; false by default",
  },
  ["tnp.Extreme"] = { initial = "one more value to compare with, which `where` needs; none by default" },
  ["tnp.FFT"] = {
    axis = "the axis to transform; the last by default",
    n = "the length of the signal, reached by cutting or by padding with zeros; by default it follows from `a`",
    norm = NORM,
  },
  ["tnp.FFTN"] = {
    axes = "the axes to transform; by default the last ones: as many as `s` has, or else two for 2-d and all for n-d",
    norm = NORM,
    s = "the length of the signal along each of those axes; by default they follow from `a`",
  },
  ["tnp.Mean"] = { dtype = MEAN_DTYPE },
  ["tnp.Quantile"] = {
    method = 'one of NumPy\'s, such as "lower", "nearest" or "inverted_cdf"; "linear" by default',
    weights = 'as for `average`, and only with the method "inverted_cdf"; all equal by default',
  },
  ["tnp.Running"] = { axis = "the axis to run along; by default the array is flattened", dtype = SUM_DTYPE },
  ["tnp.Sort"] = {
    axis = "the axis to sort along, or false to flatten first; the last by default",
    descending = "true to put the greatest first; false by default",
    kind = "accepted as in NumPy, and ignored; none by default",
    stable = "ignored, since every sort is stable; none by default",
  },
  ["tnp.Spread"] = {
    correction = "another name for `ddof`; none by default",
    ddof = "subtracted from the count before dividing, so 1 estimates from a sample; 0 by default",
    dtype = MEAN_DTYPE,
    mean = "the mean if it is already known, in a shape that broadcasts against `a`; computed by default",
  },
  ["tnp.Total"] = { dtype = SUM_DTYPE, initial = "one more value to include; none by default" },
  ["tnp.Unique"] = {
    fill_value = "what pads the values up to `size`; the least value by default",
    size = "a fixed number of values to give, which `compile` needs; by default as many as there are",
  },
}
