#include "backends/vulkan/runtime/steps.h"

#include <string.h>

#include "base/memory.h"

/* The items, with room for `count` of them; or NULL when out of memory. */
static void *with_room(void *items, int *capacity, int count, size_t size) {
  if (count <= *capacity)
    return items;
  void *grown = heap_resize(items, 2 * (size_t)count, size);
  *capacity = grown ? 2 * count : *capacity;
  return grown;
}

tnp_status add_step(Builder *builder, const GpuStep *step, const uint32_t *parameters) {
  StepList *list = builder->list;
  GpuStep *steps = with_room(list->steps, &list->capacity, list->count + 1, sizeof *steps);
  if (!steps)
    return TNP_OUT_OF_MEMORY;
  list->steps = steps;
  uint32_t *words = with_room(list->words, &list->word_capacity,
                              list->word_count + step->word_count, sizeof *words);
  if (!words)
    return TNP_OUT_OF_MEMORY;
  list->words = words;

  steps[list->count] = *step;
  steps[list->count++].first_word = list->word_count;
  memcpy(words + list->word_count, parameters, (size_t)step->word_count * sizeof *words);
  list->word_count += step->word_count;
  return TNP_OK;
}

void steps_free(StepList *list) {
  heap_free(list->steps);
  heap_free(list->words);
}
