#include "compiler/hash_table.h"

#include <string.h>

enum { SMALLEST_CAPACITY = 32 };

typedef struct Entry {
  uint64_t hash;
  void *item;
} Entry;

uint64_t hash_word(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
  return hash ^ hash >> 32;
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count) {
  for (size_t done = 0; done < count; done += sizeof(uint64_t)) {
    uint64_t word = 0;
    memcpy(&word, (const char *)bytes + done,
           count - done < sizeof word ? count - done : sizeof word);
    hash = hash_word(hash, word);
  }
  return hash_word(hash, count);
}

void *table_find(const Table *table, uint64_t hash, const void *key,
                 bool (*same)(const void *item, const void *key)) {
  if (table->count == 0)
    return NULL;
  for (size_t probe = hash;; probe++) {
    const Entry *entry = &table->entries[probe & (table->capacity - 1)];
    if (!entry->item || (entry->hash == hash && same(entry->item, key)))
      return entry->item;
  }
}

static void insert(Table *table, Entry entry) {
  size_t probe = entry.hash;
  while (table->entries[probe & (table->capacity - 1)].item)
    probe++;
  table->entries[probe & (table->capacity - 1)] = entry;
  table->count++;
}

void table_add(Compiler *compiler, Table *table, uint64_t hash, void *item) {
  if (2 * table->count >= table->capacity) {
    size_t capacity = table->capacity ? 2 * table->capacity : SMALLEST_CAPACITY;
    Table larger = {NEW(compiler, Entry, capacity), 0, capacity};
    for (size_t i = 0; i < table->capacity; i++)
      if (table->entries[i].item)
        insert(&larger, table->entries[i]);
    *table = larger;
  }
  insert(table, (Entry){hash, item});
}
