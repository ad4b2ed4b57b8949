#include "ingot/compiler.h"

#include <gtest/gtest.h>

#include <csignal>
#include <cstdint>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace {

constexpr std::string_view kModel = R"(
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = math.exp %x : tensor<?xf32>
  return %y : tensor<?xf32>
})";

struct Outcome {
  ingot_compiler_code_t code;
  /// The output, or the error's message.
  std::string text;
};

Outcome consume(ingot_compiler_error_t *error) {
  Outcome outcome{ingot_compiler_error_code(error), ingot_compiler_error_message(error)};
  ingot_compiler_error_free(error);
  return outcome;
}

class Session {
public:
  Session() { EXPECT_EQ(ingot_compiler_session_create(&handle), nullptr); }
  Session(const Session &) = delete;
  Session &operator=(const Session &) = delete;
  ~Session() { ingot_compiler_session_release(handle); }

  Outcome set(const char *option) const {
    return consume(ingot_compiler_session_set_option(handle, option));
  }

  Outcome compile(std::string_view model) const {
    ingot_compiler_source_t *source = nullptr;
    EXPECT_EQ(
        ingot_compiler_source_from_memory(model.data(), model.size(), "model", nullptr, &source),
        nullptr);
    ingot_compiler_output_t *output = nullptr;
    Outcome outcome = consume(ingot_compiler_compile_to_memory(handle, source, &output));
    ingot_compiler_source_release(source);
    EXPECT_EQ(output != nullptr, outcome.code == INGOT_COMPILER_OK);
    if (output) {
      const auto *data = static_cast<const char *>(ingot_compiler_output_data(output));
      EXPECT_EQ(reinterpret_cast<uintptr_t>(data) % 64, 0U);
      outcome.text.assign(data, ingot_compiler_output_size(output));
    }
    ingot_compiler_output_release(output);
    return outcome;
  }

  ingot_compiler_session_t *handle = nullptr;
};

TEST(CompilerApi, DescribesItself) {
  EXPECT_EQ(ingot_compiler_api_version(), INGOT_COMPILER_API_VERSION);
  EXPECT_STREQ(ingot_compiler_target_get(0)->name, "host");
  EXPECT_STREQ(ingot_compiler_option_get(0)->name, "--target");
  EXPECT_EQ(ingot_compiler_target_get(SIZE_MAX), nullptr);
}

TEST(CompilerApi, RefusesNull) {
  Session session;
  EXPECT_EQ(session.set(nullptr).code, INGOT_COMPILER_INVALID_ARGUMENT);
  ingot_compiler_output_t *output = nullptr;
  EXPECT_EQ(consume(ingot_compiler_compile_to_memory(session.handle, nullptr, &output)).code,
            INGOT_COMPILER_INVALID_ARGUMENT);
}

TEST(CompilerApi, FailuresLeaveTheSessionAsItWas) {
  Session session;
  EXPECT_EQ(session.set("--target=vmvx,nothing").code, INGOT_COMPILER_INVALID_ARGUMENT);
  EXPECT_EQ(session.compile("func.func").code, INGOT_COMPILER_FAILED);
  EXPECT_EQ(session.compile({}).text, "error: 'model' is empty");
  Outcome outcome = session.compile(kModel);
  EXPECT_EQ(outcome.code, INGOT_COMPILER_OK);
  EXPECT_EQ(outcome.text, Session().compile(kModel).text);
}

TEST(CompilerApi, DiagnosticsHaveLocations) {
  Session session;
  std::string seen;
  auto callback = [](const ingot_compiler_diagnostic_t *diagnostic, void *text) {
    EXPECT_EQ(diagnostic->severity, INGOT_COMPILER_SEVERITY_ERROR);
    EXPECT_STREQ(diagnostic->file, "model");
    EXPECT_EQ(diagnostic->line, 2U);
    EXPECT_EQ(diagnostic->column, 3U);
    *static_cast<std::string *>(text) = diagnostic->text;
  };
  ingot_compiler_session_on_diagnostic(session.handle, callback, &seen);
  Outcome outcome = session.compile("\n  nonsense");
  EXPECT_EQ(outcome.code, INGOT_COMPILER_FAILED);
  EXPECT_EQ(outcome.text, seen);
}

TEST(CompilerApi, ProgressCanCancel) {
  Session session;
  std::string steps;
  auto callback = [](const ingot_compiler_progress_t *progress, void *text) {
    EXPECT_EQ(progress->count, 8U);
    *static_cast<std::string *>(text) += std::string(progress->step) + " ";
    return progress->index == 3 ? 1 : 0;
  };
  ingot_compiler_session_on_progress(session.handle, callback, &steps);
  EXPECT_EQ(session.compile(kModel).code, INGOT_COMPILER_CANCELLED);
  EXPECT_EQ(steps, "import input global flow ");
}

TEST(CompilerApi, SessionsCompileAtOnce) {
  const std::vector<std::string> targets = {"host", "vmvx", "x86-64", "x86-64-v4"};
  auto compileFor = [&](size_t index) {
    Session session;
    session.set(("--target=" + targets[index % targets.size()]).c_str());
    Outcome outcome = session.compile(kModel);
    EXPECT_EQ(outcome.code, INGOT_COMPILER_OK) << outcome.text;
    return outcome.text;
  };
  std::vector<std::string> modules(8);
  {
    std::vector<std::jthread> threads(modules.size());
    for (size_t i = 0; i < modules.size(); ++i)
      threads[i] = std::jthread([&, i] { modules[i] = compileFor(i); });
  }
  for (size_t i = 0; i < modules.size(); ++i)
    EXPECT_EQ(modules[i], compileFor(i));
}

TEST(CompilerApi, LeavesSignalHandlersAlone) {
  EXPECT_EQ(Session().compile(kModel).code, INGOT_COMPILER_OK);
  EXPECT_EQ(std::signal(SIGTERM, SIG_DFL), SIG_DFL);
}

} // namespace
