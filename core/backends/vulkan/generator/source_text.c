#include "backends/vulkan/generator/source_text.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"

static bool reserve(SourceText *text, size_t more) {
  enum { FIRST_CAPACITY = 4096 };
  if (text->failed || text->length + more < text->capacity)
    return !text->failed;
  size_t capacity = 2 * (text->length + more) + FIRST_CAPACITY;
  char *data = heap_resize(text->data, capacity, 1);
  text->failed = !data;
  if (data) {
    text->data = data;
    text->capacity = capacity;
  }
  return data;
}

void source_append(SourceText *text, const char *start, size_t length) {
  if (!reserve(text, length))
    return;
  memcpy(text->data + text->length, start, length);
  text->length += length;
  text->data[text->length] = '\0';
}

void source_vprint(SourceText *text, const char *format, va_list arguments) {
  for (size_t length = 0; reserve(text, length);) {
    va_list copy;
    va_copy(copy, arguments);
    size_t room = text->capacity - text->length;
    length = (size_t)vsnprintf(text->data + text->length, room, format, copy);
    va_end(copy);
    if (length < room) {
      text->length += length;
      return;
    }
  }
}

void source_print(SourceText *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  source_vprint(text, format, arguments);
  va_end(arguments);
}

void source_free(SourceText *text) {
  heap_free(text->data);
  *text = (SourceText){0};
}

Snippet snippet(const char *format, ...) {
  Snippet result;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(result.text, sizeof result.text, format, arguments);
  va_end(arguments);
  return result;
}
