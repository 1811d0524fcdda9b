# This system's own toolchain, for a library that goes into the Linux bundle.
set(HAVE_ARC4RANDOM OFF CACHE BOOL "libzip must not use it: it came with glibc 2.36")
