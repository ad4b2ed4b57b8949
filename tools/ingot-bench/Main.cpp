#include "tools/client/CommandLine.h"
#include "tools/client/Invocation.h"
#include "tools/client/Json.h"
#include "tools/client/Observation.h"
#include "tools/client/Report.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <iostream>
#include <numeric>
#include <vector>

using namespace ingot::client;

namespace {

struct Flags : InvocationFlags {
  double seconds = 1;
  unsigned iterations = 0;
  bool profile = false;
  bool json = false;
};

/// One kernel's share of a call.
struct KernelTime {
  /// In billions a second.
  double rate(double amount) const { return milliseconds > 0 ? amount / milliseconds / 1e6 : 0; }

  const ingot_kernel_info_t *kernel;
  const char *device;
  double dispatches;
  double milliseconds;
  double operations;
  double bytes;
  ingot_kernel_usage_t usage;
};

struct Measurement {
  double quantile(double fraction) const {
    double position = fraction * static_cast<double>(times.size() - 1);
    auto below = static_cast<size_t>(position);
    double above = times[std::min(below + 1, times.size() - 1)];
    return times[below] + (above - times[below]) * (position - static_cast<double>(below));
  }
  double mean() const {
    return std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size());
  }

  /// Of each call, in milliseconds, in ascending order.
  std::vector<double> times;
  std::vector<KernelTime> kernels;
};

/// The milliseconds of each call, of which there are at least `calls`, for at least `seconds`.
StatusOr<std::vector<double>> timeCalls(const Invocation &invocation, Observation &observation,
                                        size_t calls, double seconds) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times;
  double total = 0;
  while (times.size() < calls || total < seconds * 1000) {
    invocation.restart();
    Clock::time_point start = Clock::now();
    INGOT_TRY(observation.call(invocation).status());
    times.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    total += times.back();
  }
  return times;
}

/// Makes calls of its own, since reading the clock around each kernel slows them.
StatusOr<std::vector<KernelTime>> profileKernels(const Invocation &invocation,
                                                 Observation &observation, size_t calls) {
  ingot_program_t *program = invocation.program();
  ingot_program_set_profiling(program, 1);
  INGOT_TRY(timeCalls(invocation, observation, calls, 0).status());

  auto perCall = [&](auto total) {
    return static_cast<double>(total) / static_cast<double>(calls);
  };
  std::vector<KernelTime> kernels;
  for (size_t device = 0; device < invocation.moduleInfo().device_count; ++device) {
    const ingot_variant_info_t &variant = *ingot_program_variant(program, device);
    for (size_t index = 0; index < variant.kernel_count; ++index) {
      uint64_t count = 0;
      uint64_t nanoseconds = 0;
      INGOT_TRY(check(ingot_program_kernel_profile(program, device, index, &count, &nanoseconds)));
      double operations = 0;
      double bytes = 0;
      INGOT_TRY(check(ingot_program_kernel_work(program, device, index, &operations, &bytes)));
      ingot_kernel_usage_t usage = {};
      INGOT_TRY(check(ingot_program_kernel_usage(program, device, index, &usage)));
      if (count != 0)
        kernels.push_back({variant.kernels[index], invocation.moduleInfo().devices[device]->name,
                           perCall(count), perCall(nanoseconds) / 1e6, perCall(operations),
                           perCall(bytes), usage});
    }
  }
  std::ranges::sort(kernels, std::greater(), &KernelTime::milliseconds);
  return kernels;
}

