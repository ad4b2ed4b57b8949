/* The Ingot runtime: loads compiled modules and calls their functions. C99.
 *
 * Errors. A function that can fail returns an ingot_status_t *: NULL for success, else an error
 * that the caller frees. After a failure, handles that the call would have returned are NULL. No
 * function exits, aborts, prints or throws.
 *
 * Ownership. A handle that comes back through an `out` parameter is the caller's to release.
 * Handles may be released in any order, even while work is in flight: objects keep alive what they
 * need. Releasing NULL does nothing. Handles that are passed in are only borrowed, and must not be
 * NULL unless that is stated. Strings and descriptions belong to the object that they came from.
 *
 * Threads. Any function may be called from any thread, on the same objects at once. The calls on
 * one context take turns; give each thread a context to run them in parallel.
 *
 * Fork. A child can use the CPU programs that it inherits, and create others. These fail there: a
 * context that another thread was calling, a wait for a fence that was pending, MPI, and all GPUs
 * if the parent had opened or listed one.
 *
 * Compatibility. Within a major version, functions and enumerators are only added, and the
 * ingot_*_info_t structures, which only the library allocates, only grow at the end.
 */
#ifndef INGOT_RUNTIME_H
#define INGOT_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define INGOT_RUNTIME_API __attribute__((visibility("default")))
#else
#define INGOT_RUNTIME_API
#endif

/* NOLINTBEGIN(modernize-*,performance-enum-size,readability-identifier-naming): this is C. */

typedef struct ingot_status_t ingot_status_t;
typedef struct ingot_device_list_t ingot_device_list_t;
typedef struct ingot_device_t ingot_device_t;
typedef struct ingot_fence_t ingot_fence_t;
typedef struct ingot_tensor_t ingot_tensor_t;
typedef struct ingot_module_t ingot_module_t;
typedef struct ingot_parameters_t ingot_parameters_t;
typedef struct ingot_program_t ingot_program_t;
typedef struct ingot_context_t ingot_context_t;
typedef struct ingot_trace_t ingot_trace_t;

/* Tells the owner of borrowed memory that the runtime is done with it. It may run on any thread,
 * and must call nothing here but the functions that release. */
typedef void (*ingot_release_fn)(void *user_data);

/* Receives `size` bytes of text, which are valid until it returns. */
typedef void (*ingot_write_fn)(void *user_data, const char *text, size_t size);

/* Timeouts are in nanoseconds. This one, like any that is negative, never expires. */
#define INGOT_NO_TIMEOUT ((int64_t)-1)

/* Versions */

/* The major version is in the high 16 bits, and the minor in the low. */
#define INGOT_RUNTIME_API_VERSION 0x00010001u

/* The library's INGOT_RUNTIME_API_VERSION. It suits a program built against a header of the same
 * major version and no higher a minor one. */
INGOT_RUNTIME_API uint32_t ingot_runtime_api_version(void);
/* The release, such as "0.1.0". */
INGOT_RUNTIME_API const char *ingot_runtime_version(void);

/* Errors */

typedef enum ingot_status_code_t {
  INGOT_STATUS_OK = 0,
  INGOT_STATUS_INVALID_ARGUMENT = 1, /* Also: the model's own check refused an input. */
  INGOT_STATUS_NOT_FOUND = 2,
  INGOT_STATUS_INVALID_MODULE = 3, /* Foreign, truncated, corrupt, or of a newer format. */
  INGOT_STATUS_UNAVAILABLE = 4,    /* The machine lacks a device or a processor feature. */
  INGOT_STATUS_OUT_OF_MEMORY = 5,
  INGOT_STATUS_TIMEOUT = 6,
  INGOT_STATUS_DEVICE_ERROR = 7,
  INGOT_STATUS_IO_ERROR = 8,
  INGOT_STATUS_ABORTED = 9, /* A fence was failed or abandoned, or a call was interrupted. */
  INGOT_STATUS_INTERNAL = 10,
  INGOT_STATUS_MAX_ENUM = 0x7fffffff /* Not a code: fixes the size of the enumeration. */
} ingot_status_code_t;

/* These three accept NULL. */
INGOT_RUNTIME_API ingot_status_code_t ingot_status_code(const ingot_status_t *status);
INGOT_RUNTIME_API const char *ingot_status_message(const ingot_status_t *status);
INGOT_RUNTIME_API void ingot_status_free(ingot_status_t *status);

