-- NumPy's rarer functions, listed by module. A module is loaded when one of its functions is first used.
return {
  ["tnp.numpy.applying"] = "apply_along_axis fromfunction piecewise",
  ["tnp.numpy.bits"] = "bitwise_count packbits unpackbits",
  ["tnp.numpy.calculus"] = "diff gradient interp trapezoid",
  ["tnp.numpy.convolution"] = "convolve correlate",
  ["tnp.numpy.einsum"] = "einsum",
  ["tnp.numpy.floats"] = "frexp ldexp modf real_if_close spacing",
  ["tnp.numpy.histograms"] = "bincount histogram histogram2d histogram_bin_edges histogramdd",
  ["tnp.numpy.padding"] = "pad",
  ["tnp.numpy.partitioning"] = "argpartition partition top_k",
  ["tnp.numpy.quantiles"] = "median nanmedian nanpercentile nanquantile percentile quantile",
  ["tnp.numpy.sequences"] = "cumulative_max cumulative_min ediff1d nancumprod nancumsum trim_zeros unwrap",
  ["tnp.numpy.sets"] = [[intersect1d setdiff1d setxor1d union1d unique unique_all unique_counts
    unique_inverse unique_values]],
  ["tnp.numpy.strides"] = "shares_memory sliding_window_view",
  ["tnp.numpy.windows"] = "bartlett blackman hamming hanning i0 kaiser",
  ["tnp.numpy.writing"] = "copyto fill_diagonal place put put_along_axis putmask",
  ["tnp.polynomial"] = "poly polyadd polyder polydiv polyfit polyint polymul polysub roots",
}
