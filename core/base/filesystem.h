/* What C's own library cannot do with files. Paths are UTF-8, and failures are left in errno. */
#ifndef TNP_BASE_FILESYSTEM_H
#define TNP_BASE_FILESYSTEM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { PATH_CAPACITY = 4096 };

FILE *file_open_to_read(const char *path);

/* -1 for a pipe or a device. */
int64_t file_size(FILE *file);
bool file_seek(FILE *file, uint64_t offset);

/* A new file that will take another's place. A pipe or a device is written directly. */
typedef struct Replacement {
  FILE *file;
  char target[PATH_CAPACITY];
  char temporary[PATH_CAPACITY + 64]; /* empty when there is none */
} Replacement;

bool replacement_begin(Replacement *replacement, const char *path);
bool replacement_commit(Replacement *replacement);

/* Removes whatever was not committed. */
void replacement_end(Replacement *replacement);

#endif