/* Devices */

typedef struct ingot_device_info_t {
  const char *uri;
  const char *description;
  const char *target; /* The --target to compile for. */
} ingot_device_info_t;

/* The devices that this machine has. */
INGOT_RUNTIME_API ingot_status_t *ingot_device_list_create(ingot_device_list_t **out_list);
INGOT_RUNTIME_API void ingot_device_list_release(ingot_device_list_t *list);
/* NULL past the end. */
INGOT_RUNTIME_API const ingot_device_info_t *ingot_device_list_get(const ingot_device_list_t *list,
                                                                   size_t index);
/* A line for each driver that has no devices here, which says why. NULL past the end. */
INGOT_RUNTIME_API const char *ingot_device_list_absence(const ingot_device_list_t *list,
                                                        size_t index);

/* Opens "local-task", "local-sync" or another listed URI. `threads` is the most that work on one
 * kernel of a CPU device, the caller included; 0 means one for each usable core. */
INGOT_RUNTIME_API ingot_status_t *ingot_device_open(const char *uri, uint32_t threads,
                                                    ingot_device_t **out_device);
INGOT_RUNTIME_API void ingot_device_release(ingot_device_t *device);
INGOT_RUNTIME_API const char *ingot_device_uri(const ingot_device_t *device);
/* Whether variants of `format` are meant for the kind of device that `uri` names. Opens nothing. */
INGOT_RUNTIME_API int ingot_device_uri_handles_format(const char *uri, const char *format);

/* Fences. A fence completes once, with success or a failure, and orders work on any devices. Work
 * that waits for a failed fence does not run, and passes that failure on to its own fence. */

INGOT_RUNTIME_API ingot_status_t *ingot_fence_create(ingot_fence_t **out_fence);
INGOT_RUNTIME_API void ingot_fence_release(ingot_fence_t *fence);
/* Both leave a completed fence as it is. */
INGOT_RUNTIME_API ingot_status_t *ingot_fence_signal(ingot_fence_t *fence);
INGOT_RUNTIME_API ingot_status_t *ingot_fence_fail(ingot_fence_t *fence, const char *message);
/* Returns the fence's outcome, or INGOT_STATUS_TIMEOUT, whose message names the kernel that each
 * busy device is in. A timeout of 0 only polls. */
INGOT_RUNTIME_API ingot_status_t *ingot_fence_wait(ingot_fence_t *fence, int64_t timeout_ns);

/* Receives a fence's outcome, and frees it. It runs on the thread that completes the fence, which
 * may be a device's own, so it must not wait for other work. */
typedef void (*ingot_notify_fn)(void *user_data, ingot_status_t *outcome);
/* Calls `notify` once: when the fence completes, or now if it has. Never, if this fails. */
INGOT_RUNTIME_API ingot_status_t *ingot_fence_notify(ingot_fence_t *fence, ingot_notify_fn notify,
                                                     void *user_data);

/* Tensors. They are dense and row-major. A call writes no input but a donated one, and may return
 * a tensor that shares memory with an input or with the module's constants. */

typedef enum ingot_element_type_t {
  INGOT_ELEMENT_BOOL = 0, /* One byte, 0 or 1. */
  INGOT_ELEMENT_I8 = 1,
  INGOT_ELEMENT_I16 = 2,
  INGOT_ELEMENT_I32 = 3,
  INGOT_ELEMENT_I64 = 4,
  INGOT_ELEMENT_U8 = 5,
  INGOT_ELEMENT_U16 = 6,
  INGOT_ELEMENT_U32 = 7,
  INGOT_ELEMENT_U64 = 8,
  INGOT_ELEMENT_F16 = 9,
  INGOT_ELEMENT_BF16 = 10,
  INGOT_ELEMENT_F32 = 11,
  INGOT_ELEMENT_F64 = 12,
  INGOT_ELEMENT_MAX_ENUM = 0x7fffffff /* Not a type: fixes the size of the enumeration. */
} ingot_element_type_t;

/* In bytes; 0 if `type` is unknown. */
INGOT_RUNTIME_API size_t ingot_element_type_size(ingot_element_type_t type);
/* Such as "f32"; NULL if `type` is unknown. */
INGOT_RUNTIME_API const char *ingot_element_type_name(ingot_element_type_t type);

