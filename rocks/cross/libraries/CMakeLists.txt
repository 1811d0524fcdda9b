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
  target_compile_definitions(z PRIVATE HAVE_UNISTD_H)
  install(FILES ${SOURCE}/zlib.h ${SOURCE}/zconf.h TYPE INCLUDE)

  set(minizip ${SOURCE}/contrib/minizip)
  add_library(minizip STATIC ${minizip}/ioapi.c ${minizip}/unzip.c ${minizip}/zip.c)
  target_include_directories(minizip PRIVATE ${SOURCE})
  install(FILES ${minizip}/ioapi.h ${minizip}/unzip.h ${minizip}/zip.h DESTINATION include/minizip)
  install(TARGETS z minizip)

elseif(NAME STREQUAL utf8proc)
  add_subdirectory(${SOURCE} utf8proc)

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
