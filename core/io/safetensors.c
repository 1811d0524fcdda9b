/* The safetensors format: the length of a JSON header in eight bytes, that header, and the values,
 * which must follow each other with no gap and no overlap. */
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "array/array.h"
#include "base/error.h"
#include "base/memory.h"
#include "io/formats.h"
#include "io/output.h"

enum { LENGTH_BYTES = 8, MAX_HEADER_BYTES = 100000000, ALIGNMENT = 8 };

#define METADATA_KEY "__metadata__"

static tnp_status check_header_length(uint64_t length) {
  if (length > MAX_HEADER_BYTES)
    return FAIL(TNP_INVALID, "its header takes %" PRIu64 " bytes, over the limit of %d", length,
                MAX_HEADER_BYTES);
  return TNP_OK;
}

/* Jansson refuses a NUL in a key, so each NUL escape becomes the symbol for one, U+2400. */
static void replace_zero_escapes(char *text) {
  for (char *at = text; (at = strchr(at, '\\')) && at[1]; at += 2) {
    if (strncmp(at, "\\u0000", 6) == 0)
      at[2] = '2', at[3] = '4';
  }
}

static tnp_status parse_json(const Source *source, uint64_t offset, uint64_t length,
                             json_t **json) {
  const size_t flags = JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL;
  TRY(check_header_length(length));
  char *text = heap_allocate(length + 1, 1);
  if (!text)
    return TNP_OUT_OF_MEMORY;
  tnp_status status = source_read(source, offset, text, length);
  json_error_t error;
  if (status == TNP_OK && !(*json = json_loadb(text, length, flags, &error)) &&
      json_error_code(&error) == json_error_null_byte_in_key) {
    replace_zero_escapes(text);
    *json = json_loadb(text, length, flags, &error);
  }
  if (status == TNP_OK && !json_is_object(*json))
    status =
        FAIL(TNP_INVALID, "its header is not valid JSON: %s", *json ? "it is a list" : error.text);
  heap_free(text);
  return status;
}

tnp_status safetensors_read_index(const Source *source, Directory *directory) {
  TRY(parse_json(source, 0, source->size, &directory->json));
  directory->strings = json_object_get(directory->json, "weight_map");
  if (!json_is_object(directory->strings))
    return FAIL(TNP_INVALID, "it is JSON, but has no weight_map as an index of shards does");
  return TNP_OK;
}

static tnp_status add_member(Directory *directory, const char *name, json_t *description,
                             uint64_t values_offset) {
  json_int_t begin, end;
  if (json_unpack(description, "{s:[II!]}", "data_offsets", &begin, &end) != 0 || begin < 0 ||
      end < begin)
    return FAIL(TNP_INVALID, "the data_offsets of \"%.80s\" are not a range of bytes", name);
  Member *member = &directory->members[directory->count++];
  member->position = values_offset + begin;
  member->size = end - begin;
  member->description = description;
  return member_set_name(member, name, strlen(name));
}

static int compare_extents(const void *first, const void *second) {
  const Member *a = first, *b = second;
  if (a->position != b->position)
    return a->position < b->position ? -1 : 1;
  return (a->size > b->size) - (a->size < b->size);
}

static tnp_status check_tiling(const Source *source, Directory *directory, uint64_t offset) {
  qsort(directory->members, directory->count, sizeof(Member), compare_extents);
  for (int i = 0; i < directory->count; i++) {
    const Member *member = &directory->members[i];
    if (member->position != offset)
      return FAIL(TNP_INVALID, "\"%.80s\" does not start where the array before it ends",
                  member->name);
    offset += member->size;
  }
  if (offset != source->size)
    return FAIL(TNP_INVALID,
                "it is %s: its header claims %" PRIu64 " bytes, and there are %" PRIu64,
                offset > source->size ? "truncated" : "too long", offset, source->size);
  return TNP_OK;
}

tnp_status safetensors_read_directory(const Source *source, Directory *directory) {
  uint64_t length;
  TRY(source_read(source, 0, &length, LENGTH_BYTES));
  if (length > source->size - LENGTH_BYTES)
    return FAIL(TNP_INVALID, "it is truncated: its header claims %" PRIu64 " bytes, of %" PRIu64,
                length, source->size);
  TRY(parse_json(source, LENGTH_BYTES, length, &directory->json));
  directory->strings = json_object_get(directory->json, METADATA_KEY);
  directory->members = heap_allocate(json_object_size(directory->json), sizeof(Member));
  if (!directory->members)
    return TNP_OUT_OF_MEMORY;
  const char *name;
  json_t *description;
  json_object_foreach(directory->json, name, description) {
    if (strcmp(name, METADATA_KEY) != 0)
      TRY(add_member(directory, name, description, LENGTH_BYTES + length));
  }
  return check_tiling(source, directory, LENGTH_BYTES + length);
}

