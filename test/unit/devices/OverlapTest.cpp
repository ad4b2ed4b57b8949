#include "ingot/compiler.h"
#include "ingot/runtime.h"
#include "test/standin/Control.h"

#include <gtest/gtest.h>

#include <array>
#include <chrono>
#include <string_view>
#include <thread>

namespace ingot {
namespace {

using namespace std::chrono_literals;

/// The work of `slow` comes first. That of `fast` has two steps, with a visit to the CPU between.
constexpr std::string_view kModel = R"(
  !t = tensor<f32>
  func.func @main(%x: !t {ingot.affinity = @slow}, %y: !t {ingot.affinity = @fast}) -> !t {
    %slow = arith.mulf %x, %x : !t
    %first = arith.mulf %y, %y : !t
    %away = flow.tensor.transfer %first : !t to @cpu
    %doubled = arith.addf %away, %away : !t
    %back = flow.tensor.transfer %doubled : !t to @fast
    %second = arith.mulf %back, %y : !t
    %sum = arith.addf %slow, %second : !t
    return %sum : !t
  })";

ingot_module_t *compileModel() {
  ingot_compiler_session_t *session = nullptr;
  ingot_compiler_source_t *source = nullptr;
  ingot_compiler_output_t *output = nullptr;
  ingot_module_t *module = nullptr;
  EXPECT_FALSE(ingot_compiler_session_create(&session));
  for (const char *option : {"--target-option=embed-bitcode=true", "--iree-hip-target=gfx942",
                             "--iree-hal-target-device=slow=hip[0]",
                             "--iree-hal-target-device=fast=hip[1]", "--target=cpu=vmvx"})
    EXPECT_FALSE(ingot_compiler_session_set_option(session, option));
  EXPECT_FALSE(
      ingot_compiler_source_from_memory(kModel.data(), kModel.size(), "model", nullptr, &source));
  ingot_compiler_error_t *error = ingot_compiler_compile_to_memory(session, source, &output);
  EXPECT_STREQ(ingot_compiler_error_message(error), "");
  if (output)
    EXPECT_FALSE(ingot_module_load_memory(ingot_compiler_output_data(output),
                                          ingot_compiler_output_size(output), nullptr, nullptr,
                                          &module));
  ingot_compiler_error_free(error);
  ingot_compiler_output_release(output);
  ingot_compiler_source_release(source);
  ingot_compiler_session_release(session);
  return module;
}

bool waitForLaunches(int gpu, int64_t count) {
  auto deadline = std::chrono::steady_clock::now() + 30s;
  while (standin::countLaunches(gpu) < count && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
  return standin::countLaunches(gpu) >= count;
}

TEST(OverlapTest, OneDeviceWorksWhileAnotherIsBusy) {
  standin::reset({.gpus = {"gfx942", "gfx942"}});
  ingot_module_t *module = compileModel();
  ingot_program_t *program = nullptr;
  ingot_context_t *context = nullptr;
  ingot_fence_t *done = nullptr;
  ASSERT_FALSE(ingot_program_create(module, nullptr, 0, 0, &program));
  ASSERT_FALSE(ingot_context_create(program, &context));
  ASSERT_FALSE(ingot_fence_create(&done));
  std::array<ingot_tensor_t *, 2> inputs = {};
  float value = 3;
  for (size_t device = 0; device < inputs.size(); ++device)
    ASSERT_FALSE(ingot_tensor_create(ingot_program_device(program, device), INGOT_ELEMENT_F32,
                                     nullptr, 0, &value, sizeof(value), &inputs[device]));

  standin::holdStreams(0, true);
  ingot_tensor_t *sum = nullptr;
  EXPECT_FALSE(ingot_context_submit(context, 0, inputs.data(), inputs.size(), nullptr, 0, done, -1,
                                    &sum, 1));
  // The second step is launched only once the first has run, and the CPU after it.
  EXPECT_TRUE(waitForLaunches(1, 2));
  EXPECT_TRUE(waitForLaunches(0, 1));
  ingot_status_t *early = ingot_fence_wait(done, 0);
  EXPECT_EQ(ingot_status_code(early), INGOT_STATUS_TIMEOUT);
  ingot_status_free(early);

  standin::holdStreams(0, false);
  EXPECT_FALSE(ingot_fence_wait(done, -1));
  EXPECT_FALSE(ingot_tensor_read(sum, &value, sizeof(value)));
  EXPECT_EQ(value, 9 + 18 * 3);
  EXPECT_TRUE(standin::takeViolations().empty());

  for (ingot_tensor_t *tensor : {inputs[0], inputs[1], sum})
    ingot_tensor_release(tensor);
  ingot_fence_release(done);
  ingot_context_release(context);
  ingot_program_release(program);
  ingot_module_release(module);
}

} // namespace
} // namespace ingot
