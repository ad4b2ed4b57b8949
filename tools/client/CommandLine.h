#pragma once

#include "runtime/base/Status.h"

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
} // namespace CLI

namespace ingot::client {

/// A tool's flags, help and exit status. It keeps CLI11, which is slow to compile, to one file.
class CommandLine {
public:
  /// Says what is wrong with a value's spelling, or nothing.
  using Check = std::function<std::string(const std::string &)>;
  using Words = std::vector<std::string>;
  using Translate = runtime::StatusOr<Words> (*)(std::span<const std::string>);

  CommandLine(const std::string &name, const std::string &summary, const std::string &footer);
  ~CommandLine();

  /// A `name` without dashes is positional.
  void option(const std::string &name, const std::string &value, std::string &target,
              const std::string &help);
  /// May be given many times.
  void option(const std::string &name, const std::string &value, std::vector<std::string> &target,
              const std::string &help, const Check &check = nullptr);
  void option(const std::string &name, const std::string &value, unsigned &target, unsigned least,
              const std::string &help);
  void option(const std::string &name, const std::string &value, std::optional<uint64_t> &target,
              const std::string &help);
  /// Must not be negative.
  void option(const std::string &name, const std::string &value, double &target,
              const std::string &help);
  void flag(const std::string &name, bool &target, const std::string &help);
  /// Makes it wrong usage to give none of `names`.
  void requireAny(std::vector<std::string> names);
  /// Rewrites the arguments before they are parsed. A failure is wrong usage.
  void translateWith(Translate function) { translate = function; }

  /// Parses the flags and runs `body`. Returns 0, 1 if `body` fails, or 2 for wrong usage.
  int run(int argc, char **argv, const std::function<runtime::Status()> &body);

private:
  std::unique_ptr<CLI::App> app;
  Translate translate = nullptr;
};

} // namespace ingot::client
