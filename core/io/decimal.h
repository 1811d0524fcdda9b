/* fast_float, for C. */
#ifndef TNP_IO_DECIMAL_H
#define TNP_IO_DECIMAL_H

#ifdef __cplusplus
extern "C" {
#endif

/* Reads the nearest double from the start of a text, under any C locale. Returns where the number
 * ends, or NULL if there is none. */
const char *decimal_parse(const char *start, const char *end, char decimal_mark, double *value);

#ifdef __cplusplus
}
#endif

#endif
