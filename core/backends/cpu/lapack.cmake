# Linear algebra, on LAPACK. Debian's static one is preferred: it is linked against the BLIS inside
# libtnp and stays hidden there, so a game has no more libraries to ship. Any other will do.

find_library(STATIC_LAPACK_LIBRARY liblapack_pic.a)
if(STATIC_LAPACK_LIBRARY AND BLIS_INCLUDE_DIR AND BLIS_LIBRARY MATCHES "\\.a$")
  target_compile_definitions(tnp PRIVATE TNP_HAS_PRIVATE_LAPACK)
  target_link_libraries(tnp PRIVATE ${STATIC_LAPACK_LIBRARY} ${BLIS_LIBRARY} m)
  target_link_options(tnp PRIVATE LINKER:--wrap=dgemm_,--wrap=dtrsm_,--wrap=dsyrk_)
  # Used only if this version of LAPACK needs more of the Fortran runtime than private_lapack.c has.
  find_library(FORTRAN_RUNTIME libgfortran.so.5)
  if(FORTRAN_RUNTIME)
    target_link_libraries(tnp PRIVATE -Wl,--push-state,--as-needed ${FORTRAN_RUNTIME} -Wl,--pop-state)
  endif()
else()
  find_package(LAPACK REQUIRED)
  target_link_libraries(tnp PRIVATE LAPACK::LAPACK)
endif()
