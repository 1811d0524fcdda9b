#include "backends/vulkan/generator/shader_files.h"

#include <string.h>

void append_expanded(SourceText *text, const char *source) {
  static const char directive[] = "#include \"";
  for (const char *found; (found = strstr(source, directive));) {
    source_append(text, source, (size_t)(found - source));
    const char *name = found + strlen(directive);
    size_t length = strcspn(name, "\"");
    const ShaderFile *file = shader_files;
    while (file->name && (strncmp(file->name, name, length) != 0 || file->name[length]))
      file++;
    append_expanded(text, file->name ? file->text : "#error no such file in shaders/");
    source = name + length + 1;
  }
  source_append(text, source, strlen(source));
}
