/* The files of shaders/, which the build embeds in the library. */
#ifndef TNP_VULKAN_GENERATOR_SHADER_FILES_H
#define TNP_VULKAN_GENERATOR_SHADER_FILES_H

#include "backends/vulkan/generator/source_text.h"

typedef struct ShaderFile {
  const char *name, *text;
} ShaderFile;

extern const ShaderFile shader_files[]; /* ends with a row of NULLs */
extern const char shader_files_digest[];

/* Appends the source, with each `#include "name"` replaced by that file. */
void append_expanded(SourceText *text, const char *source);

#endif
