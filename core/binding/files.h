/* Files of arrays, and tables of text. No message here names the file: Lua adds that. */
#ifndef TNP_BINDING_FILES_H
#define TNP_BINDING_FILES_H

#include "binding/array.h"

/* An output file. It is written to a temporary file beside `path`, and committing it replaces
 * `path` atomically. */
typedef struct tnp_output tnp_output;

TNP_API tnp_status tnp_output_open(const char *path, int gzip, tnp_output **output);
TNP_API tnp_status tnp_output_write(tnp_output *output, const void *bytes, size_t count);
TNP_API tnp_status tnp_output_commit(tnp_output *output);

/* Frees the output, and removes what was written unless it was committed. */
TNP_API void tnp_output_close(tnp_output *output);

typedef struct tnp_named_string {
  const char *name;
  const char *text;
  size_t length;
} tnp_named_string;

/* The arrays may have any layout and be on any device. */
TNP_API tnp_status tnp_write_npy(tnp_output *output, const tnp_array *array);
TNP_API tnp_status tnp_write_npz(tnp_output *output, const char *const *names,
                                 const tnp_array *const *arrays, int count, int compress);
TNP_API tnp_status tnp_write_safetensors(tnp_output *output, const char *const *names,
                                         const tnp_array *const *arrays, int count,
                                         const tnp_named_string *metadata, int metadata_count);

/* An open .npy, .npz or safetensors file, or the index of a model's safetensors shards. */
typedef struct tnp_archive tnp_archive;

typedef enum tnp_format { TNP_NPY, TNP_NPZ, TNP_SAFETENSORS, TNP_SHARD_INDEX } tnp_format;

typedef struct tnp_stored_array {
  int32_t dtype;
  int32_t ndim;
  int32_t transposed; /* the file is in Fortran order, and this describes the transpose */
  int64_t shape[TNP_MAX_DIMS];
  size_t bytes;
} tnp_stored_array;

TNP_API tnp_status tnp_archive_open(const char *path, tnp_archive **archive);

/* The bytes must outlive the archive. */
TNP_API tnp_status tnp_archive_open_bytes(const void *bytes, size_t count, tnp_archive **archive);
TNP_API void tnp_archive_close(tnp_archive *archive);
TNP_API int tnp_archive_format(const tnp_archive *archive);

/* Iterates over a file's metadata, or over a shard index's (array name, shard) pairs. Start with a
 * zeroed `entry`. Returns 0 after the last. `text` is NULL for a value that is not a string. */
TNP_API int tnp_archive_next_string(const tnp_archive *archive, tnp_named_string *entry);

/* The named arrays. An .npy file has none, and its one array is selected as index 0. */
TNP_API int tnp_archive_count(const tnp_archive *archive);
TNP_API const char *tnp_archive_name(const tnp_archive *archive, int index);

/* Selects an array and describes it. Fails if the file is too small to hold it. */
TNP_API tnp_status tnp_archive_select(tnp_archive *archive, int index, tnp_stored_array *array);

/* Reads the selected array. `destination` must have room for its `bytes`. */
TNP_API tnp_status tnp_archive_read(tnp_archive *archive, void *destination);

/* How many bytes at the start of a text are valid UTF-8. */
TNP_API size_t tnp_utf8_prefix(const char *text, size_t size);

/* Writes a text in Unicode's form NFC into `room`, and returns its length in bytes. Returns -1 if
 * the text is not UTF-8 or the room is too small; four entries a byte are always enough. */
TNP_API int64_t tnp_utf8_compose(const char *text, size_t size, int32_t *room, int64_t capacity);

/* A whole text file as UTF-8, unpacked if it was gzipped. */
typedef struct tnp_text tnp_text;

/* `encoding` is one of iconv's names, or NULL for UTF-8. */
TNP_API tnp_status tnp_text_open(const char *path, const char *encoding, tnp_text **text);
TNP_API tnp_status tnp_text_open_bytes(const void *bytes, size_t count, const char *encoding,
                                       tnp_text **text);
TNP_API void tnp_text_close(tnp_text *text);

typedef struct tnp_dialect {
  char delimiter;  /* a space stands for any run of spaces and tabs */
  char quote;      /* or 0 */
  char decimal;    /* '.', ',', or 0 to infer it from the data */
  char comment[9]; /* may be empty */
  /* Set if the user chose the comment marker: it then starts a comment even where it could be the
   * start of a cell. */
  uint8_t trusts_marker;
  /* The table's columns, used to tell comments from cells. `width` is 0 until they are known. */
  int64_t width;
  int64_t filled_width;   /* without blank columns at the end */
  const uint8_t *numeric; /* a flag for each column */
} tnp_dialect;

/* The start of a line, and how many lines come before it. */
typedef struct tnp_cursor {
  int64_t offset;
  int64_t line;
} tnp_cursor;

typedef enum tnp_cell_kind {
  TNP_CELL_BLANK,
  TNP_CELL_MISSING, /* a marker of a missing value, such as NA */
  TNP_CELL_NUMBER,
  TNP_CELL_TEXT
} tnp_cell_kind;

/* Without the spaces and quotes around it. Quotes inside it are still doubled. */
typedef struct tnp_cell {
  const char *text;
  size_t length;
  int32_t kind;
  uint8_t quoted;
  uint8_t is_ascii; /* set only by tnp_table_cells */
} tnp_cell;

TNP_API int tnp_cell_kind_of(const char *text, size_t length, const tnp_dialect *dialect);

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

enum {
  TNP_HAS_TEXT = 1,
  TNP_HAS_NON_INTEGER = 2,
  TNP_HAS_LONG_INTEGER = 4, /* one that a double may not hold */
  TNP_HAS_NON_INT64 = 8     /* a missing value, or an integer beyond int64 */
};

/* Adds those flags to each column's entry in `contents`. The table need not be measured yet. */
TNP_API void tnp_table_classify(const tnp_text *text, const tnp_table *table, uint8_t *contents);

/* Moves past `rows` rows of a measured table, storing all their cells but not the cells' kinds. */
TNP_API void tnp_table_cells(const tnp_text *text, const tnp_table *table, tnp_cursor *cursor,
                             int64_t rows, tnp_cell *cells);

/* A PNG or JPEG file whose structure has been checked, so that its declared size can be trusted. */
typedef struct tnp_image tnp_image;

TNP_API tnp_status tnp_image_open(const char *path, tnp_image **image);
TNP_API tnp_status tnp_image_open_bytes(const void *bytes, size_t count, tnp_image **image);
TNP_API void tnp_image_close(tnp_image *image);

/* Decodes the image with this many channels, or with the file's own number if `channels` is 0. Sets
 * `shape` to (height, width, channels). The pixels are valid until the image is closed. */
TNP_API tnp_status tnp_image_decode(tnp_image *image, int channels, int64_t *shape,
                                    const uint8_t **pixels);

/* `pixels` is a contiguous CPU array of uint8: (height, width, 1 to 4 channels). */
TNP_API tnp_status tnp_write_png(tnp_output *output, const tnp_array *pixels);
TNP_API tnp_status tnp_write_jpeg(tnp_output *output, const tnp_array *pixels, int quality);

#endif
