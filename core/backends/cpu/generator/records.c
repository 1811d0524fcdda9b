/* Finds which accesses are fields of the same records. */
#include "backends/cpu/generator/accesses.h"

enum { NO_POINT = INT32_MAX };

Record record_around(const Lowering *lowering, Access access, const Access *others, int count) {
  const int64_t stride = stride_of(lowering, access);
  int64_t lowest = access.displacement;
  for (int i = 0; i < count; i++)
    if (others[i].stream == access.stream && others[i].displacement < lowest)
      lowest = others[i].displacement;
  const int64_t start = lowest + (access.displacement - lowest) / stride * stride;
  Record record = {access, field_count(lowering, access), 0};
  for (int i = 0; i < count; i++) {
    const int64_t bytes = others[i].displacement - start;
    if (others[i].stream == access.stream && bytes >= 0 && bytes < stride)
      record.fields |= 1U << bytes / size_of(access);
  }
  const int unused = __builtin_ctz(record.fields);
  record.first.displacement = start + unused * size_of(access);
  record.fields >>= unused;
  return record;
}

int field_in(Record record, Access access) {
  return (int)((access.displacement - record.first.displacement) / size_of(access));
}

bool is_full(Record record) { return record.fields + 1 == 1U << record.count; }

/* The words of one vector of records that are in a used field of a point that exists. */
Vector mask_of_records(Lowering *lowering, Record record, int vector) {
  const int words = lowering->graph->words, unit = is_wide(record.first.dtype) ? 2 : 1;
  uint32_t points[MAX_WORDS], used[MAX_WORDS];
  for (int i = 0; i < words; i++) {
    const int item = (vector * words + i) / unit;
    used[i] = record.fields >> item % record.count & 1 ? UINT32_MAX : 0;
    points[i] = used[i] ? item / record.count : NO_POINT;
  }
  return lowering->fill == FILL_WHOLE ? constant_words(lowering->graph, used)
                                      : live_points(lowering, points);
}

/* Records of one word, such as pixels, need only shifts. */
bool is_one_word(const Lowering *lowering, Record record) {
  return stride_of(lowering, record.first) == 4 && record.count > 1;
}

Access as_words(Access access) {
  access.dtype = TNP_UINT32;
  return access;
}
