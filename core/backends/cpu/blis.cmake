# BLIS, if there is one. The static library is preferred: its symbols stay hidden, so they cannot
# clash with a host's BLAS, and blis_gemm.c can choose its kernels.

option(TNP_BLIS "Use BLIS, if it is installed" ON)

# Debian's default, if several builds are installed, is the one for OpenMP. tnp has its own threads.
set(blis_builds blis-pthread blis-serial)
find_path(BLIS_INCLUDE_DIR blis.h PATH_SUFFIXES ${blis_builds} blis)
find_library(BLIS_LIBRARY NAMES libblis.a blis PATH_SUFFIXES ${blis_builds})

if(NOT (TNP_BLIS AND BLIS_INCLUDE_DIR AND BLIS_LIBRARY))
  message(STATUS "Building without BLIS: all matrix products will use tnp's own kernels")
  return()
endif()

target_compile_definitions(tnp PRIVATE TNP_HAS_BLIS)
target_include_directories(tnp SYSTEM PRIVATE ${BLIS_INCLUDE_DIR})
target_link_libraries(tnp PRIVATE ${BLIS_LIBRARY} m)
if(NOT BLIS_LIBRARY MATCHES "\\.a$")
  return()
endif()
set(static_blis ${BLIS_LIBRARY})

file(READ ${BLIS_INCLUDE_DIR}/blis.h blis_header)
if(blis_header MATCHES "#if 1[\r\n]+#define BLIS_ENABLE_OPENMP")
  find_package(OpenMP REQUIRED COMPONENTS C)
  target_link_libraries(tnp PRIVATE ${OpenMP_C_LIBRARIES})
endif()

# BLIS has no call that chooses kernels. Apple's linker cannot wrap, so there it makes its own choice.
if(TARGET tnp_avx2 AND NOT APPLE)
  target_compile_definitions(tnp PRIVATE TNP_CHOOSES_BLIS_KERNELS)
  target_link_options(tnp PRIVATE LINKER:--wrap=bli_cpuid_query_id)
endif()
