# The Vulkan back end. Without these build tools, tnp is built for the CPU alone.

option(TNP_VULKAN "Build the Vulkan back end, if its build tools are installed" ON)
set(sdk HINTS ENV VULKAN_SDK PATH_SUFFIXES bin lib include include/volk include/Volk)
find_program(GLSLANG NAMES glslang glslangValidator ${sdk})
find_path(VULKAN_HEADERS vulkan/vulkan_core.h ${sdk})
find_path(VOLK_SOURCES volk.c ${sdk})
find_path(SPIRV_HEADERS spirv/unified1/spirv.h ${sdk})
find_path(SPIRV_TOOLS_HEADERS spirv-tools/libspirv.h ${sdk})
find_library(SPIRV_TOOLS NAMES libSPIRV-Tools.a SPIRV-Tools ${sdk})

if(NOT TNP_VULKAN)
  return()
endif()
foreach(tool GLSLANG VULKAN_HEADERS VOLK_SOURCES SPIRV_HEADERS SPIRV_TOOLS_HEADERS SPIRV_TOOLS)
  if(NOT ${tool})
    message(WARNING "${tool} was not found, so this build of tnp will not use GPUs. It needs glslang, "
                    "volk, SPIRV-Tools and the headers of Vulkan and SPIR-V; or -DTNP_VULKAN=OFF.")
    return()
  endif()
endforeach()

set(shaders ${PROJECT_SOURCE_DIR}/shaders)
set(embedded ${PROJECT_BINARY_DIR}/shader_library.inc)
file(GLOB_RECURSE shader_sources CONFIGURE_DEPENDS ${shaders}/*)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${GLSLANG} -V --target-env vulkan1.1 --keep-uncalled -x -o ${embedded} ${shaders}/library.comp
  DEPENDS ${shader_sources})

file(GLOB_RECURSE vulkan_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
target_sources(tnp PRIVATE ${vulkan_sources} ${embedded})
target_compile_definitions(tnp PRIVATE TNP_WITH_VULKAN)
target_include_directories(tnp PRIVATE ${PROJECT_BINARY_DIR} ${shaders})
target_include_directories(tnp SYSTEM PRIVATE ${VULKAN_HEADERS} ${VOLK_SOURCES} ${SPIRV_HEADERS}
                                              ${SPIRV_TOOLS_HEADERS})
# SPIRV-Tools, which checks users' shaders, is written in C++.
target_link_libraries(tnp PRIVATE ${SPIRV_TOOLS} $<IF:$<PLATFORM_ID:Darwin>,c++,stdc++> ${CMAKE_DL_LIBS})
