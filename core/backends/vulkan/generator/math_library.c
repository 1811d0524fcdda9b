#include "backends/vulkan/generator/math_library.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "backends/vulkan/generator/glsl_compiler.h"
#include "backends/vulkan/generator/shader_files.h"
#include "base/memory.h"
#include "base/platform.h"

enum { MAX_DEFINITIONS = 2048 };

typedef struct Span {
  const char *start, *end;
} Span;

/* A function, a struct or a constant. */
typedef struct Definition {
  Span name, text;
} Definition;

/* Made once, and then only read. */
static struct {
  SourceText text;
  int count;
  Definition definitions[MAX_DEFINITIONS];
  const Definition *by_name[MAX_DEFINITIONS];
} library;

static size_t length_of(Span span) { return (size_t)(span.end - span.start); }
static bool is_word_character(char c) { return isalnum((unsigned char)c) || c == '_'; }

/* The next identifier or number outside a comment. It is empty at the end of the text. */
static Span next_word(Span *text) {
  const char *at = text->start;
  while (at < text->end && !is_word_character(*at))
    at += at[0] == '/' && at[1] == '/' ? strcspn(at, "\n") : 1;
  Span word = {at, at};
  while (word.end < text->end && is_word_character(*word.end))
    word.end++;
  text->start = word.end;
  return word;
}

static int compare_spans(Span a, Span b) {
  if (length_of(a) != length_of(b))
    return length_of(a) < length_of(b) ? -1 : 1;
  return memcmp(a.start, b.start, length_of(a));
}

static int compare_names(const void *a, const void *b) {
  return compare_spans((*(const Definition *const *)a)->name,
                       (*(const Definition *const *)b)->name);
}

/* It ends at a semicolon or a closing brace, outside all braces. Its name is the last word before
 * its parameters, its members or its value. */
static Definition read_definition(const char *start) {
  Definition definition = {.text = {start, start}};
  Span head = {start, start + strcspn(start, "({[=")};
  for (Span word; length_of(word = next_word(&head));)
    definition.name = word;

  const char *at = start;
  for (int depth = 0; *at;) {
    char c = *at++;
    depth += (c == '{') - (c == '}');
    if (depth == 0 && (c == ';' || (c == '}' && *at != ';')))
      break;
  }
  definition.text.end = at;
  return definition;
}

static tnp_status read_library(void) {
  SourceText source = {0};
  append_expanded(&source, "#include \"math/library.glsl\"\n");
  tnp_status status =
      source.failed ? TNP_OUT_OF_MEMORY : glsl_preprocess(source.data, &library.text);
  source_free(&source);
  if (status != TNP_OK) {
    source_free(&library.text);
    return status;
  }
  for (const char *at = library.text.data;
       *(at += strspn(at, " \n")) && library.count < MAX_DEFINITIONS;) {
    Definition *definition = &library.definitions[library.count];
    *definition = read_definition(at);
    library.by_name[library.count++] = definition;
    at = definition->text.end;
  }
  qsort(library.by_name, (size_t)library.count, sizeof *library.by_name, compare_names);
  return TNP_OK;
}

/* Marks every overload of each name in the text. */
static void mark_uses(Span text, bool *used) {
  for (Span word; length_of(word = next_word(&text));) {
    int low = 0;
    for (int high = library.count; low < high;) {
      int middle = (low + high) / 2;
      if (compare_spans(library.by_name[middle]->name, word) < 0)
        low = middle + 1;
      else
        high = middle;
    }
    for (; low < library.count && compare_spans(library.by_name[low]->name, word) == 0; low++)
      used[library.by_name[low] - library.definitions] = true;
  }
}

tnp_status append_library_for(SourceText *text, const char *user) {
  static Mutex lock = MUTEX_INITIAL;
  mutex_lock(&lock);
  tnp_status status = library.count > 0 ? TNP_OK : read_library();
  mutex_unlock(&lock);
  TRY(status);

  /* A definition uses only earlier ones, so one sweep backwards finds them all. It may also mark
   * later overloads of a name, which it cannot be calling. */
  bool used[MAX_DEFINITIONS] = {0}, kept[MAX_DEFINITIONS];
  mark_uses((Span){user, user + strlen(user)}, used);
  for (int i = library.count - 1; i >= 0; i--) {
    kept[i] = used[i];
    if (kept[i])
      mark_uses(library.definitions[i].text, used);
  }
  for (int i = 0; i < library.count; i++) {
    Span definition = library.definitions[i].text;
    if (kept[i])
      source_print(text, "%.*s\n", (int)length_of(definition), definition.start);
  }
  return source_status(text);
}
