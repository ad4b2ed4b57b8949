/* The Ingot compiler: turns a model into a module that the runtime loads. C99.
 *
 * Errors. A function that can fail returns an ingot_compiler_error_t *: NULL for success, else an
 * error that the caller frees. After a failure, handles that the call would have returned are NULL,
 * and the session is as it was. No function exits, aborts, prints or throws, except that LLVM
 * aborts if its own allocator finds no memory.
 *
 * Ownership. A handle that comes back through an `out` parameter is the caller's to release, in any
 * order. Releasing NULL does nothing. Handles that are passed in are only borrowed. Strings are
 * UTF-8, and those passed in are copied. No pointer may be NULL unless that is stated.
 *
 * Threads. Sessions share nothing, so any number may compile at once. A session may also run
 * several compiles at once, provided that nothing is being set on it. Sources and outputs never
 * change.
 *
 * Compatibility. Within a major version, functions, options and enumerators are only added, and the
 * structures, which only the library allocates, only grow at the end.
 */
#ifndef INGOT_COMPILER_H
#define INGOT_COMPILER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define INGOT_COMPILER_API __attribute__((visibility("default")))
#else
#define INGOT_COMPILER_API
#endif

/* NOLINTBEGIN(modernize-*,performance-enum-size,readability-identifier-naming): this is C. */

typedef struct ingot_compiler_error_t ingot_compiler_error_t;
typedef struct ingot_compiler_session_t ingot_compiler_session_t;
typedef struct ingot_compiler_source_t ingot_compiler_source_t;
typedef struct ingot_compiler_output_t ingot_compiler_output_t;

/* Versions */

/* The major version is in the high 16 bits, and the minor in the low. */
#define INGOT_COMPILER_API_VERSION 0x00010000u

/* The library's INGOT_COMPILER_API_VERSION. It suits a program built against a header of the same
 * major version and no higher a minor one. */
INGOT_COMPILER_API uint32_t ingot_compiler_api_version(void);
/* The release, such as "0.1.0". */
INGOT_COMPILER_API const char *ingot_compiler_version(void);

/* Errors */

typedef enum ingot_compiler_code_t {
  INGOT_COMPILER_OK = 0,
  INGOT_COMPILER_INVALID_ARGUMENT = 1, /* A wrong option, or a NULL pointer. */
  INGOT_COMPILER_FAILED = 2,           /* The model was not compiled, or a file not written. */
  INGOT_COMPILER_CANCELLED = 3,
  INGOT_COMPILER_OUT_OF_MEMORY = 4,
  INGOT_COMPILER_INTERNAL = 5,
  INGOT_COMPILER_CODE_MAX_ENUM = 0x7fffffff /* Not a code: fixes the size of the enumeration. */
} ingot_compiler_code_t;

/* These three accept NULL. The message is the `text` of each error of the call and of its notes,
 * one to a line. */
INGOT_COMPILER_API ingot_compiler_code_t
ingot_compiler_error_code(const ingot_compiler_error_t *error);
INGOT_COMPILER_API const char *ingot_compiler_error_message(const ingot_compiler_error_t *error);
INGOT_COMPILER_API void ingot_compiler_error_free(ingot_compiler_error_t *error);

/* Targets and options. The descriptions last as long as the library is loaded. */

typedef struct ingot_compiler_target_info_t {
  const char *name;        /* What --target takes. */
  const char *family;      /* Its back end, such as "llvmcpu". */
  const char *description; /* Its limits, for a person to read. */
} ingot_compiler_target_info_t;

typedef struct ingot_compiler_option_info_t {
  const char *name;  /* Such as "--target". */
  const char *value; /* The form of its value, or "" if it takes none. */
  const char *help;
} ingot_compiler_option_info_t;

/* Both give NULL past the end. */
INGOT_COMPILER_API const ingot_compiler_target_info_t *ingot_compiler_target_get(size_t index);
INGOT_COMPILER_API const ingot_compiler_option_info_t *ingot_compiler_option_get(size_t index);

/* Sessions. A session holds options and callbacks, and keeps nothing from one compile to the next.
 */

INGOT_COMPILER_API ingot_compiler_error_t *
ingot_compiler_session_create(ingot_compiler_session_t **out_session);
INGOT_COMPILER_API void ingot_compiler_session_release(ingot_compiler_session_t *session);

