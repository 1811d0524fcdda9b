#define _FILE_OFFSET_BITS 64
#include "base/filesystem.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/platform.h"

static size_t folder_length(const char *path) {
  const char *last = strrchr(path, '/');
#ifdef _WIN32
  const char *backslash = strrchr(last ? last : path, '\\');
  last = backslash ? backslash : last;
#endif
  return last ? (size_t)(last + 1 - path) : 0;
}

static bool fail_with(int error) {
  errno = error;
  return false;
}

#ifdef _WIN32
#include <direct.h>
#include <io.h>
#include <windows.h>

typedef struct WidePath {
  wchar_t text[PATH_CAPACITY + 64];
} WidePath;

static WidePath widen(const char *path) {
  WidePath wide;
  if (!MultiByteToWideChar(CP_UTF8, 0, path, -1, wide.text, sizeof wide.text / sizeof(wchar_t)))
    wide.text[0] = 0;
  return wide;
}

/* Windows would say only that permission is denied. */
static bool check_not_folder(const char *path) {
  DWORD attributes = GetFileAttributesW(widen(path).text);
  return attributes == INVALID_FILE_ATTRIBUTES || !(attributes & FILE_ATTRIBUTE_DIRECTORY) ||
         fail_with(EISDIR);
}

FILE *file_open_to_read(const char *path) {
  return check_not_folder(path) ? _wfopen(widen(path).text, L"rbN") : NULL;
}