/* Makes a tensor on `device`, or on the host if that is NULL, from a copy of `data`. `size` is in
 * bytes and must match the shape. */
INGOT_RUNTIME_API ingot_status_t *
ingot_tensor_create(ingot_device_t *device, ingot_element_type_t type, const int64_t *shape,
                    size_t rank, const void *data, size_t size, ingot_tensor_t **out_tensor);
/* Makes a host tensor over `data`, without a copy. `data` is aligned to its element, and may change
 * only while no call uses the tensor. It must stay valid until `release`, which may be NULL, is
 * called: that happens exactly once, even if this function fails. */
INGOT_RUNTIME_API ingot_status_t *ingot_tensor_wrap(ingot_element_type_t type, const int64_t *shape,
                                                    size_t rank, const void *data, size_t size,
                                                    ingot_release_fn release, void *user_data,
                                                    ingot_tensor_t **out_tensor);
/* Queues a copy to `device`, or to the host if that is NULL. */
INGOT_RUNTIME_API ingot_status_t *
ingot_tensor_transfer(ingot_tensor_t *tensor, ingot_device_t *device, ingot_tensor_t **out_tensor);
/* Adds a reference, which needs a release of its own. */
INGOT_RUNTIME_API void ingot_tensor_retain(ingot_tensor_t *tensor);
INGOT_RUNTIME_API void ingot_tensor_release(ingot_tensor_t *tensor);

INGOT_RUNTIME_API ingot_element_type_t ingot_tensor_element_type(const ingot_tensor_t *tensor);
INGOT_RUNTIME_API size_t ingot_tensor_rank(const ingot_tensor_t *tensor);
INGOT_RUNTIME_API const int64_t *ingot_tensor_shape(const ingot_tensor_t *tensor);
INGOT_RUNTIME_API size_t ingot_tensor_byte_size(const ingot_tensor_t *tensor);
/* The device that holds the elements, borrowed from the tensor. NULL if they are in host memory. */
INGOT_RUNTIME_API ingot_device_t *ingot_tensor_device(const ingot_tensor_t *tensor);

/* Waits for the work that makes the elements, as ingot_fence_wait does. */
INGOT_RUNTIME_API ingot_status_t *ingot_tensor_wait(ingot_tensor_t *tensor, int64_t timeout_ns);
/* Gives a new fence, which completes with the work that makes the elements. */
INGOT_RUNTIME_API ingot_status_t *ingot_tensor_fence(ingot_tensor_t *tensor,
                                                     ingot_fence_t **out_fence);
/* Waits for the elements, and gives their address, which is valid as long as the tensor is. Fails
 * if the work that makes them did, or if they are not in host memory. */
INGOT_RUNTIME_API ingot_status_t *ingot_tensor_map(ingot_tensor_t *tensor, const void **out_data);
/* Waits for the elements, and copies them from any device. `size` is the tensor's byte size. */
INGOT_RUNTIME_API ingot_status_t *ingot_tensor_read(ingot_tensor_t *tensor, void *data,
                                                    size_t size);

/* Modules. A module is a checked file, not yet on any device. It holds native code: load only
 * what you would trust as a shared library. */

#define INGOT_DYNAMIC_DIMENSION ((int64_t)-1)

/* An input or an output. */
typedef struct ingot_value_info_t {
  const char *name; /* "" if it has none. */
  ingot_element_type_t element_type;
  size_t rank;
  const int64_t *shape;
  /* One for each dimension, "" if it has none. Input dimensions of one name must be equal. */
  const char *const *dimension_names;
  size_t device; /* An index into the module's devices. */
  /* The call takes this input's memory, even if it then fails, so earlier work that reads the input
   * must be over by its start. Passing or reading the tensor again is an error. One that is
   * wrapped, on another device, or also another input is copied instead, and stays as it is. */
  int is_donated;
} ingot_value_info_t;

/* A tensor that each context holds from one call to the next. */
typedef struct ingot_state_info_t {
  const ingot_value_info_t *value;
  int32_t append_axis; /* The axis along which it is appended to in place, or -1. */
} ingot_state_info_t;

/* The bytes that the compiler planned for the peak of one call, on one device. Each is -1 if it is
 * not static. */
typedef struct ingot_memory_info_t {
  int64_t weights; /* All that loading leaves on the device. */
  int64_t inputs;
  int64_t outputs;
  int64_t transients;
  /* If the inputs' dimensions decide the last three, about their sum, as in "4096*batch", for a
   * person to read. Otherwise "". */
  const char *formula;
} ingot_memory_info_t;

