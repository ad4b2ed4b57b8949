#include "runtime/trace/Watch.h"

#include "runtime/base/Fork.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace ingot::runtime {
namespace {

/// Process-local, since a forked child has none of the threads that its parent watched.
struct Watches {
  static Watches &get() { return getProcessLocal<Watches>(); }

  std::mutex mutex;
  std::vector<const Watch::Look *> looks;
};

} // namespace

Watch::Watch(Look function) : look(std::move(function)) {
  std::lock_guard lock(Watches::get().mutex);
  Watches::get().looks.push_back(&look);
}

Watch::~Watch() {
  std::lock_guard lock(Watches::get().mutex);
  std::erase(Watches::get().looks, &look);
}

std::vector<Unfinished> listUnfinished() {
  std::vector<Unfinished> found;
  std::lock_guard lock(Watches::get().mutex);
  for (const Watch::Look *look : Watches::get().looks)
    if (std::optional<Unfinished> work = (*look)())
      found.push_back(std::move(*work));
  std::ranges::sort(found, {}, [](const Unfinished &work) { return work.track->id(); });
  return found;
}

std::string describeUnfinished() {
  return join(listUnfinished(), "", [](const Unfinished &work) {
    return concat("; device ", printable(work.track->name()), " is in ", work.command);
  });
}

} // namespace ingot::runtime
