/* Checks that each scan of a JPEG holds the data for exactly its blocks. JPEG has no checksum, and
 * stb makes up pixels where data is missing, so this is the only sign of a lost or overwritten
 * stretch. It follows the Huffman codes (ITU-T T.81, annexes F and G) and computes no pixels. */
#include <stdbool.h>

#include "base/error.h"
#include "base/memory.h"
#include "io/image_checks.h"

enum { MAX_COMPONENTS = 4, MAX_CODE_BITS = 16, COEFFICIENTS = 64 };

typedef struct HuffmanTable {
  const uint8_t *counts; /* of the codes of each length, followed by the symbols; NULL if absent */
  struct {
    uint8_t length, symbol;
  } by_first_byte[256]; /* caches the codes of up to 8 bits; the length is 0 until one is met */
} HuffmanTable;

typedef struct Component {
  int id, across, down; /* `across` and `down` are its sampling factors */
  HuffmanTable *dc_table, *ac_table;
  uint64_t *nonzero; /* if progressive: for each block, a bit for each coefficient set so far */
} Component;

typedef struct Jpeg {
  ImageSize size;
  bool is_progressive;
  Component components[MAX_COMPONENTS];
  int component_count, most_across, most_down;
  HuffmanTable dc_tables[4], ac_tables[4];
  int restart_interval;
} Jpeg;

typedef struct Scan {
  const uint8_t *at;
  uint64_t bits;    /* the next ones are at the top */
  int bit_count;    /* negative once the data has run out or proved invalid */
  int first, last;  /* the coefficients that it covers */
  bool refines;     /* whether it adds a bit to coefficients from an earlier scan */
  int ended_blocks; /* how many blocks, from this one on, have no more codes */
} Scan;

static bool is_marker(const uint8_t *at) { return at[0] == 0xFF && at[1] != 0; }

static inline int take_bits(Scan *scan, int count) {
  int value = (int)(scan->bits >> 1 >> (63 - count));
  scan->bits <<= count;
  scan->bit_count -= count;
  if (scan->bit_count < 0 || scan->bit_count >= MAX_CODE_BITS)
    return value;
  for (; scan->bit_count <= 56 && !is_marker(scan->at); scan->bit_count += 8) {
    scan->bits |= (uint64_t)*scan->at << (56 - scan->bit_count);
    scan->at += *scan->at == 0xFF ? 2 : 1;
  }
  return value;
}

static inline int take_symbol(Scan *scan, HuffmanTable *table) {
  int byte = scan->bits >> 56;
  if (table->by_first_byte[byte].length) {
    take_bits(scan, table->by_first_byte[byte].length);
    return table->by_first_byte[byte].symbol;
  }
  uint64_t first_code = 0, index = MAX_CODE_BITS;
  for (int length = 1; table->counts && length <= MAX_CODE_BITS; length++) {
    uint64_t offset = (scan->bits >> (64 - length)) - first_code, count = table->counts[length - 1];
    if (offset < count) {
      take_bits(scan, length);
      table->by_first_byte[byte].length = length <= 8 ? length : 0;
      return table->by_first_byte[byte].symbol = table->counts[index + offset];
    }
    index += count;
    first_code = 2 * (first_code + count);
  }
  scan->bit_count = -1;
  return 0;
}

/* An AC symbol holds a count of zeros to pass over, and the size in bits of the next value. */
static void skip_block(Scan *scan, const Component *component, uint64_t *nonzero) {
  if (scan->first == 0)
    take_bits(scan, scan->refines ? 1 : take_symbol(scan, component->dc_table) & 15);
  for (int k = scan->first ? scan->first : 1; k <= scan->last; k++) {
    int symbol = scan->ended_blocks ? 0 : take_symbol(scan, component->ac_table);
    int zeros = symbol >> 4, size = symbol & 15;
    if (size == 0 && zeros < 15) {
      if (!scan->ended_blocks)
        scan->ended_blocks = (1 << zeros) + take_bits(scan, zeros);
      zeros = COEFFICIENTS;
    }
    take_bits(scan, size);
    if (!scan->refines)
      k += zeros;
    for (; scan->refines && k <= scan->last && (*nonzero >> k & 1 || zeros-- > 0); k++)
      take_bits(scan, *nonzero >> k & 1);
    if (size > 0 && k > scan->last)
      scan->bit_count = -1;
    else if (size > 0)
      *nonzero |= (uint64_t)1 << k;
  }
  scan->ended_blocks -= scan->ended_blocks > 0;
}

/* Moves to the next marker, and returns whether the data fitted its blocks. Some cameras leave a
 * few spare bytes, or pad with zeros. */
static bool finish_data(Scan *scan) {
  enum { MAX_SPARE_BYTES = 32 };
  size_t spare = 0;
  for (; !is_marker(scan->at) || scan->at[1] == 0xFF; scan->at++)
    spare += *scan->at != 0 && *scan->at != 0xFF;
  return scan->bit_count >= 0 && spare <= MAX_SPARE_BYTES;
}

static tnp_status fail_scan(void) {
  return FAIL(TNP_INVALID, "it is damaged: part of its compressed data is missing or corrupt");
}

static int64_t count_tiles(int64_t pixels, int factor, int greatest_factor) {
  return (pixels * factor + 8 * greatest_factor - 1) / (8 * greatest_factor);
}

