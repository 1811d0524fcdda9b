cmake_minimum_required(VERSION 3.18)
project(tnp VERSION 0.2.0 LANGUAGES C)

# luarocks names no build type.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

option(TNP_WERROR "Treat compiler warnings as errors" OFF)
set(TNP_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${TNP_WERROR}>:-Werror>)
# Headers are named by their path from core/, which shows the layer that they belong to.
add_compile_options("SHELL:-iquote \"${PROJECT_SOURCE_DIR}/core\"")

if(TNP_SANITIZE)
  set(CMAKE_C_FLAGS_RELEASE "-O1 -g1 -fno-omit-frame-pointer")
  add_compile_options(-fsanitize=${TNP_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${TNP_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS core/*.c)
list(FILTER core_sources EXCLUDE REGEX "/core/(backends|io)/")
add_library(tnp SHARED ${core_sources})
target_include_directories(tnp PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>)
target_include_directories(tnp SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
target_compile_definitions(tnp PRIVATE TNP_BUILDING TNP_VERSION="${PROJECT_VERSION}")
target_link_libraries(tnp PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})

if(APPLE)
  # Lua looks along package.cpath, where names end in .so on macOS too.
  set_target_properties(tnp PROPERTIES SUFFIX .so)
elseif(UNIX)
  # Only ELF would let the symbols of the static libraries inside libtnp clash with the host's.
  file(CONFIGURE OUTPUT exports.map CONTENT "{ global: tnp_*; local: *; };\n")
  target_link_options(tnp PRIVATE LINKER:--version-script,${PROJECT_BINARY_DIR}/exports.map)
  # And only ELF would leave a missing function to end the host when it is first called. A sanitizer's
  # functions may be the host's to supply.
  if(NOT TNP_SANITIZE)
    target_link_options(tnp PRIVATE LINKER:-z,defs)
  endif()
endif()

include(core/binding/declarations.cmake)
include(core/backends/cpu/cpu.cmake)
include(core/io/io.cmake)
include(core/backends/mpi/mpi.cmake)
include(core/backends/vulkan/vulkan.cmake)

include(rocks/portable.cmake)

if(TNP_ROCK_LUADIR)
  include(rocks/install.cmake)
else()
  include(rocks/system_install.cmake)
endif()
