#include "tools/client/Observation.h"

#include "runtime/base/Exceptions.h"
#include "tools/client/Destinations.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <semaphore.h>
#include <thread>
#include <unistd.h>
#include <utility>

namespace ingot::client {
namespace {

/// While it lives, SIGINT and SIGTERM end the process only after `lastWords`. A second one does not
/// wait for that.
class Interruptions {
public:
  explicit Interruptions(std::function<void()> lastWords) {
    sem_init(&arrived, 0, 0);
    listener = std::jthread([lastWords = std::move(lastWords)] {
      while (sem_wait(&arrived) != 0) {
      }
      if (int number = caught) {
        lastWords();
        (void)std::raise(number);
      }
    });
    struct sigaction action = {};
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    action.sa_handler = [](int number) {
      caught = number;
      sem_post(&arrived);
    };
    for (int number : {SIGINT, SIGTERM})
      if (struct sigaction old = {};
          sigaction(number, nullptr, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(number, &action, nullptr);
  }
  Interruptions(const Interruptions &) = delete;
  Interruptions &operator=(const Interruptions &) = delete;
  ~Interruptions() { sem_post(&arrived); }

private:
  static inline sem_t arrived;
  static inline std::atomic<int> caught = 0;
  std::jthread listener;
};

} // namespace

void Observation::declare(CommandLine &commandLine) {
  commandLine.option("--trace", "FILE.json", traceFile,
                     "Write a timeline for Perfetto or Tracy, even if the run fails");
  commandLine.option("--timeout", "SECONDS", timeoutSeconds,
                     "Give up on a call after this long, and say where it is stuck");
}

Status Observation::saveTrace() const {
  return trace ? check(ingot_trace_save(trace.get(), traceFile.c_str())).within("--trace")
               : Status();
}

void Observation::saveTraceOrComplain() const {
  if (Status saved = saveTrace(); !saved.ok())
    std::cerr << "error: " << saved.message() << '\n';
}

Status Observation::run(const InvocationFlags &flags, const std::function<Status()> &body) {
  INGOT_TRY(checkDestinations(flags, traceFile));
  std::optional<Interruptions> interruptions;
  if (!traceFile.empty()) {
    INGOT_TRY_ASSIGN(trace, make<ingot_trace_t>(ingot_trace_start, 0));
    interruptions.emplace([this] { saveTraceOrComplain(); });
  }
  INGOT_TRY_ASSIGN(auto over, make<ingot_fence_t>(ingot_fence_create));
  std::jthread watchdog;
  if (timeoutSeconds > 0)
    watchdog = std::jthread([&] { watch(over.get()); });
  Status outcome = runtime::catchExceptions(body);
  (void)check(ingot_fence_signal(over.get()));
  if (outcome.ok())
    return saveTrace();
  saveTraceOrComplain();
  return outcome;
}

void Observation::watch(ingot_fence_t *over) const {
  auto secondsLeft = [&] {
    Clock::time_point began = callBegan, now = Clock::now();
    return timeoutSeconds - std::chrono::duration<double>(now - std::min(began, now)).count();
  };
  // A wait that times out says what the devices are in. For that it asks the library of a GPU that
  // is stuck, which may not answer either, so an alarm stands behind it.
  auto wait = [&](double seconds) {
    constexpr unsigned graceSeconds = 60;
    seconds = std::clamp(seconds, 1e-3, 1e3);
    alarm(static_cast<unsigned>(seconds) + graceSeconds);
    return check(ingot_fence_wait(over, static_cast<int64_t>(seconds * 1e9)));
  };
  Status stuck;
  do {
    stuck = wait(secondsLeft());
    if (stuck.ok()) {
      alarm(0);
      return;
    }
  } while (secondsLeft() > 0);

  bool namesDevice = stuck.message().find("; device ") != std::string::npos;
  std::cerr << "error: " << stuck.message()
            << (namesDevice
                    ? ""
                    : "; no device is busy just now, so the host program is looping or waiting")
            << '\n';
  saveTraceOrComplain();
  std::_Exit(1);
}

StatusOr<Invocation::Tensors> Observation::call(const Invocation &invocation) {
  if (timeoutSeconds == 0)
    return invocation.call();
  callBegan = Clock::now();
  StatusOr<Invocation::Tensors> outputs = invocation.call();
  callBegan = Clock::time_point::max();
  return outputs;
}

StatusOr<Invocation::Tensors> Observation::callClosely(const Invocation &invocation) {
  ingot_program_set_profiling(invocation.program(), timeoutSeconds > 0 ? 1 : 0);
  StatusOr<Invocation::Tensors> outputs = call(invocation);
  ingot_program_set_profiling(invocation.program(), 0);
  return outputs;
}

} // namespace ingot::client