int64_t file_size(FILE *file) {
  struct _stat64 status;
  return _fstat64(_fileno(file), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

bool file_seek(FILE *file, uint64_t offset) { return !_fseeki64(file, (int64_t)offset, SEEK_SET); }

bool folder_create(const char *path) { return _wmkdir(widen(path).text) == 0 || errno == EEXIST; }

int64_t file_position(FILE *file) { return _ftelli64(file); }

static bool inspect_target(Replacement *replacement) {
  return check_not_folder(replacement->target) &&
         (_waccess(widen(replacement->target).text, 2) == 0 || errno == ENOENT);
}

static FILE *create_temporary(const Replacement *replacement) {
  int flags = _O_WRONLY | _O_CREAT | _O_EXCL | _O_BINARY | _O_NOINHERIT;
  int descriptor = _wopen(widen(replacement->temporary).text, flags, _S_IREAD | _S_IWRITE);
  return descriptor < 0 ? NULL : _fdopen(descriptor, "wb");
}

static bool flush_to_disk(FILE *file) { return _commit(_fileno(file)) == 0; }

static bool move_into_place(const Replacement *replacement) {
  return MoveFileExW(widen(replacement->temporary).text, widen(replacement->target).text,
                     MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) ||
         fail_with(EACCES);
}

static void remove_file(const char *path) { _wremove(widen(path).text); }

#else
#include <unistd.h>

FILE *file_open_to_read(const char *path) { return fopen(path, "rbe"); }

int64_t file_size(FILE *file) {
  struct stat status;
  return fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

bool file_seek(FILE *file, uint64_t offset) { return !fseeko(file, (off_t)offset, SEEK_SET); }

bool folder_create(const char *path) { return mkdir(path, S_IRWXU) == 0 || errno == EEXIST; }

int64_t file_position(FILE *file) {
  return fcntl(fileno(file), F_GETFL) & O_APPEND ? -1 : ftello(file);
}

/* N for a path such as /dev/fd/N, which is where /dev/stdout leads, and otherwise -1. */
static int descriptor_named(const char *path) {
  char folder[PATH_CAPACITY + 1], *end;
  size_t length = folder_length(path);
  long number = strtol(path + length, &end, 10);
  if (*end || end == path + length)
    return -1;
  snprintf(folder, sizeof folder, "%.*s.", (int)length, path);
  struct stat own, descriptors;
  bool is_among_descriptors = stat(folder, &own) == 0 && stat("/dev/fd", &descriptors) == 0 &&
                              own.st_dev == descriptors.st_dev && own.st_ino == descriptors.st_ino;
  return is_among_descriptors ? (int)number : -1;
}

/* Writes where the descriptor would, and after whatever the program has printed so far. */
static FILE *open_descriptor(int descriptor) {
  fflush(stdout);
  int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  FILE *file = copy < 0 ? NULL : fdopen(copy, "wb");
  if (copy >= 0 && !file)
    close(copy);
  return file;
}

/* Replacing a link would cut it, so replace the file that it leads to, which need not exist. */
static bool follow_links(char *path) {
  enum { MAX_LINKS = 40 };
  char link[PATH_CAPACITY];
  for (int count = 0; count < MAX_LINKS; count++) {
    if (descriptor_named(path) >= 0)
      return true;
    ssize_t length = readlink(path, link, sizeof link);
    if (length <= 0)
      return true;
    size_t kept = link[0] == '/' ? 0 : folder_length(path);
    if (kept + length >= PATH_CAPACITY)
      return fail_with(ENAMETOOLONG);
    memcpy(path + kept, link, length);
    path[kept + length] = '\0';
  }
  return fail_with(ELOOP);
}

/* Opens the target itself if it is an open descriptor, or is not a plain file. */
static bool inspect_target(Replacement *replacement) {
  if (!follow_links(replacement->target))
    return false;
  int descriptor = descriptor_named(replacement->target);
  if (descriptor >= 0)
    return (replacement->file = open_descriptor(descriptor));
  struct stat status;
  if (stat(replacement->target, &status) != 0)
    return true;
  if (!S_ISREG(status.st_mode))
    return (replacement->file = fopen(replacement->target, "wbe"));
  /* A rename would ignore the file's write protection. */
  return access(replacement->target, W_OK) == 0;
}

static FILE *create_temporary(const Replacement *replacement) {
  struct stat old;
  bool replacing = stat(replacement->target, &old) == 0;
  int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
  int descriptor = open(replacement->temporary, flags, replacing ? 0600 : 0666);
  if (descriptor < 0)
    return NULL;
  if (replacing) {
    /* Only root may give a file away, and some file systems have neither owners nor modes. */
    if (fchown(descriptor, old.st_uid, old.st_gid) != 0)
      (void)!fchown(descriptor, (uid_t)-1, old.st_gid);
    fchmod(descriptor, old.st_mode & 0777);
  }
  FILE *file = fdopen(descriptor, "wb");
  if (!file) {
    close(descriptor);
    unlink(replacement->temporary);
  }
  return file;
}

static bool flush_to_disk(FILE *file) { return fsync(fileno(file)) == 0 || errno == EINVAL; }

static bool move_into_place(const Replacement *replacement) {
  if (rename(replacement->temporary, replacement->target) != 0)
    return false;
  if (replacement->expendable)
    return true;

  /* If this fails, a power cut may bring the old file back, but whole. */
  char folder[PATH_CAPACITY + 1];
  int length = (int)folder_length(replacement->target);
  snprintf(folder, sizeof folder, "%.*s.", length, replacement->target);
  int descriptor = open(folder, O_RDONLY | O_CLOEXEC);
  if (descriptor >= 0) {
    fsync(descriptor);
    close(descriptor);
  }
  return true;
}

static void remove_file(const char *path) { unlink(path); }

#endif

bool replacement_begin(Replacement *replacement, const char *path) {
  enum { MAX_ATTEMPTS = 100 };
  static atomic_uint serial;

  size_t length = strlen(path);
  if (length >= PATH_CAPACITY)
    return fail_with(ENAMETOOLONG);
  memcpy(replacement->target, path, length + 1);
  if (!inspect_target(replacement))
    return false;

  for (int attempt = 1; !replacement->file; attempt++) {
    snprintf(replacement->temporary, sizeof replacement->temporary, "%.*s.tnp-%" PRIx64 "-%x.tmp",
             (int)folder_length(replacement->target), replacement->target,
             (uint64_t)monotonic_nanoseconds(), atomic_fetch_add(&serial, 1));
    replacement->file = create_temporary(replacement);
    if (!replacement->file && (errno != EEXIST || attempt == MAX_ATTEMPTS)) {
      replacement->temporary[0] = '\0';
      return false;
    }
  }
  return true;
}

bool replacement_commit(Replacement *replacement) {
  FILE *file = replacement->file;
  bool direct = !replacement->temporary[0];
  if (fflush(file) != 0 || !(direct || replacement->expendable || flush_to_disk(file)))
    return false;
  replacement->file = NULL;
  if (fclose(file) != 0 || !(direct || move_into_place(replacement)))
    return false;
  replacement->temporary[0] = '\0';
  return true;
}

void replacement_end(Replacement *replacement) {
  if (replacement->file)
    fclose(replacement->file);
  if (replacement->temporary[0])
    remove_file(replacement->temporary);
}
