#include "runtime/drivers/gpu/EditedGraphs.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <variant>

namespace ingot::runtime {

static constexpr size_t mostEntries = 16;
static constexpr size_t fewestDispatches = 6;

EditedGraphs::Entry &EditedGraphs::findEntry(std::vector<int64_t> kernels) {
  if (auto found = std::ranges::find(entries, kernels, &Entry::kernels); found != entries.end())
    entries.splice(entries.begin(), entries, found);
  else
    entries.push_front({std::move(kernels)});
  if (entries.size() > mostEntries)
    entries.pop_back();
  return entries.front();
}

StatusOr<GraphCache::SharedGraph> EditedGraphs::replay(const CommandBuffer &commands, Gpu &gpu,
                                                       Gpu::Stream *stream, const Capture &capture,
                                                       const Edit &edit) {
  GraphCache::SharedGraph none;
  std::vector<int64_t> kernels;
  std::vector<const DispatchCommand *> dispatches;
  Words words;
  std::vector<size_t> starts = {0};
  for (const Command &command : commands.commands()) {
    const auto *dispatch = std::get_if<DispatchCommand>(&command);
    if (!dispatch && !std::holds_alternative<BarrierCommand>(command))
      return none;
    kernels.push_back(dispatch ? int64_t{dispatch->ordinal} : -1);
    if (!dispatch)
      continue;
    dispatches.push_back(dispatch);
    words.insert(words.end(), dispatch->count.begin(), dispatch->count.end());
    std::ranges::copy(commands.scalarsOf(*dispatch), std::back_inserter(words));
    for (const BufferRange &binding : commands.bindingsOf(*dispatch))
      words.push_back(reinterpret_cast<uintptr_t>(binding.address()));
    starts.push_back(words.size());
  }
  if (dispatches.size() < fewestDispatches)
    return none;
  auto findChanged = [&](const Words &before) {
    std::vector<size_t> changed;
    for (size_t index = 0; index < dispatches.size(); ++index)
      if (before.size() != words.size() ||
          !std::equal(&words[starts[index]], words.data() + starts[index + 1],
                      &before[starts[index]]))
        changed.push_back(index);
    return changed;
  };

  // The lock lasts until the replay is queued, after which edits no longer reach it.
  std::lock_guard lock(mutex);
  Entry &entry = findEntry(std::move(kernels));
  // An edit costs about as much as a launch, and the GPU waits for all of them.
  bool isSimilar = 2 * findChanged(std::exchange(entry.latest, words)).size() <= dispatches.size();
  if (!isSimilar || entry.hasFailed)
    return none;

  Status prepared;
  if (entry.captured.graph) {
    for (size_t index : findChanged(entry.inGraph))
      if (prepared.ok())
        prepared =
            edit(entry.captured.graph.get(), entry.captured.nodes[index], *dispatches[index]);
  } else if (StatusOr<Captured> captured = capture(); captured.ok()) {
    entry.captured = std::move(*captured);
  } else {
    prepared = captured.status();
  }
  // Launching the kernels one by one then works, or tells what is wrong with them.
  if (!prepared.ok()) {
    entry.hasFailed = true;
    entry.captured = {};
    return none;
  }
  entry.inGraph = std::move(words);
  INGOT_TRY(gpu.replay(stream, entry.captured.graph.get()));
  return entry.captured.graph;
}

} // namespace ingot::runtime
