#include "tools/ingot-compile/Console.h"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <system_error>
#include <unistd.h>
#include <utility>

namespace ingot {

Console::Console() {
  const char *terminal = std::getenv("TERM");
  if (!isatty(STDERR_FILENO) || (terminal && std::string_view(terminal) == "dumb"))
    return;
  try {
    ticker = std::thread(&Console::showProgress, this);
  } catch (const std::system_error &) { // NOLINT(bugprone-empty-catch)
    // The compile can proceed without a progress line.
  }
}

Console::~Console() {
  {
    std::scoped_lock lock(mutex);
    isFinished = true;
    eraseProgress();
  }
  finished.notify_one();
  if (ticker.joinable())
    ticker.join();
}

void Console::print(const char *message) {
  std::scoped_lock lock(mutex);
  eraseProgress();
  std::fprintf(stderr, "%s\n", message);
}

void Console::setProgress(std::string text) {
  std::scoped_lock lock(mutex);
  progress = std::move(text);
  if (progress.empty())
    eraseProgress();
}

void Console::showProgress() {
  using namespace std::chrono_literals;
  auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex);
  for (auto delay = 1000ms; !finished.wait_for(lock, delay, [&] { return isFinished; });
       delay = 100ms) {
    if (progress.empty())
      continue;
    std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::fprintf(stderr, "\r%s, %.1f s\033[K", progress.c_str(), elapsed.count());
    isProgressVisible = true;
  }
}

void Console::eraseProgress() {
  if (std::exchange(isProgressVisible, false))
    std::fputs("\r\033[K", stderr);
}

} // namespace ingot
