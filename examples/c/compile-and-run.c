/* Compiles a model and runs it, in one process and with no file in between. */

#include "encode.h"

#include <ingot/compiler.h>
#include <ingot/runtime.h>

#include <stdio.h>

/* Returns NULL on failure. */
static ingot_compiler_output_t *compile(const char *path) {
  ingot_compiler_session_t *session = NULL;
  ingot_compiler_source_t *source = NULL;
  ingot_compiler_output_t *output = NULL;

  ingot_compiler_error_t *error = ingot_compiler_session_create(&session);
  if (!error)
    error = ingot_compiler_session_set_option(session, "--target=host");
  if (!error)
    error = ingot_compiler_source_from_file(path, &source);
  if (!error)
    error = ingot_compiler_compile_to_memory(session, source, &output);
  if (error)
    fprintf(stderr, "%s\n", ingot_compiler_error_message(error));

  ingot_compiler_error_free(error);
  ingot_compiler_source_release(source);
  ingot_compiler_session_release(session);
  return output;
}

static void releaseOutput(void *output) { ingot_compiler_output_release(output); }

int main(int argc, char **argv) {
  if (argc < 3) {
    fputs("usage: compile-and-run MODEL.onnx TOKEN_ID...\n", stderr);
    return 2;
  }
  ingot_compiler_output_t *output = compile(argv[1]);
  if (!output)
    return 1;

  /* The module uses the compiler's bytes in place, and releases them when it is done. */
  ingot_module_t *module = NULL;
  int ok = succeeded(ingot_module_load_memory(ingot_compiler_output_data(output),
                                              ingot_compiler_output_size(output), releaseOutput,
                                              output, &module)) &&
           encode(module, argv + 2, (size_t)argc - 2);
  ingot_module_release(module);
  return ok ? 0 : 1;
}
