/* An application of version 1.0 of both C APIs. It must pass as it is in every later release. */

#include <ingot/compiler.h>
#include <ingot/runtime.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void expect(int holds, int line) {
  if (holds)
    return;
  fprintf(stderr, "line %d does not hold\n", line);
  exit(1);
}
#define EXPECT(condition) expect(!!(condition), __LINE__)
#define DO(call) expect((call) == NULL, __LINE__)

static const char model[] =
    "util.global private mutable @total = dense<0.0> : tensor<2xf32>\n"
    "func.func @add(%x: tensor<2xf32> {ingot.name = \"x\"}) -> tensor<2xf32> {\n"
    "  %old = util.global.load @total : tensor<2xf32>\n"
    "  %new = arith.addf %old, %x : tensor<2xf32>\n"
    "  util.global.store %new, @total : tensor<2xf32>\n"
    "  return %new : tensor<2xf32>\n"
    "}";

static void noteLine(const ingot_compiler_diagnostic_t *diagnostic, void *line) {
  if (diagnostic->severity == INGOT_COMPILER_SEVERITY_ERROR && !strcmp(diagnostic->file, "model"))
    *(uint32_t *)line = diagnostic->line;
}

static int countSteps(const ingot_compiler_progress_t *progress, void *count) {
  *(int *)count += progress->index < progress->count && *progress->step;
  return 0;
}

static ingot_compiler_code_t compile(size_t size, ingot_compiler_output_t **output) {
  ingot_compiler_session_t *session = NULL;
  ingot_compiler_source_t *source = NULL;
  uint32_t line = 0;
  int steps = 0;
  DO(ingot_compiler_session_create(&session));
  DO(ingot_compiler_session_set_option(session, "--target=cpu=host,vmvx"));
  ingot_compiler_session_on_diagnostic(session, noteLine, &line);
  ingot_compiler_session_on_progress(session, countSteps, &steps);
  DO(ingot_compiler_source_from_memory(model, size, "model", NULL, &source));

  ingot_compiler_error_t *error = ingot_compiler_compile_to_memory(session, source, output);
  ingot_compiler_code_t code = ingot_compiler_error_code(error);
  EXPECT(steps > 0 && (line != 0) == (error != NULL));
  ingot_compiler_error_free(error);
  ingot_compiler_source_release(source);
  ingot_compiler_session_release(session);
  return code;
}

static void describe(const ingot_module_info_t *module) {
  EXPECT(module->format_version >= 1 && module->parameter_count == 0);
  EXPECT(module->function_count == 1 && !strcmp(module->functions[0]->name, "add"));
  const ingot_function_info_t *function = module->functions[0];
  EXPECT(function->input_count == 1 && function->output_count == 1);
  EXPECT(function->peak_memory_count == 1 && function->peak_memory[0]->inputs >= 8);
  const ingot_value_info_t *x = function->inputs[0];
  EXPECT(!strcmp(x->name, "x") && x->element_type == INGOT_ELEMENT_F32);
  EXPECT(x->rank == 1 && x->shape[0] == 2 && x->device == 0 && !x->is_donated);
  EXPECT(module->state_count == 1 && module->state[0]->append_axis == -1);

  EXPECT(module->device_count == 1 && !strcmp(module->devices[0]->name, "cpu"));
  EXPECT(module->devices[0]->variant_count == 2 && module->devices[0]->ordinal == -1);
  const ingot_variant_info_t *variant = module->devices[0]->variants[1];
  EXPECT(!strcmp(variant->format, "vmvx") && variant->binary_size > 0 && variant->kernel_count > 0);
  EXPECT(variant->kernels[0]->workgroup_size[2] == 1 && variant->kernels[0]->usage.occupancy == 0);
}

static void expectTotal(ingot_tensor_t *tensor, float first) {
  float total[2] = {0, 0};
  EXPECT(ingot_tensor_rank(tensor) == 1 && ingot_tensor_byte_size(tensor) == sizeof total);
  DO(ingot_tensor_read(tensor, total, sizeof total));
  EXPECT(total[0] == first && total[1] == 2 * first);
  ingot_tensor_release(tensor);
}

static void call(ingot_context_t *context) {
  const float x[2] = {1, 2};
  const int64_t shape[1] = {2};
  ingot_tensor_t *input = NULL, *output = NULL;
  DO(ingot_tensor_wrap(INGOT_ELEMENT_F32, shape, 1, x, sizeof x, NULL, NULL, &input));
  DO(ingot_context_call(context, 0, &input, 1, &output, 1));
  expectTotal(output, 1);

  ingot_fence_t *ready = NULL, *done = NULL;
  DO(ingot_fence_create(&ready));
  DO(ingot_fence_create(&done));
  DO(ingot_context_submit(context, 0, &input, 1, &ready, 1, done, INGOT_NO_TIMEOUT, &output, 1));
  ingot_status_t *early = ingot_fence_wait(done, 0);
  EXPECT(ingot_status_code(early) == INGOT_STATUS_TIMEOUT && *ingot_status_message(early));
  ingot_status_free(early);
  DO(ingot_fence_signal(ready));
  DO(ingot_fence_wait(done, INGOT_NO_TIMEOUT));
  expectTotal(output, 2);
  ingot_fence_release(ready);
  ingot_fence_release(done);

  ingot_context_reset(context);
  DO(ingot_context_call(context, 0, &input, 1, &output, 1));
  expectTotal(output, 1);
  ingot_tensor_release(input);
}

int main(void) {
  EXPECT(ingot_compiler_api_version() >> 16 == 1 && ingot_runtime_api_version() >> 16 == 1);
  EXPECT(*ingot_compiler_target_get(0)->family && ingot_compiler_option_get(0)->name[0] == '-');

  ingot_compiler_output_t *compiled = NULL;
  EXPECT(compile(strlen(model) - 1, &compiled) == INGOT_COMPILER_FAILED);
  EXPECT(compile(strlen(model), &compiled) == INGOT_COMPILER_OK);
  ingot_module_t *module = NULL;
  DO(ingot_module_load_memory(ingot_compiler_output_data(compiled),
                              ingot_compiler_output_size(compiled), NULL, NULL, &module));
  ingot_compiler_output_release(compiled);
  DO(ingot_module_verify_constants(module));
  describe(ingot_module_info(module));

  ingot_device_t *device = NULL;
  ingot_program_t *program = NULL;
  ingot_context_t *context = NULL;
  DO(ingot_device_open("local-task", 2, &device));
  DO(ingot_program_create(module, &device, 1, 0, &program));
  DO(ingot_context_create(program, &context));
  call(context);
  ingot_context_release(context);
  ingot_program_release(program);
  ingot_device_release(device);
  ingot_module_release(module);
  return 0;
}
