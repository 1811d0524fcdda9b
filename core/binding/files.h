/* Files of arrays, and tables of text. No message here names the file: Lua adds that. */
#ifndef TNP_BINDING_FILES_H
#define TNP_BINDING_FILES_H

#include "binding/array.h"

/* A file being written beside `path`, which it replaces in one step when committed. */
typedef struct tnp_output tnp_output;

TNP_API tnp_status tnp_output_open(const char *path, int gzip, tnp_output **output);
TNP_API tnp_status tnp_output_write(tnp_output *output, const void *bytes, size_t count);
TNP_API tnp_status tnp_output_commit(tnp_output *output);

/* Frees the output, and removes what was written unless it was committed. */
TNP_API void tnp_output_close(tnp_output *output);

/* The arrays may have any layout and be on any device. */
TNP_API tnp_status tnp_write_npy(tnp_output *output, const tnp_array *array);
TNP_API tnp_status tnp_write_npz(tnp_output *output, const char *const *names,
                                 const tnp_array *const *arrays, int count, int compress);
TNP_API tnp_status tnp_write_safetensors(tnp_output *output, const char *const *names,
                                         const tnp_array *const *arrays, int count);

/* An open .npy, .npz or safetensors file. */
typedef struct tnp_archive tnp_archive;

typedef struct tnp_stored_array {
  int32_t dtype;
  int32_t ndim;
  int32_t transposed; /* the file is in Fortran order, and this describes the transpose */
  int64_t shape[TNP_MAX_DIMS];
  size_t bytes; /* once loaded */
} tnp_stored_array;

TNP_API tnp_status tnp_archive_open(const char *path, tnp_archive **archive);

/* The bytes must outlive the archive. */
TNP_API tnp_status tnp_archive_open_bytes(const void *bytes, size_t count, tnp_archive **archive);
TNP_API void tnp_archive_close(tnp_archive *archive);
TNP_API int tnp_archive_count(const tnp_archive *archive);

/* NULL for the one array of an .npy file. */
TNP_API const char *tnp_archive_name(const tnp_archive *archive, int index);

/* Moves to an array and describes it, having checked that the file can hold so much. */
TNP_API tnp_status tnp_archive_select(tnp_archive *archive, int index, tnp_stored_array *array);

/* Reads the array just selected into room for its `bytes`. */
TNP_API tnp_status tnp_archive_read(tnp_archive *archive, void *destination);

/* A whole text file as UTF-8, whatever its encoding, and unpacked if it was gzipped. */
typedef struct tnp_text tnp_text;

TNP_API tnp_status tnp_text_open(const char *path, tnp_text **text);
TNP_API tnp_status tnp_text_open_bytes(const void *bytes, size_t count, tnp_text **text);
TNP_API void tnp_text_close(tnp_text *text);

typedef struct tnp_dialect {
  char delimiter;  /* a space stands for any run of spaces and tabs */
  char quote;      /* or 0 */
  char decimal;    /* '.', ',', or 0 to go by the numbers */
  char comment[9]; /* may be empty */
} tnp_dialect;

/* The start of a line, and how many lines come before it. */
typedef struct tnp_cursor {
  int64_t offset;
  int64_t line;
} tnp_cursor;

typedef enum tnp_cell_kind {
  TNP_CELL_BLANK,
  TNP_CELL_MISSING, /* NA and its kin */
  TNP_CELL_NUMBER,
  TNP_CELL_TEXT
} tnp_cell_kind;

/* Without the spaces and quotes around it. Quotes inside it are still doubled. */
typedef struct tnp_cell {
  const char *text;
  size_t length;
  int32_t kind;
} tnp_cell;

/* Moves past one row, storing up to `capacity` of its cells. Returns how many it has, or -1 at the
 * end of the text. */
TNP_API int64_t tnp_text_row(const tnp_text *text, const tnp_dialect *dialect, tnp_cursor *cursor,
                             tnp_cell *cells, int64_t capacity);

typedef struct tnp_table {
  tnp_dialect dialect;
  tnp_cursor start;
  int64_t width;    /* cells in a row */
  int64_t max_rows; /* rows that are not blank */
  /* Found by tnp_table_measure. The filled columns are [first_filled, end_filled). */
  int64_t rows;
  tnp_cursor last_row;
  int64_t first_filled;
  int64_t end_filled;
  int64_t decimal_line; /* the line that settled the decimal mark, or 0 */
} tnp_table;

/* Counts the rows, checks their widths, and settles the decimal mark from the columns whose flag in
 * `used` is set. */
TNP_API tnp_status tnp_table_measure(const tnp_text *text, tnp_table *table, const uint8_t *used);

/* Reads these columns of a measured table, counted from 0, row by row. Floats are stored as
 * doubles. Integers are stored in 64 bits, and must fit `dtype`. */
TNP_API tnp_status tnp_table_read(const tnp_text *text, const tnp_table *table,
                                  const int64_t *columns, int64_t count, int dtype,
                                  void *destination);

#endif