/* A scan is a sequence of units: each is one block of a lone component, or else a tile of the
 * image with its blocks of every component. */
static tnp_status skip_units(const Jpeg *jpeg, Scan *scan, Component **parts, int count) {
  Component *lone = count == 1 ? parts[0] : NULL;
  int64_t units = count_tiles(jpeg->size.width, lone ? lone->across : 1, jpeg->most_across) *
                  count_tiles(jpeg->size.height, lone ? lone->down : 1, jpeg->most_down);
  bool remembers = lone && scan->first > 0;
  if (remembers && !lone->nonzero && !(lone->nonzero = heap_allocate(units, sizeof(uint64_t))))
    return TNP_OUT_OF_MEMORY;
  int interval = jpeg->restart_interval;
  uint64_t unused = 0;
  for (int64_t unit = 0; unit < units && scan->bit_count >= 0; unit++) {
    if (interval && unit > 0 && unit % interval == 0) {
      if (!finish_data(scan) || scan->at[1] != FIRST_RESTART + (unit / interval - 1) % 8)
        return fail_scan();
      scan->at += 2;
      scan->bits = scan->bit_count = scan->ended_blocks = 0;
    }
    take_bits(scan, 0); /* loads the first bits */
    for (int i = 0; i < count; i++) {
      for (int blocks = lone ? 1 : parts[i]->across * parts[i]->down; blocks > 0; blocks--)
        skip_block(scan, parts[i], remembers ? &lone->nonzero[unit] : &unused);
    }
  }
  return finish_data(scan) ? TNP_OK : fail_scan();
}

static tnp_status check_scan(Jpeg *jpeg, const uint8_t *header, const uint8_t *end) {
  Component *parts[MAX_COMPONENTS] = {0};
  int count = header[0];
  if (count < 1 || count > jpeg->component_count || end - header != 4 + 2 * count)
    return fail_scan();
  for (int i = 0; i < count; i++) {
    const uint8_t *entry = header + 1 + 2 * i;
    for (int j = jpeg->component_count - 1; j >= 0; j--)
      parts[i] = jpeg->components[j].id == entry[0] ? &jpeg->components[j] : parts[i];
    if (!parts[i])
      return fail_scan();
    parts[i]->dc_table = &jpeg->dc_tables[entry[1] >> 4 & 3];
    parts[i]->ac_table = &jpeg->ac_tables[entry[1] & 3];
  }
  Scan scan = {.at = end, .last = COEFFICIENTS - 1};
  if (jpeg->is_progressive)
    scan = (Scan){.at = end, .first = end[-3], .last = end[-2], .refines = end[-1] >> 4};
  return scan.last < COEFFICIENTS ? skip_units(jpeg, &scan, parts, count) : fail_scan();
}

static void read_frame(Jpeg *jpeg, const uint8_t *header, const uint8_t *end) {
  for (const uint8_t *at = header + 6; end - at >= 3 && jpeg->component_count < MAX_COMPONENTS;
       at += 3) {
    Component component = {.id = at[0], .across = at[1] >> 4, .down = at[1] & 15};
    jpeg->components[jpeg->component_count++] = component;
    jpeg->most_across = component.across > jpeg->most_across ? component.across : jpeg->most_across;
    jpeg->most_down = component.down > jpeg->most_down ? component.down : jpeg->most_down;
  }
}

static void read_tables(Jpeg *jpeg, const uint8_t *at, const uint8_t *end) {
  while (at < end) {
    const uint8_t *counts = at + 1;
    (at[0] >> 4 ? jpeg->ac_tables : jpeg->dc_tables)[at[0] & 3] = (HuffmanTable){.counts = counts};
    at = counts + MAX_CODE_BITS;
    for (int i = 0; i < MAX_CODE_BITS; i++)
      at += counts[i];
  }
}

tnp_status jpeg_check_scans(const uint8_t *bytes, size_t count, ImageSize size) {
  Jpeg jpeg = {.size = size, .most_across = 1, .most_down = 1};
  tnp_status status = TNP_OK;
  for (const uint8_t *end = bytes + 2; status == TNP_OK;) {
    const uint8_t *marker = jpeg_find_marker(end, bytes + count);
    if (marker[1] == END_OF_IMAGE)
      break;
    const uint8_t *data = marker + 4;
    end = marker + 2 + (marker[2] << 8 | marker[3]);
    if (marker[1] >= BASELINE_FRAME && marker[1] <= PROGRESSIVE_FRAME && end - data > 6 &&
        !jpeg.component_count) {
      jpeg.is_progressive = marker[1] == PROGRESSIVE_FRAME;
      read_frame(&jpeg, data, end);
    } else if (marker[1] == HUFFMAN_TABLES) {
      read_tables(&jpeg, data, end);
    } else if (marker[1] == RESTART_INTERVAL && end - data == 2) {
      jpeg.restart_interval = data[0] << 8 | data[1];
    } else if (marker[1] == START_OF_SCAN && jpeg.component_count) {
      status = check_scan(&jpeg, data, end);
    }
  }
  for (int i = 0; i < MAX_COMPONENTS; i++)
    heap_free(jpeg.components[i].nonzero);
  return status;
}
