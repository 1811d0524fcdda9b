cmake_minimum_required(VERSION 3.18)
project(tnp VERSION 0.1.0 LANGUAGES C)

# luarocks names no build type.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow)

find_package(Threads REQUIRED)

file(GLOB core_sources CONFIGURE_DEPENDS core/*.c core/program/*.c)
add_library(tnp SHARED ${core_sources})
target_include_directories(tnp PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>)
# Quoted includes only, so that error.h and memory.h do not hide the system's.
add_compile_options("SHELL:-iquote ${PROJECT_SOURCE_DIR}/core")
target_compile_options(tnp PRIVATE "SHELL:-iquote ${PROJECT_SOURCE_DIR}/core")
target_compile_definitions(tnp PRIVATE TNP_BUILDING TNP_VERSION="${PROJECT_VERSION}")
target_link_libraries(tnp PRIVATE Threads::Threads m)

include(core/binding/declarations.cmake)
include(core/cpu/cpu.cmake OPTIONAL)
include(core/vulkan/vulkan.cmake OPTIONAL)