typedef struct ingot_function_info_t {
  const char *name;
  size_t input_count;
  const ingot_value_info_t *const *inputs;
  size_t output_count;
  const ingot_value_info_t *const *outputs;
  size_t peak_memory_count; /* The number of the module's devices, or 0 if it records none. */
  const ingot_memory_info_t *const *peak_memory;
} ingot_function_info_t;

/* What a GPU kernel takes of a compute unit. All zero where that is not known. */
typedef struct ingot_kernel_usage_t {
  uint32_t registers;   /* For each thread. */
  uint32_t stack_bytes; /* For each thread. A stack means that registers were spilled. */
  uint32_t occupancy;   /* How many of its subgroups an execution unit holds at once. */
} ingot_kernel_usage_t;

typedef struct ingot_kernel_info_t {
  const char *name;
  size_t source_count;
  const char *const *sources; /* The model's nodes that it computes. */
  uint32_t workgroup_size[3];
  uint64_t max_workgroup_count[3]; /* The most that any input can launch. */
  uint64_t workgroup_memory_bytes;
  ingot_kernel_usage_t usage; /* For PTX, ask ingot_program_kernel_usage. */
} ingot_kernel_info_t;

/* A device's kernels, compiled for one target. */
typedef struct ingot_variant_info_t {
  const char *target;
  const char *format; /* Such as "elf-x86_64" or "vmvx". */
  size_t feature_count;
  const char *const *features; /* What the processor must have, under LLVM's names. */
  const void *binary;
  size_t binary_size;
  size_t kernel_count;
  const ingot_kernel_info_t *const *kernels;
} ingot_variant_info_t;

/* A device that the module needs: one that can run any of the variants, the earlier the better. */
typedef struct ingot_requirement_info_t {
  const char *name;
  size_t variant_count;
  const ingot_variant_info_t *const *variants;
  int32_t ordinal; /* Which GPU it asks for, or -1 for any. */
} ingot_requirement_info_t;

/* A weight that is kept outside the module. */
typedef struct ingot_parameter_info_t {
  const char *scope; /* "" if it has none. */
  const char *name;
  ingot_element_type_t element_type;
  size_t rank;
  const int64_t *shape;
} ingot_parameter_info_t;

typedef struct ingot_module_info_t {
  uint32_t format_version;
  uint64_t constant_bytes;
  size_t function_count;
  const ingot_function_info_t *const *functions;
  size_t device_count;
  const ingot_requirement_info_t *const *devices;
  size_t parameter_count;
  const ingot_parameter_info_t *const *parameters;
  size_t state_count;
  const ingot_state_info_t *const *state;
} ingot_module_info_t;

/* Reads the file into private memory, so later changes to the file do not affect the module. */
INGOT_RUNTIME_API ingot_status_t *ingot_module_load_file(const char *path,
                                                         ingot_module_t **out_module);
/* Maps the file instead. Processes then share its pages, and the system can evict them, but the
 * file must not be modified in place while the module is in use. */
INGOT_RUNTIME_API ingot_status_t *ingot_module_map_file(const char *path,
                                                        ingot_module_t **out_module);
/* With a NULL `release`, copies `data`. Otherwise uses it in place if it is 64-byte aligned, and
 * calls `release` exactly once, even if this function fails. */
INGOT_RUNTIME_API ingot_status_t *ingot_module_load_memory(const void *data, size_t size,
                                                           ingot_release_fn release,
                                                           void *user_data,
                                                           ingot_module_t **out_module);
INGOT_RUNTIME_API void ingot_module_release(ingot_module_t *module);
/* The bytes that the module was loaded from. */
INGOT_RUNTIME_API const void *ingot_module_data(const ingot_module_t *module);
INGOT_RUNTIME_API size_t ingot_module_size(const ingot_module_t *module);
/* Writes those bytes to `path`. A regular file is replaced atomically, and only on success. */
INGOT_RUNTIME_API ingot_status_t *ingot_module_save(const ingot_module_t *module, const char *path);
/* Verifies the checksum of the constants again; every function that loads a module has done so. */
INGOT_RUNTIME_API ingot_status_t *ingot_module_verify_constants(const ingot_module_t *module);
INGOT_RUNTIME_API const ingot_module_info_t *ingot_module_info(const ingot_module_t *module);
/* Gives an index into the module's functions. A NULL `name` means the only one, or else "main". */
INGOT_RUNTIME_API ingot_status_t *ingot_module_find_function(const ingot_module_t *module,
                                                             const char *name, size_t *out_index);
