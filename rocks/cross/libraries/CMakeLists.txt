# Builds and installs the parts that tnp uses of one library, NAME, whose sources are in SOURCE.
cmake_minimum_required(VERSION 3.18)
project(library LANGUAGES C)

# Makes each named option ON or OFF for the library's own CMakeLists.txt.
function(set_options value)
  foreach(name IN LISTS ARGN)
    set(${name} ${value} CACHE BOOL "" FORCE)
  endforeach()
endfunction()

# C++ in large units parses its headers far fewer times.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)

if(NAME STREQUAL zlib)
  # Debian's sources lack a file that zlib's own CMakeLists.txt wants on Windows.
  file(GLOB zlib_sources ${SOURCE}/*.c)
  add_library(z STATIC ${zlib_sources})
  # Unless fdopen is a macro already, zlib takes macOS for the Mac OS that had none.
  target_compile_definitions(z PRIVATE HAVE_UNISTD_H $<$<PLATFORM_ID:Darwin>:fdopen=fdopen>)
  install(FILES ${SOURCE}/zlib.h ${SOURCE}/zconf.h TYPE INCLUDE)
  install(TARGETS z)

elseif(NAME STREQUAL libzip)
  # Debian's own would bring OpenSSL into a bundle.
  set_options(OFF ENABLE_COMMONCRYPTO ENABLE_GNUTLS ENABLE_MBEDTLS ENABLE_OPENSSL ENABLE_WINDOWS_CRYPTO
              ENABLE_BZIP2 ENABLE_LZMA ENABLE_ZSTD BUILD_TOOLS BUILD_REGRESS BUILD_EXAMPLES BUILD_DOC
              BUILD_SHARED_LIBS)
  add_subdirectory(${SOURCE} libzip)

elseif(NAME STREQUAL utf8proc)
  add_subdirectory(${SOURCE} utf8proc)

elseif(NAME STREQUAL musl)
  # Its math, in place of MinGW's, whose sine of a large number has no right digit.
  set(real "a?(sin|cos|tan)h?|atan2|cbrt|erf|exp2?|expm1|fmod|hypot|log(2|10|1p)?|pow|sincos")
  set(helper "__(sin|cos|tan)d?|__expo2|__rem_pio2(_large)?|__math_[a-z]+|__cexp|(exp2?|log2?|pow)f?_data")
  file(GLOB math_sources ${SOURCE}/src/math/*.c ${SOURCE}/src/complex/*.c)
  list(FILTER math_sources INCLUDE REGEX "/(c?(${real})|cabs|carg|csqrt|${helper})f?\\.c$")
  add_library(m STATIC ${math_sources} ${SOURCE}/src/math/x86_64/sqrt.c ${SOURCE}/src/math/x86_64/sqrtf.c)
  file(WRITE ${PROJECT_BINARY_DIR}/endian.h "#define __LITTLE_ENDIAN 1234\n#define __BYTE_ORDER 1234\n")
  file(TOUCH ${PROJECT_BINARY_DIR}/features.h)
  target_include_directories(m PRIVATE ${PROJECT_BINARY_DIR})
  target_compile_options(m PRIVATE -O2 -ffp-contract=off -frounding-math -fno-builtin -Dhidden= -D__CRT__NO_INLINE
                         -iquote${SOURCE}/src/internal -iquote${SOURCE}/arch/generic)
  install(TARGETS m)

elseif(NAME STREQUAL lua-filesystem)
  # For busted, which runs the specs.
  add_library(lfs SHARED ${SOURCE}/src/lfs.c)
  set_target_properties(lfs PROPERTIES PREFIX "")
  target_include_directories(lfs PRIVATE ${CMAKE_INSTALL_PREFIX}/include/luajit)
  target_link_libraries(lfs PRIVATE ${CMAKE_INSTALL_PREFIX}/bin/lua51.dll)
  install(TARGETS lfs)

elseif(NAME STREQUAL jansson)
  set_options(OFF JANSSON_BUILD_DOCS JANSSON_EXAMPLES)
  set_options(ON JANSSON_WITHOUT_TESTS)
  add_subdirectory(${SOURCE} jansson)

elseif(NAME STREQUAL glslang)
  enable_language(CXX)
  set_options(OFF BUILD_EXTERNAL ENABLE_HLSL ENABLE_OPT ENABLE_PCH ENABLE_CTEST ENABLE_SPVREMAPPER
              ENABLE_GLSLANG_BINARIES)
  set(CMAKE_UNITY_BUILD ON)
  add_subdirectory(${SOURCE} glslang)
  # Its generated parser defines macros that would break the files after it.
  set_source_files_properties(${SOURCE}/glslang/MachineIndependent/glslang_tab.cpp
                              TARGET_DIRECTORY glslang PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  # Before glslang 12.1, this library is built only along with the programs.
  if(NOT TARGET glslang-default-resource-limits)
    add_library(glslang-default-resource-limits STATIC ${SOURCE}/StandAlone/ResourceLimits.cpp
                                                       ${SOURCE}/StandAlone/resource_limits_c.cpp)
    target_include_directories(glslang-default-resource-limits PRIVATE ${SOURCE})
    install(TARGETS glslang-default-resource-limits)
  endif()

elseif(NAME STREQUAL spirv-tools)
  # The validator alone: the optimiser would take several times as long to build.
  enable_language(CXX)
  set_options(ON SPIRV_SKIP_EXECUTABLES SPIRV_SKIP_TESTS SKIP_SPIRV_TOOLS_INSTALL)
  set_options(OFF SPIRV_WERROR)
  set(SPIRV-Headers_SOURCE_DIR ${CMAKE_INSTALL_PREFIX})
  set(CMAKE_UNITY_BUILD ON)
  add_subdirectory(${SOURCE} spirv-tools EXCLUDE_FROM_ALL)
  # These define names that their neighbours do too.
  set_source_files_properties(${SOURCE}/source/spirv_fuzzer_options.cpp ${SOURCE}/source/operand.cpp
                              TARGET_DIRECTORY SPIRV-Tools-static PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  add_custom_target(validator ALL DEPENDS SPIRV-Tools-static)
  install(FILES $<TARGET_FILE:SPIRV-Tools-static> TYPE LIB)
  install(DIRECTORY ${SOURCE}/include/spirv-tools TYPE INCLUDE)
endif()
