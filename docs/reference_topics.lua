-- The pages of the reference. `paths` are where a page's functions are defined, from lua/tnp; a file goes
-- to the first page that has the start of its path. `lead` opens the page.
local BROADCASTING = "These work element by element, and their arguments broadcast against each other."

return {
  { file = "creation", title = "Making arrays", paths = "array/creation numpy/creation numpy/ranges" },
  {
    file = "methods",
    title = "Methods of arrays",
    paths = "array/methods array/printing",
    lead = "Here `x` is any array. Most functions that take an array first are methods too, so `x:sum(1)` is "
      .. "`tnp.sum(x, 1)`. [tnp for NumPy users](../numpy-users.md#indexing) explains indexing.",
  },
  { file = "types", title = "Types", paths = "numpy/types" },
  {
    file = "shapes",
    title = "Shapes",
    paths = "numpy/shaping numpy/strides",
    lead = "A view shares the memory of the array that it came from, so writing to one changes both.",
  },
  {
    file = "rearranging",
    title = "Joining, splitting and rearranging",
    paths = "numpy/joining numpy/rearranging numpy/padding",
  },
  {
    file = "matrices",
    title = "Diagonals and triangles",
    paths = "numpy/matrices",
    lead = "Diagonal 0 is the main one. Those above it have positive numbers, and those below negative ones.",
  },
  {
    file = "selecting",
    title = "Selecting and writing",
    paths = "numpy/selecting numpy/indices numpy/writing numpy/applying",
  },
  {
    file = "arithmetic",
    title = "Arithmetic and rounding",
    paths = "numpy/arithmetic numpy/rounding numpy/floats",
    lead = BROADCASTING,
  },
  {
    file = "transcendental",
    title = "Exponentials and trigonometry",
    paths = "numpy/transcendental",
    lead = BROADCASTING .. " Angles are in radians.",
  },
  {
    file = "logic",
    title = "Logic and bits",
    paths = "numpy/logic numpy/bits",
    lead = "For single values, comparisons and tests give a Lua boolean in place of an array, so that `if` works.",
  },
  { file = "reductions", title = "Reductions", paths = "numpy/reductions" },
  { file = "statistics", title = "Statistics", paths = "numpy/statistics numpy/quantiles numpy/histograms" },
  {
    file = "sorting",
    title = "Sorting, searching and sets",
    paths = "numpy/sorting numpy/partitioning numpy/sets",
  },
  { file = "products", title = "Products", paths = "numpy/products numpy/einsum numpy/convolution" },
  { file = "sequences", title = "Differences and interpolation", paths = "numpy/calculus numpy/sequences" },
  {
    file = "polynomials",
    title = "Polynomials",
    paths = "polynomial",
    lead = "A polynomial is a vector of coefficients, the highest power first. `polyval` evaluates one.",
  },
  { file = "special", title = "Special functions and windows", paths = "special numpy/windows" },
  { file = "random", title = "Random numbers", paths = "random" },
  {
    file = "linalg",
    title = "Linear algebra",
    paths = "linalg",
    lead = "Axes before the last two hold a stack of matrices. [Science](../science.md) is the guide.",
  },
  {
    file = "fft",
    title = "Fourier transforms",
    paths = "fft",
    lead = "[Science](../science.md) is the guide.",
  },
  {
    file = "gradients",
    title = "Gradients",
    paths = "transforms/autodiff",
    lead = "[Gradients](../gradients.md) is the guide.",
  },
  {
    file = "transforms",
    title = "Compiling, maps and control flow",
    paths = "transforms/ runtime/tree",
    lead = "[Compiling](../compiling.md) and [Vectorizing](../vectorizing.md) are the guides.",
  },
  {
    file = "nn",
    title = "Neural networks",
    paths = "nn",
    lead = "[Science](../science.md) and [Models](../models.md) are the guides.",
  },
  { file = "optim", title = "Optimizers", paths = "optim" },
  {
    file = "devices",
    title = "Devices",
    paths = "runtime/devices kernel",
    lead = "[Devices](../devices.md) is the guide.",
  },
  {
    file = "distributed",
    title = "Several processes",
    paths = "distributed",
    lead = "Start these examples with `mpirun -n 2 luajit script.lua`. They show what rank 1 prints. "
      .. "[Several processes](../distributed.md) is the guide.",
  },
  {
    file = "memory",
    title = "Memory",
    paths = "runtime/memory array/interop",
    lead = "[Memory](../memory.md) and [Embedding](../embedding.md) are the guides.",
  },
  {
    file = "plots",
    title = "Plots and images",
    paths = "io/plot io/image",
    lead = "[Plots and images](../plots.md) is the guide.",
  },
  { file = "files", title = "Files", paths = "io/", lead = "[Files](../files.md) is the guide." },
  { file = "help", title = "Help", paths = "help" },
}