/* Gives `write` the bytecode of the host program as text for people, in one or more pieces. */
INGOT_RUNTIME_API ingot_status_t *ingot_module_disassemble(const ingot_module_t *module,
                                                           ingot_write_fn write, void *user_data);

/* Parameters. A set of weight files, for modules that keep their weights outside. */

INGOT_RUNTIME_API ingot_status_t *ingot_parameters_create(ingot_parameters_t **out_parameters);
INGOT_RUNTIME_API void ingot_parameters_release(ingot_parameters_t *parameters);
/* Opens a .safetensors, .gguf or .irpa file, or the index.json of a sharded safetensors checkpoint.
 * Creating a program copies the weights that it needs, and fails if the file has been modified in
 * the meantime. A scope may have many files; NULL means "". No other thread may be using the set.
 */
INGOT_RUNTIME_API ingot_status_t *ingot_parameters_add_file(ingot_parameters_t *parameters,
                                                            const char *scope, const char *path);
/* Maps the file instead, so it must not be modified in place while a program uses it. */
INGOT_RUNTIME_API ingot_status_t *ingot_parameters_map_file(ingot_parameters_t *parameters,
                                                            const char *scope, const char *path);

/* Programs. A program is a module made ready on devices: its kernels loaded, its weights in place.
 */

/* devices[i] serves the module's i-th device. Where that is NULL, or past `device_count`, the
 * runtime opens the best that the machine has, with `threads` as in ingot_device_open. */
INGOT_RUNTIME_API ingot_status_t *ingot_program_create(ingot_module_t *module,
                                                       ingot_device_t *const *devices,
                                                       size_t device_count, uint32_t threads,
                                                       ingot_program_t **out_program);
/* The same, with weights from `parameters`, which may be NULL. The program keeps what it needs. */
INGOT_RUNTIME_API ingot_status_t *
ingot_program_create_with_parameters(ingot_module_t *module, const ingot_parameters_t *parameters,
                                     ingot_device_t *const *devices, size_t device_count,
                                     uint32_t threads, ingot_program_t **out_program);
/* The same, called by every process that mpirun started. Of D devices and R ranks, rank i*R/D has
 * device i, and only that rank uses devices[i] and needs the weights on it. From then on all ranks
 * must create the same contexts and make the same calls, in one order and with the same shapes. */
INGOT_RUNTIME_API ingot_status_t *
ingot_program_create_across_ranks(ingot_module_t *module, const ingot_parameters_t *parameters,
                                  ingot_device_t *const *devices, size_t device_count,
                                  uint32_t threads, ingot_program_t **out_program);
/* Which of the ranks this process is. Starts MPI, unless the application or an earlier call has. */
INGOT_RUNTIME_API ingot_status_t *ingot_mpi_rank(uint32_t *out_rank);
/* Whether a device, which may be NULL, is another rank's. A tensor there has only a shape here. */
INGOT_RUNTIME_API int ingot_device_is_remote(const ingot_device_t *device);
INGOT_RUNTIME_API void ingot_program_release(ingot_program_t *program);
/* What serves the module's `index`-th device, borrowed from the program. NULL past the end. */
INGOT_RUNTIME_API ingot_device_t *ingot_program_device(const ingot_program_t *program,
                                                       size_t index);
INGOT_RUNTIME_API const ingot_variant_info_t *ingot_program_variant(const ingot_program_t *program,
                                                                    size_t index);

/* Starts timing every kernel from zero, or stops. */
INGOT_RUNTIME_API void ingot_program_set_profiling(ingot_program_t *program, int enabled);
/* The totals of one kernel of ingot_program_variant(program, device). */
INGOT_RUNTIME_API ingot_status_t *ingot_program_kernel_profile(const ingot_program_t *program,
                                                               size_t device, size_t kernel,
                                                               uint64_t *out_calls,
                                                               uint64_t *out_nanoseconds);
/* What those calls did in the model's own terms: arithmetic operations, of which a multiply-add is
 * two, and bytes read and written, counting each element once in a call. Zero if it is unknown. */
