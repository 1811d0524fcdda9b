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

/* Makes a folder whose parent exists. Succeeds if it is there already. */
bool folder_create(const char *path);

/* -1 where what is written cannot be gone back to: a pipe, or a file opened for appending. */
int64_t file_position(FILE *file);

/* A new file that will take another's place. A pipe, a device or an open descriptor such as
 * /dev/stdout is written directly. */
typedef struct Replacement {
  FILE *file;
  bool expendable; /* a cache, which is not worth waiting for the disk */
  char target[PATH_CAPACITY];
  char temporary[PATH_CAPACITY + 64]; /* empty when there is none */
} Replacement;

bool replacement_begin(Replacement *replacement, const char *path);
bool replacement_commit(Replacement *replacement);

/* Removes whatever was not committed. */
void replacement_end(Replacement *replacement);

#endif
