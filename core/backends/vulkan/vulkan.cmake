# The Vulkan back end. Without these libraries, tnp is built for the CPU alone.

option(TNP_VULKAN "Build the Vulkan back end, if what it needs is installed" ON)
set(sdk HINTS ENV VULKAN_SDK PATH_SUFFIXES lib include include/volk include/Volk)
find_path(VULKAN_HEADERS vulkan/vulkan_core.h ${sdk})
find_path(VOLK_SOURCES volk.c ${sdk})
find_path(SPIRV_HEADERS spirv/unified1/spirv.h ${sdk})
find_path(SPIRV_TOOLS_HEADERS spirv-tools/libspirv.h ${sdk})
find_library(SPIRV_TOOLS NAMES libSPIRV-Tools.a SPIRV-Tools NAMES_PER_DIR ${sdk})
find_path(GLSLANG_HEADERS glslang/Public/resource_limits_c.h ${sdk})
find_library(GLSLANG_LIBRARY NAMES libglslang.a glslang NAMES_PER_DIR ${sdk})

if(NOT TNP_VULKAN)
  return()
endif()
foreach(needed VULKAN_HEADERS VOLK_SOURCES SPIRV_HEADERS SPIRV_TOOLS_HEADERS SPIRV_TOOLS GLSLANG_HEADERS
               GLSLANG_LIBRARY)
  if(NOT ${needed})
    message(WARNING "${needed} was not found, so this build of tnp will not use GPUs. It needs glslang, "
                    "volk, SPIRV-Tools and the headers of Vulkan and SPIR-V; or -DTNP_VULKAN=OFF.")
    return()
  endif()
endforeach()

# Each release divides glslang differently, so take the parts that lie beside it, in linking order.
get_filename_component(folder ${GLSLANG_LIBRARY} DIRECTORY)
get_filename_component(suffix ${GLSLANG_LIBRARY} LAST_EXT)
foreach(part glslang-default-resource-limits SPIRV glslang MachineIndependent GenericCodeGen OGLCompiler
             OSDependent SPIRV-Tools-opt)
  if(EXISTS ${folder}/lib${part}${suffix})
    target_link_libraries(tnp PRIVATE ${folder}/lib${part}${suffix})
  endif()
endforeach()
# glslang and SPIRV-Tools, which checks users' shaders, are written in C++.
target_link_libraries(tnp PRIVATE ${SPIRV_TOOLS} $<IF:$<PLATFORM_ID:Darwin>,c++,stdc++> ${CMAKE_DL_LIBS})

set(shaders ${PROJECT_SOURCE_DIR}/shaders)
set(embedded ${PROJECT_BINARY_DIR}/shader_files.c)
set(embed ${CMAKE_CURRENT_LIST_DIR}/embed_shaders.cmake)
file(GLOB_RECURSE shader_sources CONFIGURE_DEPENDS ${shaders}/*.glsl)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DSHADERS=${shaders} -DOUTPUT=${embedded} -P ${embed}
  DEPENDS ${shader_sources} ${embed}
  VERBATIM)

file(GLOB_RECURSE vulkan_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
target_sources(tnp PRIVATE ${vulkan_sources} ${embedded})
target_compile_definitions(tnp PRIVATE TNP_WITH_VULKAN)
set(headers ${VULKAN_HEADERS} ${VOLK_SOURCES} ${SPIRV_HEADERS} ${SPIRV_TOOLS_HEADERS} ${GLSLANG_HEADERS})
list(REMOVE_ITEM headers ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM headers PREPEND -isystem)
set_source_files_properties(${vulkan_sources} PROPERTIES COMPILE_OPTIONS "${headers}")
