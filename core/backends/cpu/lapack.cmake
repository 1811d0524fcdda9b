# Linear algebra, on LAPACK. A static one is preferred: it stays hidden inside libtnp, multiplies with
# tnp's kernels, and leaves a game no more libraries to ship. Any other will do.

# Debian's needs a BLAS, which is BLIS. The one that rocks/cross builds comes with the reference BLAS.
find_library(STATIC_LAPACK_LIBRARY liblapack_pic.a)
find_library(STATIC_LAPACK_AND_BLAS_LIBRARY liblapack_and_blas.a)
if(STATIC_LAPACK_LIBRARY AND static_blis)
  set(private_lapack ${STATIC_LAPACK_LIBRARY} ${static_blis})
elseif(STATIC_LAPACK_AND_BLAS_LIBRARY)
  set(private_lapack ${STATIC_LAPACK_AND_BLAS_LIBRARY})
else()
  find_package(LAPACK REQUIRED)
  target_link_libraries(tnp PRIVATE LAPACK::LAPACK)
  return()
endif()

target_compile_definitions(tnp PRIVATE TNP_HAS_PRIVATE_LAPACK)
target_link_libraries(tnp PRIVATE ${private_lapack} m)

# Debian's compilers drop it unless this LAPACK needs more of it than private_lapack.c has.
find_library(FORTRAN_RUNTIME libgfortran.so.5)
if(FORTRAN_RUNTIME)
  target_link_libraries(tnp PRIVATE ${FORTRAN_RUNTIME})
endif()
