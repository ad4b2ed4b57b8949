#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace ingot {

/// Owns standard error during a compile. On a terminal, a line of progress appears after a second,
/// stays below the messages, and is erased at the end.
class Console {
public:
  Console();
  ~Console();

  void print(const char *message);
  void setProgress(std::string text);

private:
  void showProgress();
  void eraseProgress();

  std::mutex mutex;
  std::condition_variable finished;
  std::string progress;
  bool isFinished = false;
  bool isProgressVisible = false;
  std::thread ticker;
};

} // namespace ingot
