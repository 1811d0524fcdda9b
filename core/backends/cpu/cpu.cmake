# The CPU back end. A source named *_simd.c is compiled once for each instruction set of isa.h.

find_path(SLEEF_INCLUDE_DIR sleef.h REQUIRED)
find_library(SLEEF_LIBRARY sleef REQUIRED)
target_link_libraries(tnp PRIVATE ${SLEEF_LIBRARY})

file(GLOB_RECURSE cpu_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*_simd.c)
list(FILTER cpu_sources EXCLUDE REGEX "_simd\\.c$")
target_sources(tnp PRIVATE ${cpu_sources})

# Neither errno nor the exception flags are ever read, and keeping them stops loops vectorising.
# Contraction is off so that a vector loop and its tail round alike: ask for an FMA by name.
set(simd_options -fno-math-errno -fno-trapping-math -ffp-contract=off)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/loops/complex.c
                            PROPERTIES COMPILE_OPTIONS "${simd_options}")

function(add_instruction_set name vector_bytes)
  add_library(tnp_${name} OBJECT ${simd_sources})
  target_compile_definitions(tnp_${name} PRIVATE TNP_BUILDING ISA=${name}
                                                 VECTOR_BYTES=${vector_bytes})
  target_compile_options(tnp_${name} PRIVATE ${simd_options} ${ARGN})
  target_include_directories(tnp_${name} PRIVATE ${PROJECT_SOURCE_DIR}/core/include)
  target_include_directories(tnp_${name} SYSTEM PRIVATE ${SLEEF_INCLUDE_DIR})
  target_sources(tnp PRIVATE $<TARGET_OBJECTS:tnp_${name}>)
endfunction()

if(simd_sources)
  add_instruction_set(baseline 16)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    set(avx2_options -mavx2 -mfma -mf16c -mbmi -mbmi2 -mpopcnt)
    add_instruction_set(avx2 32 ${avx2_options})
    add_instruction_set(avx512 64 ${avx2_options} -mavx512f -mavx512vl -mavx512bw -mavx512dq
                        -mprefer-vector-width=512)
  endif()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/blis.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/lapack.cmake)
