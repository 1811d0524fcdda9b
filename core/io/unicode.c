/* Checking and normalising UTF-8, with utf8proc. */
#include <string.h>
#include <utf8proc.h>

#include "binding/files.h"

size_t tnp_utf8_prefix(const char *text, size_t size) {
  size_t at = 0;
  while (at < size) {
    uint64_t words[4];
    if (size - at >= sizeof words) {
      memcpy(words, text + at, sizeof words);
      if (!((words[0] | words[1] | words[2] | words[3]) & 0x8080808080808080u)) {
        at += sizeof words;
        continue;
      }
    }
    /* This stops within those words, or at the last byte. */
    while (at < size - 1 && !(text[at] & 0x80))
      at++;
    utf8proc_int32_t code;
    utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)text + at, size - at, &code);
    if (length < 0)
      break;
    at += length;
  }
  return at;
}

int64_t tnp_utf8_compose(const char *text, size_t size, int32_t *room, int64_t capacity) {
  const utf8proc_option_t options = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
  utf8proc_ssize_t count = utf8proc_decompose((const uint8_t *)text, size, room, capacity, options);
  return count < 0 || count >= capacity ? -1 : utf8proc_reencode(room, count, options);
}
