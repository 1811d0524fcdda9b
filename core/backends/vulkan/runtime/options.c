#include "backends/vulkan/runtime/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum { SMALLEST_BINDING_KIB = 64 };

DebugOptions debug_options;

static bool read_flag(const char *item, const char *name, bool *flag) {
  bool matches = strcmp(item, name) == 0;
  *flag |= matches;
  return matches;
}

static const char *value_of(const char *item, const char *name) {
  size_t length = strlen(name);
  return strncmp(item, name, length) == 0 && item[length] == '=' ? item + length + 1 : NULL;
}

static bool read_number(const char *item, const char *name, long least, uint64_t unit,
                        uint64_t *number) {
  const char *text = value_of(item, name);
  if (!text)
    return false;
  char *end;
  long value = strtol(text, &end, 10);
  if (*end || value < least || value > INT32_MAX)
    return false;
  *number = (uint64_t)value * unit;
  return true;
}

static bool read_item(const char *item, DebugOptions *options) {
  const char *folder = value_of(item, "dump");
  if (folder)
    return snprintf(options->dump_folder, sizeof options->dump_folder, "%s", folder) > 0;
  return read_flag(item, "staging", &options->staging) ||
         read_flag(item, "minimal", &options->minimal) ||
         read_flag(item, "poison", &options->poison) ||
         read_number(item, "binding", SMALLEST_BINDING_KIB, 1 << 10, &options->binding_bytes) ||
         read_number(item, "memory", 1, 1 << 20, &options->memory_bytes) ||
         read_number(item, "fail", 1, 1, &options->failing_allocation) ||
         read_number(item, "lose", 1, 1, &options->losing_submission) ||
         read_number(item, "crowd", 1, 1, &options->crowded_submission) ||
         read_number(item, "refuse", 1, 1, &options->refused_pipeline);
}

void debug_options_read(void) {
  const char *list = getenv("TNP_VULKAN_DEBUG");
  while (list && *list) {
    char item[sizeof debug_options.dump_folder];
    int length = (int)strcspn(list, ",");
    snprintf(item, sizeof item, "%.*s", length, list);
    if (length > 0 && !read_item(item, &debug_options) && !*debug_options.mistake)
      snprintf(debug_options.mistake, sizeof debug_options.mistake, "%.*s", length, list);
    list += length + (list[length] == ',');
  }
}

tnp_status debug_options_check(void) {
  if (!*debug_options.mistake)
    return TNP_OK;
  return FAIL(TNP_INVALID,
              "TNP_VULKAN_DEBUG has '%s'; it takes staging, minimal, poison, binding=KIB (at least "
              "%d), memory=MIB, fail=N, lose=N, crowd=N, refuse=N and dump=FOLDER",
              debug_options.mistake, SMALLEST_BINDING_KIB);
}
