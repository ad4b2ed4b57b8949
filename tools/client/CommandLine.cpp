#include "tools/client/CommandLine.h"

#include "ingot/runtime.h"
#include "runtime/base/Exceptions.h"
#include "runtime/base/ParseNumber.h"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <utility>

namespace ingot::client {

using runtime::concat;
using runtime::Status;

/// CLI11's own conversion would take "-1" as unsigned, and "010" as octal.
template <typename Target, typename T>
static CLI::Option *addNumber(CLI::App &app, const std::string &name, Target &target, T least,
                              const std::string &wanted, const std::string &help) {
  auto store = [=, &target](const std::string &text) {
    T number{};
    if (runtime::parseNumber(text, number) != std::errc() || !std::isfinite(number) ||
        number < least)
      throw CLI::ValidationError(name, concat(runtime::quote(text), " is not ", wanted));
    target = number;
  };
  return app.add_option_function<std::string>(name, store, help);
}

CommandLine::CommandLine(const std::string &name, const std::string &summary,
                         const std::string &footer)
    : app(std::make_unique<CLI::App>(summary + "\n", name)) {
  app->footer(footer + "\n\nExit status: 0 for success, 1 for a failure, 2 for wrong usage.");
  app->set_version_flag("--version", concat(name, ' ', ingot_runtime_version()));
  app->get_formatter()->column_width(32);
}

CommandLine::~CommandLine() = default;

void CommandLine::option(const std::string &name, const std::string &value, std::string &target,
                         const std::string &help) {
  app->add_option(name, target, help)->type_name(value);
}

void CommandLine::option(const std::string &name, const std::string &value,
                         std::vector<std::string> &target, const std::string &help,
                         const Check &check) {
  auto store = [=, &target](const CLI::results_t &texts) {
    for (const std::string &text : texts)
      if (std::string problem = check ? check(text) : ""; !problem.empty())
        throw CLI::ValidationError(concat(name, '=', text), problem);
    target = texts;
    return true;
  };
  app->add_option(name, CLI::callback_t(store), help)->type_name(value)->take_all();
}

void CommandLine::option(const std::string &name, const std::string &value, unsigned &target,
                         unsigned least, const std::string &help) {
  addNumber(*app, name, target, least, concat("a whole number of at least ", least), help)
      ->type_name(value);
}

void CommandLine::option(const std::string &name, const std::string &value, double &target,
                         const std::string &help) {
  addNumber(*app, name, target, 0.0, "a number of at least 0", help)->type_name(value);
}

void CommandLine::option(const std::string &name, const std::string &value,
                         std::optional<uint64_t> &target, const std::string &help) {
  addNumber(*app, name, target, uint64_t{0}, "an unsigned 64-bit integer", help)->type_name(value);
}

void CommandLine::flag(const std::string &name, bool &target, const std::string &help) {
  app->add_flag(name, target, help);
}

void CommandLine::requireAny(std::vector<std::string> names) {
  app->callback([this, names = std::move(names)] {
    if (std::ranges::none_of(names, [&](const std::string &name) { return app->count(name); }))
      throw CLI::RequiredError(names.front());
  });
}

int CommandLine::run(int argc, char **argv, const std::function<Status()> &body) {
  try {
    runtime::StatusOr<Words> words = Words(argv + std::min(argc, 1), argv + argc);
    if (translate)
      words = translate(*words);
    if (!words.ok())
      throw CLI::ValidationError(words.status().message());
    // CLI11 takes them from the back.
    app->parse(Words(words->rbegin(), words->rend()));
  } catch (const CLI::Success &request) {
    return app->exit(request);
  } catch (const CLI::ParseError &mistake) {
    std::cerr << "error: " << mistake.what() << " (" << app->get_name() << " --help shows usage)\n";
    return 2;
  }

  Status status = runtime::catchExceptions(body);
  if (!std::cout.flush() && status.ok())
    status = runtime::error(runtime::StatusCode::IoError, "cannot write to standard output");
  if (status.ok())
    return 0;
  std::cerr << "error: " << status.message() << '\n';
  return 1;
}

} // namespace ingot::client