INGOT_RUNTIME_API ingot_status_t *ingot_program_kernel_work(const ingot_program_t *program,
                                                            size_t device, size_t kernel,
                                                            double *out_operations,
                                                            double *out_bytes);
/* What a kernel takes of the GPU that it is loaded on. */
INGOT_RUNTIME_API ingot_status_t *ingot_program_kernel_usage(const ingot_program_t *program,
                                                             size_t device, size_t kernel,
                                                             ingot_kernel_usage_t *out_usage);

/* Contexts. A context holds one user's mutable state. It is cheap: all of a program's contexts
 * share its kernels and weights. */

INGOT_RUNTIME_API ingot_status_t *ingot_context_create(ingot_program_t *program,
                                                       ingot_context_t **out_context);
INGOT_RUNTIME_API void ingot_context_release(ingot_context_t *context);
/* Gives the context the state that it was created with, even after a failure. Calls in flight go on
 * with the old one. */
INGOT_RUNTIME_API void ingot_context_reset(ingot_context_t *context);
/* Whether a call has written the state since the context was created or reset. */
INGOT_RUNTIME_API int ingot_context_is_state_modified(ingot_context_t *context);
/* Seeds the random operators that have no seed in the model, and restarts all of them. The seed
 * outlasts a reset. Without one, the system supplies a new seed for each context and each reset. */
INGOT_RUNTIME_API void ingot_context_set_seed(ingot_context_t *context, uint64_t seed);
/* Makes later calls give `write` a line of text before each instruction of the host program that
 * they run. NULL stops that. `write` must not use the context. */
INGOT_RUNTIME_API void ingot_context_trace_execution(ingot_context_t *context, ingot_write_fn write,
                                                     void *user_data);

/* Returns nonzero to cancel the call, which then fails with INGOT_STATUS_ABORTED. If the state has
 * been modified, so do later calls, until a reset. */
typedef int (*ingot_interrupt_fn)(void *user_data);
/* Makes later calls and submits run `check` on the calling thread, about every 100 ms, while that
 * thread runs the host program or CPU kernels. Work that is already queued elsewhere, as on a GPU,
 * is not cancelled. NULL removes the check. `check` must not use this context. */
INGOT_RUNTIME_API void ingot_context_set_interrupt_check(ingot_context_t *context,
                                                         ingot_interrupt_fn check, void *user_data);

/* Calls the module's `function`-th function and waits for it; the calling thread does CPU work
 * itself. Inputs are checked against the signature, and copied to their devices if need be.
 * `output_count` is the function's. */
INGOT_RUNTIME_API ingot_status_t *
ingot_context_call(ingot_context_t *context, size_t function, ingot_tensor_t *const *inputs,
                   size_t input_count, ingot_tensor_t **out_outputs, size_t output_count);

/* Queues a call that starts after `waits`, and after the work that makes its inputs. The outputs
 * have their shapes at once, and may be passed to further calls; their elements are there when
 * `signal`, which may be NULL, completes. Any failure of this function completes `signal` too.
 *
 * It blocks only where the model needs a computed element to go on, as for a loop's condition, and
 * for no longer than `timeout_ns`. A "local-sync" device has no thread of its own: its work runs on
 * the thread that submits it, or that signals the last of its waits. */
INGOT_RUNTIME_API ingot_status_t *
ingot_context_submit(ingot_context_t *context, size_t function, ingot_tensor_t *const *inputs,
                     size_t input_count, ingot_fence_t *const *waits, size_t wait_count,
                     ingot_fence_t *signal, int64_t timeout_ns, ingot_tensor_t **out_outputs,
                     size_t output_count);

/* Traces. A trace is a timeline of all that the runtime does in this process, until it is released:
 * calls, kernels, transfers, waits and memory in use. */

/* It keeps the latest `max_events`, of 40 bytes each; 0 means 500,000. */
INGOT_RUNTIME_API ingot_status_t *ingot_trace_start(size_t max_events, ingot_trace_t **out_trace);
/* Writes what it has so far, as JSON that Perfetto opens and Tracy imports. Work may be under way,
 * stuck or failed. */
INGOT_RUNTIME_API ingot_status_t *ingot_trace_save(const ingot_trace_t *trace, const char *path);
INGOT_RUNTIME_API void ingot_trace_release(ingot_trace_t *trace);

/* NOLINTEND(modernize-*,performance-enum-size,readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
