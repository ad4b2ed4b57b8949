// The command line of the compiler's C API, which owns every option but the input and the output.

#include "ingot/compiler.h"
#include "tools/ingot-compile/Console.h"

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <unistd.h>
#include <vector>

namespace {

constexpr int kRefused = 1;
constexpr int kWrongUsage = 2;

template <auto Release>
struct Releaser {
  void operator()(auto *handle) const { Release(handle); }
};
using Error = std::unique_ptr<ingot_compiler_error_t, Releaser<ingot_compiler_error_free>>;
using Session = std::unique_ptr<ingot_compiler_session_t, Releaser<ingot_compiler_session_release>>;
using Source = std::unique_ptr<ingot_compiler_source_t, Releaser<ingot_compiler_source_release>>;

struct Arguments {
  std::vector<std::string> models;
  std::string output;
  std::vector<std::string> options;
  bool writesText = false;
};

void printOption(const std::string &spelling, const char *help) {
  constexpr size_t kWidth = 80;
  const std::string indent(5, ' ');
  std::printf("  %s\n", spelling.c_str());
  std::string line = indent;
  std::istringstream words(help);
  for (std::string word; words >> word; line += " " + word) {
    if (line.size() + word.size() >= kWidth) {
      std::puts(line.c_str());
      line = indent;
    }
  }
  std::puts(line.c_str());
}

void printHelp() {
  std::puts("Compiles an ONNX or MLIR model into a module that ingot-run executes.\n\n"
            "Usage: ingot-compile MODEL -o OUT.ingot [OPTION]...\n\n"
            "Options:");
  printOption("-o FILE", "Where to write; - is standard output, as is the default with "
                         "--compile-to. A failed compile leaves the file as it was.");
  for (size_t i = 0; const auto *option = ingot_compiler_option_get(i); ++i)
    printOption(std::string(option->name) + (*option->value ? "=" : "") + option->value,
                option->help);
  printOption("--iree-...", "The flags of iree-compile for devices and targets work too.");
  printOption("--list-targets", "Show every target with its limits.");
  printOption("--version, --help", "Show the version, or this text.");
  std::puts("\nExamples:\n"
            "  ingot-compile model.onnx -o model.ingot\n"
            "  ingot-compile model.onnx -o model.ingot --target=x86-64-v4,x86-64-v3,vmvx\n"
            "  ingot-compile model.onnx --shape=image=1x3x224x224 --compile-to=flow\n\n"
            "Exit status: 0 for success, 1 if the compile fails, 2 for wrong usage.");
}

void printTargets() {
  for (size_t i = 0; const auto *target = ingot_compiler_target_get(i); ++i)
    std::printf("%-18s %-8s %s\n", target->name, target->family, target->description);
}

void printVersion() { std::printf("ingot-compile %s\n", ingot_compiler_version()); }

int refuseUsage(const std::string &message) {
  std::fprintf(stderr, "error: %s (--help shows the usage)\n", message.c_str());
  return kWrongUsage;
}

int getStatus(const Error &error) {
  if (!error)
    return 0;
  return ingot_compiler_error_code(error.get()) == INGOT_COMPILER_INVALID_ARGUMENT ? kWrongUsage
                                                                                   : kRefused;
}

int report(const Error &error) {
  if (error)
    std::fprintf(stderr, "%s\n", ingot_compiler_error_message(error.get()));
  return getStatus(error);
}

bool takesValue(std::string_view name) {
  for (size_t i = 0; const auto *option = ingot_compiler_option_get(i); ++i)
    if (name == option->name)
      return *option->value != 0;
  return name == "-o" || name == "--output";
}

/// Returns an exit status if there is nothing more to do.
std::optional<int> parse(int argc, char **argv, Arguments &arguments) {
  for (int i = 1; i < argc; ++i) {
    std::string argument = argv[i];
    if (takesValue(argument) && i + 1 < argc)
      argument += std::string("=") + argv[++i];
    std::string name = argument.substr(0, argument.find('='));

    auto *print = name == "--help" || name == "-h" ? printHelp
                  : name == "--list-targets"       ? printTargets
                  : name == "--version"            ? printVersion
                                                   : nullptr;
    if (print) {
      print();
      return 0;
    }
    if (name == "-o" || name == "--output") {
      if (argument.size() <= name.size() + 1)
        return refuseUsage(name + " needs a file name");
      arguments.output = argument.substr(name.size() + 1);
    } else if (argument.starts_with('-') && argument != "-") {
      arguments.options.push_back(argument);
      arguments.writesText |= name == "--compile-to" || name == "--compile_to";
    } else {
      arguments.models.push_back(argument);
    }
  }
  return std::nullopt;
}

int compile(ingot_compiler_session_t *session, const std::string &model,
            const std::string &output) {
  ingot_compiler_source_t *created = nullptr;
  if (int status = report(Error(ingot_compiler_source_from_file(model.c_str(), &created))))
    return status;
  Source source(created);

  ingot::Console console;
  auto onDiagnostic = [](const ingot_compiler_diagnostic_t *diagnostic, void *console) {
    static_cast<ingot::Console *>(console)->print(diagnostic->text);
  };
  auto onProgress = [](const ingot_compiler_progress_t *progress, void *console) {
    // The last step may write to the same terminal.
    std::string text;
    if (progress->index + 1 < progress->count)
      text = std::string("compiling: ") + progress->step + ", step " +
             std::to_string(progress->index + 1) + " of " + std::to_string(progress->count);
    static_cast<ingot::Console *>(console)->setProgress(text);
    return 0;
  };
  ingot_compiler_session_on_diagnostic(session, onDiagnostic, &console);
  ingot_compiler_session_on_progress(session, onProgress, &console);

  Error error(ingot_compiler_compile_to_file(session, source.get(), output.c_str()));
  if (error && ingot_compiler_error_code(error.get()) != INGOT_COMPILER_FAILED)
    console.print(ingot_compiler_error_message(error.get()));
  return getStatus(error);
}

} // namespace

int main(int argc, char **argv) {
  Arguments arguments;
  if (std::optional<int> status = parse(argc, argv, arguments))
    return *status;

  ingot_compiler_session_t *created = nullptr;
  if (int status = report(Error(ingot_compiler_session_create(&created))))
    return status;
  Session session(created);
  for (const std::string &option : arguments.options)
    if (int status = report(Error(ingot_compiler_session_set_option(created, option.c_str()))))
      return status;

  if (arguments.models.empty())
    return refuseUsage("no model was given");
  if (arguments.models.size() > 1)
    return refuseUsage("expected one model, but got '" + arguments.models[0] + "' and '" +
                       arguments.models[1] + "'");
  if (arguments.output.empty() && !arguments.writesText)
    return refuseUsage("no output was given; add -o FILE");
  if (std::error_code missing;
      std::filesystem::is_regular_file(arguments.output, missing) &&
      std::filesystem::equivalent(arguments.models[0], arguments.output, missing))
    return refuseUsage("the output is the model itself; give -o another file");
  if (arguments.output == "-" && !arguments.writesText && isatty(STDOUT_FILENO))
    return refuseUsage("a module is binary, and standard output is a terminal; use -o FILE");
  return compile(created, arguments.models[0], arguments.output.empty() ? "-" : arguments.output);
}