/* Checks and sets one option, spelled as for ingot-compile: "--target=x86-64-v3", or
 * "--compile-to=flow" to stop at a phase and get MLIR text in place of a module. Options may
 * come in any order, so what only several can show, such as a --target-option for a device that
 * none declares, is refused by each compile, as an invalid argument, before it reads the source. */
INGOT_COMPILER_API ingot_compiler_error_t *
ingot_compiler_session_set_option(ingot_compiler_session_t *session, const char *option);

typedef enum ingot_compiler_severity_t {
  INGOT_COMPILER_SEVERITY_ERROR = 0,
  INGOT_COMPILER_SEVERITY_WARNING = 1,
  INGOT_COMPILER_SEVERITY_REMARK = 2,
  INGOT_COMPILER_SEVERITY_NOTE = 3,             /* Adds to the diagnostic before it. */
  INGOT_COMPILER_SEVERITY_MAX_ENUM = 0x7fffffff /* Fixes the size of the enumeration. */
} ingot_compiler_severity_t;

typedef struct ingot_compiler_diagnostic_t {
  ingot_compiler_severity_t severity;
  const char *text;    /* All of the rest as ingot-compile prints it, with no final newline. */
  const char *message; /* Without the severity and the location. */
  const char *node;    /* The model's node, or "". */
  const char *file;    /* Or "". */
  uint32_t line;       /* Lines and columns count from 1; 0 is unknown. */
  uint32_t column;
} ingot_compiler_diagnostic_t;

typedef struct ingot_compiler_progress_t {
  const char *step; /* "import", the name of a phase, or "write". */
  uint32_t index;   /* From 0. */
  uint32_t count;
} ingot_compiler_progress_t;

/* The callbacks of one compile run one at a time, on any thread, and must not change or release the
 * session. What they are given lasts until they return. */
typedef void (*ingot_compiler_diagnostic_fn)(const ingot_compiler_diagnostic_t *diagnostic,
                                             void *user_data);
/* Called as each step starts. A result other than 0 cancels the compile. */
typedef int (*ingot_compiler_progress_fn)(const ingot_compiler_progress_t *progress,
                                          void *user_data);

/* Each replaces the previous callback; `callback` and `user_data` may be NULL. Diagnostics are
 * those of compiles: a refused option is reported by its error alone. */
INGOT_COMPILER_API void ingot_compiler_session_on_diagnostic(ingot_compiler_session_t *session,
                                                             ingot_compiler_diagnostic_fn callback,
                                                             void *user_data);
INGOT_COMPILER_API void ingot_compiler_session_on_progress(ingot_compiler_session_t *session,
                                                           ingot_compiler_progress_fn callback,
                                                           void *user_data);

/* Sources: ONNX, MLIR text or MLIR bytecode, told apart by content. */

/* The file is read by each compile, not here. "-" is standard input. */
INGOT_COMPILER_API ingot_compiler_error_t *
ingot_compiler_source_from_file(const char *path, ingot_compiler_source_t **out_source);
/* `data` is not copied, and must stay as it is until the source is released. Messages call it
 * `name`. An ONNX model's external data is read from `data_folder`, or refused if that is NULL. */
INGOT_COMPILER_API ingot_compiler_error_t *
ingot_compiler_source_from_memory(const void *data, size_t size, const char *name,
                                  const char *data_folder, ingot_compiler_source_t **out_source);
INGOT_COMPILER_API void ingot_compiler_source_release(ingot_compiler_source_t *source);

/* Compiling. The same source and options give the same bytes. */

/* An existing file is replaced in one step, and only on success. "-" is standard output. */
INGOT_COMPILER_API ingot_compiler_error_t *
ingot_compiler_compile_to_file(const ingot_compiler_session_t *session,
                               const ingot_compiler_source_t *source, const char *path);
INGOT_COMPILER_API ingot_compiler_error_t *
ingot_compiler_compile_to_memory(const ingot_compiler_session_t *session,
                                 const ingot_compiler_source_t *source,
                                 ingot_compiler_output_t **out_output);

/* The bytes belong to the output. They are aligned to 64, as a module's constants are. */
INGOT_COMPILER_API const void *ingot_compiler_output_data(const ingot_compiler_output_t *output);
INGOT_COMPILER_API size_t ingot_compiler_output_size(const ingot_compiler_output_t *output);
INGOT_COMPILER_API void ingot_compiler_output_release(ingot_compiler_output_t *output);

/* NOLINTEND(modernize-*,performance-enum-size,readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