void printAsText(const char *function, const Measurement &result) {
  auto duration = [&](double milliseconds) {
    return result.quantile(0.5) < 0.1 ? fixed(milliseconds * 1000, 2) + " us"
                                      : fixed(milliseconds, 3) + " ms";
  };
  std::cout << printable(function) << ": median " << duration(result.quantile(0.5)) << " (min "
            << duration(result.times.front()) << ", p90 " << duration(result.quantile(0.9))
            << ", max " << duration(result.times.back()) << "; "
            << countOf(result.times.size(), "call") << ")\n";
  if (result.kernels.empty())
    return;

  KernelTime total = {};
  for (const KernelTime &entry : result.kernels) {
    total.dispatches += entry.dispatches;
    total.milliseconds += entry.milliseconds;
    total.operations += entry.operations;
    total.bytes += entry.bytes;
  }
  bool hasUsage = std::ranges::any_of(
      result.kernels, [](const KernelTime &entry) { return entry.usage.occupancy != 0; });
  Row headings = hasUsage ? usageHeadings() : Row();
  std::vector<Row> rows = {concatRows(
      {{"time", "share", "calls", "GFLOP/s", "GB/s"}, headings, {"kernel", "source nodes"}})};
  auto addRow = [&](const KernelTime &entry, const std::string &name, const std::string &sources) {
    auto rate = [&](double amount) { return amount > 0 ? fixed(entry.rate(amount), 1) : ""; };
    rows.push_back(
        concatRows({{duration(entry.milliseconds),
                     fixed(100 * entry.milliseconds / total.milliseconds, 1) + "%",
                     fixed(entry.dispatches, 0), rate(entry.operations), rate(entry.bytes)},
                    entry.usage.occupancy != 0 ? describeUsage(*entry.kernel, entry.usage)
                                               : Row(headings.size()),
                    {name, sources}}));
  };
  for (const KernelTime &entry : result.kernels)
    addRow(entry, printable(entry.kernel->name), describeSources(*entry.kernel));
  addRow(total, "in all kernels", "");
  std::cout << '\n';
  printTable(rows, hasUsage ? "rrrrrrrrrll" : "rrrrrll");
}

void printAsJson(const char *function, const Measurement &result, bool withKernels) {
  Json json = {{"function", function},
               {"calls", result.times.size()},
               {"median_ms", result.quantile(0.5)},
               {"mean_ms", result.mean()},
               {"min_ms", result.times.front()},
               {"p90_ms", result.quantile(0.9)},
               {"max_ms", result.times.back()}};
  if (withKernels)
    json["kernels"] = toJsonArray(result.kernels, [](const KernelTime &entry) {
      return withUsage(entry.usage, {{"name", entry.kernel->name},
                                     {"device", entry.device},
                                     {"calls", entry.dispatches},
                                     {"time_ms", entry.milliseconds},
                                     {"operations", entry.operations},
                                     {"bytes", entry.bytes},
                                     {"gflop_per_s", entry.rate(entry.operations)},
                                     {"gb_per_s", entry.rate(entry.bytes)},
                                     {"sources", toJsonArray(sourcesOf(*entry.kernel))}});
    });
  printJson(json);
}

Status bench(const Flags &flags, Observation &observation) {
  if (flags.listDevices)
    return printDevices();
  if (flags.isAcrossRanks && flags.iterations == 0)
    return invalidArgument("--mpi needs --iterations, since all ranks must make the same calls");
  INGOT_TRY_ASSIGN(Invocation invocation, Invocation::prepare(flags));
  INGOT_TRY_ASSIGN(Invocation::Tensors outputs, observation.callClosely(invocation));
  INGOT_TRY(invocation.deliver(outputs, /*printRest=*/false));
  outputs.clear();

  double seconds = flags.iterations != 0 ? 0 : flags.seconds;
  INGOT_TRY(timeCalls(invocation, observation, 1, seconds / 5).status());
  Measurement result;
  INGOT_TRY_ASSIGN(result.times, timeCalls(invocation, observation,
                                           flags.iterations != 0 ? flags.iterations : 5, seconds));
  std::ranges::sort(result.times);
  if (flags.profile) {
    INGOT_TRY_ASSIGN(result.kernels, profileKernels(invocation, observation, result.times.size()));
  }

  const char *function = invocation.functionInfo().name;
  if (flags.json)
    printAsJson(function, result, flags.profile);
  else
    printAsText(function, result);
  return {};
}

} // namespace

int main(int argc, char **argv) {
  CommandLine commandLine(
      "ingot-bench", "Times a function of a compiled module: one call, waited for, after warm-up.",
      concat(valueHelp, "\n\nExample:\n"
                        "  ingot-bench model.ingot --input=1x3x224x224xf32 --threads=1 --profile"));
  Flags flags;
  flags.declare(commandLine);
  commandLine.option("--seconds", "X", flags.seconds,
                     "Measure for this long, and at least 5 calls (default: 1)");
  commandLine.option("--iterations", "N", flags.iterations, 1, "Measure exactly this many calls");
  commandLine.flag("--profile", flags.profile,
                   "Also list each kernel's time, speed and source nodes");
  commandLine.flag("--json", flags.json, "Print JSON");
  Observation observation;
  observation.declare(commandLine);
  return commandLine.run(argc, argv, [&] {
    return observation.run(flags, [&] { return bench(flags, observation); });
  });
}
