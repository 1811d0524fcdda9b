/* The texts of the checks that kernels make. A kernel names one by its hash, which fits an
 * instruction and a GPU's report of a failure, and which another process cannot take for a
 * different text. */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/platform.h"
#include "binding/operation.h"

enum { ALL_TEXT_BYTES = 1 << 16, LONGEST_TEXT = 512 };

/* For a text that there was no room for, or that another process holds. */
static const char unknown_text[] = "an array holds a value that is not allowed; call the function "
                                   "without compile or a map, on the CPU, to see which";

/* One after another, each with its terminator. They are only ever added to. */
static char texts[ALL_TEXT_BYTES];
static size_t used_bytes;
static Mutex lock = MUTEX_INITIAL;

/* FNV-1a */
static uint32_t hash_text(const char *text) {
  uint32_t hash = 2166136261U;
  for (; *text; text++)
    hash = (hash ^ (uint8_t)*text) * 16777619U;
  return hash;
}

static const char *find_text(uint32_t message) {
  for (const char *text = texts; text < texts + used_bytes; text += strlen(text) + 1)
    if (hash_text(text) == message)
      return text;
  return NULL;
}

uint32_t tnp_check_message(const char *text) {
  uint32_t message = hash_text(text);
  size_t bytes = strlen(text) + 1;
  mutex_lock(&lock);
  if (!find_text(message) && bytes <= sizeof texts - used_bytes) {
    memcpy(texts + used_bytes, text, bytes);
    used_bytes += bytes;
  }
  mutex_unlock(&lock);
  return message;
}

static const char *text_of(uint32_t message) {
  mutex_lock(&lock);
  const char *text = find_text(message);
  mutex_unlock(&lock);
  return text ? text : unknown_text;
}

uint32_t label_message(const char *label, uint32_t message) {
  if (!label[0])
    return message;
  char text[LONGEST_TEXT];
  (void)snprintf(text, sizeof text, "%.32s: %s", label, text_of(message));
  return tnp_check_message(text);
}

tnp_status fail_check(uint32_t message) { return FAIL(TNP_INVALID, "%s", text_of(message)); }
