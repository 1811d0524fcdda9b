/* What code compiled with a newer glibc's headers asks for, and glibc 2.31 lacks. */

/* C++ skips its atomic reference counts while this is set. */
char __libc_single_threaded = 0; // NOLINT(bugprone-reserved-identifier)
