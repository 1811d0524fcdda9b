/* A hash set of the compiler's objects. */
#ifndef TNP_COMPILER_HASH_TABLE_H
#define TNP_COMPILER_HASH_TABLE_H

#include "compiler/compiler.h"

uint64_t hash_word(uint64_t hash, uint64_t word);
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t count);

/* The item with this hash that is the `same` as `key`, or NULL. */
void *table_find(const Table *table, uint64_t hash, const void *key,
                 bool (*same)(const void *item, const void *key));
void table_add(Compiler *compiler, Table *table, uint64_t hash, void *item);

#endif
