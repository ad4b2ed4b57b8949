#include "encode.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kMaxTokens = 512, kMaxValues = 8 };

int succeeded(ingot_status_t *status) {
  if (!status)
    return 1;
  fprintf(stderr, "error: %s\n", ingot_status_message(status));
  ingot_status_free(status);
  return 0;
}

static int refuse(const char *reason) {
  fprintf(stderr, "error: %s\n", reason);
  return 0;
}

/* The ids, a mask of ones, or zeros, as the input's name asks. */
static int makeInput(const char *name, char *const *tokens, size_t count, ingot_tensor_t **tensor) {
  int64_t elements[kMaxTokens];
  int64_t shape[2] = {1, (int64_t)count};
  for (size_t i = 0; i < count; ++i) {
    char *end = NULL;
    int64_t id = strtoll(tokens[i], &end, 10);
    if (end == tokens[i] || *end)
      return refuse("a token id is not a number");
    elements[i] = strcmp(name, "input_ids") == 0 ? id : strcmp(name, "attention_mask") == 0;
  }
  return succeeded(ingot_tensor_create(NULL, INGOT_ELEMENT_I64, shape, 2, elements,
                                       count * sizeof(int64_t), tensor));
}

static int printRows(ingot_tensor_t *tensor) {
  const void *data = NULL;
  if (ingot_tensor_element_type(tensor) != INGOT_ELEMENT_F32 || ingot_tensor_rank(tensor) != 3)
    return refuse("the first output is not a batch of sequences of f32 vectors");
  if (!succeeded(ingot_tensor_map(tensor, &data)))
    return 0;
  size_t width = (size_t)ingot_tensor_shape(tensor)[2];
  for (size_t i = 0; i < ingot_tensor_byte_size(tensor) / sizeof(float); ++i)
    printf("%.9g%c", ((const float *)data)[i], (i + 1) % width ? ' ' : '\n');
  return 1;
}

int encode(ingot_module_t *module, char *const *tokens, size_t count) {
  size_t index = 0;
  if (!succeeded(ingot_module_find_function(module, NULL, &index)))
    return 0;
  const ingot_function_info_t *function = ingot_module_info(module)->functions[index];
  if (count > kMaxTokens)
    return refuse("there are more than 512 tokens");
  if (function->input_count > kMaxValues || function->output_count > kMaxValues ||
      function->output_count == 0)
    return refuse("the model is not a text encoder");

  ingot_program_t *program = NULL;
  ingot_context_t *context = NULL;
  ingot_tensor_t *inputs[kMaxValues] = {NULL};
  ingot_tensor_t *outputs[kMaxValues] = {NULL};

  /* With no devices given, the runtime opens the best that this machine has. */
  int ok = succeeded(ingot_program_create(module, NULL, 0, 0, &program)) &&
           succeeded(ingot_context_create(program, &context));
  for (size_t i = 0; ok && i < function->input_count; ++i)
    ok = makeInput(function->inputs[i]->name, tokens, count, &inputs[i]);
  ok = ok &&
       succeeded(ingot_context_call(context, index, inputs, function->input_count, outputs,
                                    function->output_count)) &&
       printRows(outputs[0]);

  for (size_t i = 0; i < kMaxValues; ++i) {
    ingot_tensor_release(inputs[i]);
    ingot_tensor_release(outputs[i]);
  }
  ingot_context_release(context);
  ingot_program_release(program);
  return ok;
}
