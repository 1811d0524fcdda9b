/* The public C API of tnp, for a host that reads the arrays its Lua scripts make.
 *
 * A tnp array in Lua is an FFI struct: lua_topointer() on it gives a `const tnp_array *`, valid
 * while Lua holds the array. No function here exits, aborts or prints. */
#ifndef TNP_H
#define TNP_H

#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(TNP_BUILDING)
#define TNP_API __declspec(dllexport)
#elif defined(_WIN32)
#define TNP_API __declspec(dllimport)
#else
#define TNP_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum tnp_status { TNP_OK, TNP_INVALID, TNP_OUT_OF_MEMORY, TNP_DEVICE_FAILED } tnp_status;

typedef enum tnp_dtype {
  TNP_BOOL,
  TNP_INT8,
  TNP_INT16,
  TNP_INT32,
  TNP_INT64,
  TNP_UINT8,
  TNP_UINT16,
  TNP_UINT32,
  TNP_UINT64,
  TNP_FLOAT16,
  TNP_FLOAT32,
  TNP_FLOAT64,
  TNP_COMPLEX64,
  TNP_COMPLEX128,
  TNP_BFLOAT16
} tnp_dtype;

typedef struct tnp_array tnp_array;

/* The library's version, as "major.minor.patch". */
TNP_API const char *tnp_version(void);

/* Why the last call on this thread returned something other than TNP_OK. */
TNP_API const char *tnp_last_error(void);

TNP_API tnp_dtype tnp_array_dtype(const tnp_array *array);
TNP_API int tnp_array_ndim(const tnp_array *array);
TNP_API const int64_t *tnp_array_shape(const tnp_array *array);

/* The distance between neighbours along each axis, in elements. May be zero or negative. */
TNP_API const int64_t *tnp_array_strides(const tnp_array *array);

/* The first element of a CPU array, without a copy. Fails for a freed, traced or GPU array. */
TNP_API tnp_status tnp_array_data(const tnp_array *array, void **data);

/* Copies the elements out in C order, from any device. Fails if they need over `capacity` bytes. */
TNP_API tnp_status tnp_array_read(const tnp_array *array, void *destination, size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
