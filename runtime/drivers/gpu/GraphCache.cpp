#include "runtime/drivers/gpu/GraphCache.h"

#include "runtime/drivers/gpu/GpuDevice.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <variant>

namespace ingot::runtime {

static constexpr size_t mostShapes = 32;
static constexpr size_t mostRecent = 4;
/// More than `mostRecent`, so that calls which take turns cannot keep evicting each other's.
static constexpr size_t mostGraphsOfAShape = 8;
/// With barriers. Launching a graph costs as much as launching a few kernels.
static constexpr size_t fewestCommands = 6;

GraphCache::Signature::Signature(const CommandBuffer &commands) {
  auto add = [&](uint64_t word) {
    words.push_back(word);
    shape = (std::rotl(shape, 5) ^ word) * 0x9e3779b97f4a7c15;
  };
  auto addAddress = [&](const BufferRange &range) {
    words.push_back(reinterpret_cast<uintptr_t>(range.address()));
  };
  // A library may tie a copy or a fill to the allocation that was at its address.
  auto addAllocation = [&](const BufferRange &range) {
    add(range.length);
    addAddress(range);
    words.push_back(countGpuFrees());
  };

  starts.reserve(commands.commands().size() + 1);
  words.reserve(commands.commands().size() * 8);
  for (const Command &command : commands.commands()) {
    starts.push_back(words.size());
    add(command.index());
    if (const auto *dispatch = std::get_if<DispatchCommand>(&command)) {
      add(dispatch->ordinal);
      std::ranges::for_each(dispatch->count, add);
      std::ranges::for_each(commands.scalarsOf(*dispatch), add);
      std::ranges::for_each(commands.bindingsOf(*dispatch), addAddress);
    } else if (const auto *copy = std::get_if<CopyCommand>(&command)) {
      addAllocation(copy->source);
      addAllocation(copy->target);
    } else if (const auto *fill = std::get_if<FillCommand>(&command)) {
      add(fill->pattern);
      add(fill->patternBytes);
      addAllocation(fill->target);
    }
  }
  starts.push_back(words.size());
}

std::span<const uint64_t> GraphCache::Signature::wordsOf(Stretch stretch) const {
  return std::span(words).first(starts[stretch.end]).subspan(starts[stretch.begin]);
}

GraphCache::Stretch GraphCache::Signature::findCommon(std::span<const uint64_t> other) const {
  Stretch longest, current;
  for (size_t index = 0; other.size() == words.size() && index + 1 < starts.size(); ++index) {
    std::span<const uint64_t> own = wordsOf({index, index + 1});
    bool agrees = std::ranges::equal(own, other.subspan(starts[index], own.size()));
    current = {agrees ? current.begin : index + 1, index + 1};
    if (current.size() > longest.size())
      longest = current;
  }
  return longest;
}

GraphCache::Shape &GraphCache::findShape(const Signature &signature) {
  size_t commandCount = signature.starts.size() - 1;
  auto found = std::ranges::find_if(shapes, [&](const Shape &shape) {
    return shape.hash == signature.shape && shape.commandCount == commandCount;
  });
  if (found != shapes.end())
    shapes.splice(shapes.begin(), shapes, found);
  else
    shapes.push_front({signature.shape, commandCount});
  if (shapes.size() > mostShapes)
    shapes.pop_back();
  return shapes.front();
}

GraphCache::Choice GraphCache::choose(const CommandBuffer &commands, const Capture &capture) {
  if (commands.commands().size() < fewestCommands)
    return {};
  Signature signature(commands);
  std::lock_guard lock(mutex);
  Shape &shape = findShape(signature);

  Choice best;
  for (const auto &[choice, words] : shape.entries)
    if (choice.stretch.size() > best.stretch.size() &&
        std::ranges::equal(words, signature.wordsOf(choice.stretch)))
      best = choice;
  if (best.stretch.size() == shape.commandCount || shape.cannotBeCaptured)
    return best;

  Stretch common;
  for (const std::vector<uint64_t> &words : shape.recent)
    common = std::ranges::max(common, signature.findCommon(words), {}, &Stretch::size);
  bool isFull = shape.entries.size() == mostGraphsOfAShape;
  if (common.size() >= fewestCommands && common.size() > best.stretch.size() &&
      (!isFull || !best.graph)) {
    StatusOr<Gpu::Owned<Gpu::Graph>> graph = capture(common);
    shape.cannotBeCaptured = !graph.ok();
    if (graph.ok()) {
      best = {common, std::move(*graph)};
      std::span<const uint64_t> words = signature.wordsOf(common);
      shape.entries.push_front({best, {words.begin(), words.end()}});
      if (isFull)
        shape.entries.pop_back();
    }
  }
  shape.recent.push_front(std::move(signature.words));
  if (shape.recent.size() > mostRecent)
    shape.recent.pop_back();
  return best;
}

} // namespace ingot::runtime
