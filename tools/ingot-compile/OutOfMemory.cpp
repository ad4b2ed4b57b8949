// Makes the process exit with a message and status 1 when it runs out of memory.
//
// LLVM and MLIR cannot recover from a failed allocation: they are built without exception cleanup,
// abort when malloc fails, and in places use its null result. The output file has no name until it
// is complete, so exiting at once leaves the previous output intact.

#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <new>
#include <string_view>
#include <sys/mman.h>
#include <sys/resource.h>
#include <tuple>
#include <unistd.h>

namespace {

[[noreturn]] void exitOutOfMemory() {
  constexpr std::string_view kMessage = "error: out of memory; raise the process's limit (ulimit "
                                        "-v, ulimit -d), or use --threads=1\n";
  std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(1);
}

bool isMemoryExhausted() {
  constexpr size_t kProbeSize = size_t{2} << 20;
  return errno == ENOMEM || mmap(nullptr, kProbeSize, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
}

/// A crash with memory to spare is a bug, and still ends the process by its signal.
void handleCrash(int signalNumber) {
  if (isMemoryExhausted())
    exitOutOfMemory();
  std::ignore = std::signal(signalNumber, SIG_DFL);
  std::ignore = std::raise(signalNumber);
}

bool hasLimit(int resource) {
  rlimit limit = {};
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

void installHandlers() {
  std::set_new_handler(exitOutOfMemory);
  if (!hasLimit(RLIMIT_AS) && !hasLimit(RLIMIT_DATA))
    return;
  // The fault may be that the main thread's stack cannot grow.
  static std::array<std::byte, size_t{64} << 10> handlerStack;
  stack_t stack = {.ss_sp = handlerStack.data(), .ss_flags = 0, .ss_size = handlerStack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_handler = handleCrash;
  action.sa_flags = SA_ONSTACK;
  for (int signalNumber : {SIGABRT, SIGSEGV})
    sigaction(signalNumber, &action, nullptr);
}

/// Runs before the static constructors of the shared libraries, which allocate too.
[[gnu::section(".preinit_array"), gnu::used]] void (*const kInstallHandlers)() = installHandlers;

} // namespace