static tnp_status find_type(const char *name, StoredLayout *layout) {
  for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
    if (stored_types[dtype].safetensors && strcmp(name, stored_types[dtype].safetensors) == 0) {
      layout->array.dtype = dtype;
      return TNP_OK;
    }
  }
  return FAIL(TNP_INVALID, "it holds values of dtype '%.20s', which tnp does not have", name);
}

tnp_status safetensors_describe(const Member *member, StoredLayout *layout) {
  const char *type = json_string_value(json_object_get(member->description, "dtype"));
  const json_t *shape = json_object_get(member->description, "shape");
  if (!type || !json_is_array(shape))
    return FAIL(TNP_INVALID, "its header lacks a dtype or a shape");
  TRY(find_type(type, layout));
  for (size_t axis = 0; axis < json_array_size(shape); axis++) {
    const json_t *length = json_array_get(shape, axis);
    if (!json_is_integer(length) || json_integer_value(length) < 0)
      return FAIL(TNP_INVALID, "its shape is not a list of lengths");
    TRY(layout_add_axis(layout, json_integer_value(length)));
  }
  return layout_measure(layout, member->size);
}

static tnp_status add_description(json_t *header, const char *name, const tnp_array *array,
                                  json_int_t *offset) {
  const StoredType *type = &stored_types[array->dtype];
  if (!type->safetensors)
    return FAIL(TNP_INVALID, "\"%.80s\" is %s, which safetensors does not have; use tnp.savez",
                name, type_info[array->dtype].name);
  if (strcmp(name, METADATA_KEY) == 0)
    return FAIL(TNP_INVALID, "safetensors reserves the name " METADATA_KEY);

  json_t *shape = json_array();
  int failed = 0;
  for (int axis = 0; axis < array->ndim; axis++)
    failed |= json_array_append_new(shape, json_integer(array->shape[axis]));
  json_int_t begin = *offset;
  *offset += (json_int_t)array_bytes(array);
  json_t *description = json_pack("{s:s, s:o, s:[II]}", "dtype", type->safetensors, "shape", shape,
                                  "data_offsets", begin, *offset);
  failed |= json_object_set_new(header, name, description);
  return failed ? FAIL(TNP_OUT_OF_MEMORY, "out of memory for the header") : TNP_OK;
}

static tnp_status write_header(tnp_output *output, const json_t *header) {
  size_t length = json_dumpb(header, NULL, 0, JSON_COMPACT);
  uint64_t padded = (length + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  TRY(check_header_length(padded));
  char *text = heap_allocate(LENGTH_BYTES + padded, 1);
  if (!text)
    return TNP_OUT_OF_MEMORY;
  memcpy(text, &padded, LENGTH_BYTES);
  memset(text + LENGTH_BYTES, ' ', padded);
  tnp_status status =
      length && json_dumpb(header, text + LENGTH_BYTES, length, JSON_COMPACT) == length
          ? tnp_output_write(output, text, LENGTH_BYTES + padded)
          : FAIL(TNP_OUT_OF_MEMORY, "out of memory for the header");
  heap_free(text);
  return status;
}

static tnp_status write_in_order(tnp_output *output, const char *const *names,
                                 const tnp_array *const *arrays, const int *order, int count,
                                 json_t *header) {
  json_int_t offset = 0;
  for (int i = 0; i < count; i++)
    TRY(add_description(header, names[order[i]], arrays[order[i]], &offset));
  TRY(write_header(output, header));
  for (int i = 0; i < count; i++)
    TRY(output_write_values(output, arrays[order[i]]));
  return TNP_OK;
}

static tnp_status add_metadata(json_t *header, const tnp_named_string *entries, int count) {
  if (count == 0)
    return TNP_OK;
  json_t *metadata = json_object();
  int failed = 0;
  for (int i = 0; i < count; i++)
    failed |= json_object_set_new(metadata, entries[i].name,
                                  json_stringn(entries[i].text, entries[i].length));
  failed |= json_object_set_new(header, METADATA_KEY, metadata);
  return failed ? FAIL(TNP_OUT_OF_MEMORY, "out of memory for the header") : TNP_OK;
}

tnp_status tnp_write_safetensors(tnp_output *output, const char *const *names,
                                 const tnp_array *const *arrays, int count,
                                 const tnp_named_string *metadata, int metadata_count) {
  int *order = heap_allocate(count, sizeof *order);
  if (!order)
    return TNP_OUT_OF_MEMORY;

  /* With the widest types first every array is aligned, for readers that map the file. */
  int placed = 0;
  for (int size = type_info[TNP_COMPLEX128].size; size > 0; size /= 2) {
    for (int i = 0; i < count; i++) {
      if (type_info[arrays[i]->dtype].size == size)
        order[placed++] = i;
    }
  }

  json_t *header = json_object();
  tnp_status status = add_metadata(header, metadata, metadata_count);
  if (status == TNP_OK)
    status = write_in_order(output, names, arrays, order, count, header);
  json_decref(header);
  heap_free(order);
  return status;
}
