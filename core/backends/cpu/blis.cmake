# BLIS, if there is one. The static library is preferred: its symbols stay hidden, so they cannot
# clash with a host's BLAS, and blis_gemm.c can choose its kernels.

find_path(BLIS_INCLUDE_DIR blis.h PATH_SUFFIXES blis)
find_library(BLIS_LIBRARY NAMES libblis.a blis)

if(BLIS_INCLUDE_DIR AND BLIS_LIBRARY)
  target_compile_definitions(tnp PRIVATE TNP_HAS_BLIS)
  target_include_directories(tnp SYSTEM PRIVATE ${BLIS_INCLUDE_DIR})
  target_link_libraries(tnp PRIVATE ${BLIS_LIBRARY} m)
  if(BLIS_LIBRARY MATCHES "\\.a$" AND TARGET tnp_avx2 AND NOT APPLE)
    target_compile_definitions(tnp PRIVATE TNP_CHOOSES_BLIS_KERNELS)
    target_link_options(tnp PRIVATE LINKER:--wrap=bli_cpuid_query_id)
  endif()
else()
  message(STATUS "BLIS not found: all matrix products will use tnp's own kernels")
endif()
