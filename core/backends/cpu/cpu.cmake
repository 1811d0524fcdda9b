# The CPU back end. A source named *_simd.c is compiled once for each instruction set of isa.h.

option(TNP_SLEEF "Use SLEEF's vector math, if it is installed" ON)
find_path(SLEEF_INCLUDE_DIR sleef.h)
find_library(SLEEF_LIBRARY sleef)
add_library(vector_math INTERFACE)
target_link_libraries(tnp PRIVATE $<BUILD_INTERFACE:vector_math>)
if(TNP_SLEEF AND SLEEF_INCLUDE_DIR AND SLEEF_LIBRARY)
  target_compile_definitions(vector_math INTERFACE TNP_HAS_SLEEF)
  target_include_directories(vector_math SYSTEM INTERFACE ${SLEEF_INCLUDE_DIR})
  target_link_libraries(vector_math INTERFACE ${SLEEF_LIBRARY})
else()
  message(STATUS "Building without SLEEF: sin, power and their kin will use the C library, "
                 "one element at a time")
endif()

file(GLOB_RECURSE cpu_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*_simd.c)
list(FILTER cpu_sources EXCLUDE REGEX "_simd\\.c$")
list(FILTER cpu_sources EXCLUDE REGEX "/cpu/generator/")
target_sources(tnp PRIVATE ${cpu_sources} ${CMAKE_CURRENT_LIST_DIR}/generator/generator.c)

# Neither errno nor the exception flags are ever read, and keeping them stops loops vectorising.
# Contraction is off so that a vector loop and its tail round alike: ask for an FMA by name.
set(simd_options -fno-math-errno -fno-trapping-math -ffp-contract=off)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/loops/complex.c
                            PROPERTIES COMPILE_OPTIONS "${simd_options}")

function(add_instruction_set name vector_bytes)
  add_library(tnp_${name} OBJECT ${simd_sources})
  target_compile_definitions(tnp_${name} PRIVATE TNP_BUILDING ISA=${name}
                                                 VECTOR_BYTES=${vector_bytes})
  # Unoptimised, these loops crash GCC 12.
  target_compile_options(tnp_${name} PRIVATE ${simd_options} ${ARGN} $<$<CONFIG:Debug>:-O1>)
  target_include_directories(tnp_${name} PRIVATE ${PROJECT_SOURCE_DIR}/core/include)
  target_link_libraries(tnp_${name} PRIVATE vector_math)
  target_sources(tnp PRIVATE $<TARGET_OBJECTS:tnp_${name}>)
endfunction()

if(simd_sources)
  add_instruction_set(baseline 16)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    set(avx2_options -mavx2 -mfma -mf16c -mbmi -mbmi2 -mpopcnt)
    if(WIN32 AND CMAKE_C_COMPILER_ID STREQUAL GNU)
      # GCC spills wide vectors as if Windows aligned the stack to more than 16 bytes (its bug 54412).
      list(APPEND avx2_options -Wa,-muse-unaligned-vector-move)
    endif()
    add_instruction_set(avx2 32 ${avx2_options})
    add_instruction_set(avx512 64 ${avx2_options} -mavx512f -mavx512vl -mavx512bw -mavx512dq
                        -mprefer-vector-width=512)
  endif()
endif()

# Other processors have only the interpreter.
if(TARGET tnp_avx2)
  enable_language(CXX)
  find_path(XBYAK_INCLUDE_DIR xbyak/xbyak.h REQUIRED)
  file(GLOB generator_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/generator/*.c)
  set(assembler ${CMAKE_CURRENT_LIST_DIR}/generator/assemble.cpp)
  target_sources(tnp PRIVATE ${generator_sources} ${assembler})
  target_include_directories(tnp SYSTEM PRIVATE ${XBYAK_INCLUDE_DIR})
  set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/generator/generator.c
                              PROPERTIES COMPILE_DEFINITIONS TNP_GENERATES_CODE)
  if(WIN32 AND CMAKE_C_COMPILER_ID STREQUAL GNU)
    # GCC 12 crashes on this file's mix of calling conventions while it makes Windows' unwind tables.
    set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/generator/generator.c
                                PROPERTIES COMPILE_OPTIONS -fno-asynchronous-unwind-tables)
  endif()
  set_source_files_properties(${assembler}
                              PROPERTIES COMPILE_OPTIONS "-std=gnu++17;-Os;-fvisibility=hidden")
endif()

include(${CMAKE_CURRENT_LIST_DIR}/blis.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/lapack.cmake)
