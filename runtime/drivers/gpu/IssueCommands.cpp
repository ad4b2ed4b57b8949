#include "runtime/drivers/gpu/IssueCommands.h"

#include "runtime/drivers/gpu/GpuDevice.h"
#include "runtime/drivers/gpu/GpuExecutable.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <typeinfo>
#include <utility>
#include <variant>

namespace ingot::runtime {
namespace {

/// A stream runs its commands in order, which makes barriers free.
class Issuer {
public:
  Issuer(const CommandBuffer &commands, Gpu &gpu, Gpu::Stream *stream)
      : commands(commands), gpu(gpu), stream(stream) {}

  Status issue(std::span<const Command> some) {
    for (const Command &command : some)
      INGOT_TRY(std::visit(*this, command));
    return {};
  }

  Status operator()(const DispatchCommand &command) {
    Status status = dispatch(command);
    if (status.ok())
      return {};
    return status.within("kernel ", quote(command.kernelName()));
  }

  Status operator()(const CopyCommand &copy) const {
    Gpu::Place source = placeOf(copy.source);
    Gpu::Place target = placeOf(copy.target);
    uint64_t length = copy.source.length;
    for (const Gpu *other : {source.gpu, target.gpu})
      if (other && typeid(*other) != typeid(gpu))
        return invalidArgument(gpu.uri(), " cannot reach ", other->uri(),
                               ", which is another vendor's; copy through the host");
    if (copy.source.buffer == copy.target.buffer) {
      if (source.address == target.address)
        return {};
      if (source.address < target.address + length && target.address < source.address + length)
        return invalidArgument(gpu.uri(), " cannot copy between ranges that overlap");
    }
    return gpu.copy(stream, source, target, length);
  }

  Status operator()(const FillCommand &fill) const {
    INGOT_TRY(requireOwnMemory(fill.target));
    std::byte *target = fill.target.address();
    uint64_t length = fill.target.length;
    auto low = static_cast<uint32_t>(fill.pattern);
    uint32_t width = fill.patternBytes == 8 && fill.pattern >> 32 == low ? 4 : fill.patternBytes;
    if (width <= 4 && reinterpret_cast<uintptr_t>(target) % width == 0)
      return gpu.fill(stream, target, low, width, length / width);

    // There is no call for any other pattern, so write it once and keep doubling it.
    for (uint32_t byte = 0; byte < width; ++byte)
      INGOT_TRY(gpu.fill(stream, target + byte, static_cast<uint8_t>(fill.pattern >> (8 * byte)),
                         /*patternBytes=*/1, /*count=*/1));
    for (uint64_t done = width; done < length; done *= 2)
      INGOT_TRY(
          gpu.copy(stream, {target, &gpu}, {target + done, &gpu}, std::min(done, length - done)));
    return {};
  }

  Status operator()(const BarrierCommand &) const { return {}; }

  Status edit(Gpu::Graph *graph, Gpu::Node *node, const DispatchCommand &command) {
    INGOT_TRY_ASSIGN(GpuExecutable::Launch launch, prepare(command));
    return gpu.edit(graph, node, *launch.kernel, launch.count, launch.size, arguments);
  }

private:
  Status dispatch(const DispatchCommand &command) {
    INGOT_TRY_ASSIGN(GpuExecutable::Launch launch, prepare(command));
    return gpu.launch(stream, *launch.kernel, launch.count, launch.size, arguments);
  }

  StatusOr<GpuExecutable::Launch> prepare(const DispatchCommand &command) {
    const auto *executable = dynamic_cast<const GpuExecutable *>(command.executable);
    if (!executable)
      return invalidArgument("it was not loaded on ", gpu.uri());
    if (command.scratchBytes != 0)
      return invalidArgument("it asks for scratch memory, which only host devices have");
    arguments.clear();
    for (const BufferRange &binding : commands.bindingsOf(command)) {
      INGOT_TRY(requireOwnMemory(binding));
      arguments.push_back(reinterpret_cast<uintptr_t>(binding.address()));
    }
    for (int64_t scalar : commands.scalarsOf(command))
      arguments.push_back(scalar);
    return executable->prepare(gpu, command.ordinal, command.count, arguments);
  }

  Status requireOwnMemory(const BufferRange &range) const {
    const std::string &home = range.buffer->device().info().uri;
    if (home == gpu.uri())
      return {};
    return invalidArgument(gpu.uri(), " cannot use the memory of ", home);
  }

  const CommandBuffer &commands;
  Gpu &gpu;
  Gpu::Stream *stream;
  std::vector<uint64_t> arguments;
};

/// Captures commands as a graph, in which those between two barriers are on branches of their own
/// if the GPU supports that.
class GraphBuilder {
public:
  /// With `nodes`, the commands are dispatches, the graph is editable, and their nodes go there.
  GraphBuilder(const CommandBuffer &commands, Gpu &gpu, std::vector<Gpu::Node *> *nodes = nullptr)
      : commands(commands), gpu(gpu), nodes(nodes) {}

  StatusOr<Gpu::Owned<Gpu::Graph>> build(std::span<const Command> some) {
    // The queue's own stream stays out of this, since another thread may be waiting for it.
    INGOT_TRY_ASSIGN(streams.emplace_back(), gpu.createStream());
    INGOT_TRY_ASSIGN(event, gpu.createEvent(Gpu::EventKind::Spinning));
    INGOT_TRY(gpu.beginCapture(streams.front().get()));
    Status added;
    for (auto next = some.begin(); next != some.end() && added.ok();) {
      auto end = std::find_if(next, some.end(), isBarrier);
      added = addSideBySide({next, end});
      next = std::find_if_not(end, some.end(), isBarrier);
    }
    StatusOr<Gpu::Owned<Gpu::Graph>> graph =
        gpu.endCapture(streams.front().get(), nodes != nullptr);
    INGOT_TRY(added);
    return graph;
  }

private:
  static constexpr size_t mostBranches = 4;

  static bool isBarrier(const Command &command) {
    return std::holds_alternative<BarrierCommand>(command);
  }

  /// Such kernels share that memory, so they must run in turn.
  static bool usesScratch(const Command &command) {
    const auto *dispatch = std::get_if<DispatchCommand>(&command);
    return dispatch && dispatch->executable->exports()[dispatch->ordinal].scratchBytes != 0;
  }

  Status addSideBySide(std::span<const Command> group) {
    bool allowsBranches = gpu.info().graphSupport == GraphSupport::Branched;
    size_t branches = allowsBranches ? std::min(group.size(), mostBranches) : 1;
    while (streams.size() < branches) {
      INGOT_TRY_ASSIGN(streams.emplace_back(), gpu.createStream());
    }
    for (size_t branch = 1; branch < branches; ++branch)
      INGOT_TRY(order(0, branch));
    Status issued;
    for (size_t index = 0; index < group.size() && issued.ok(); ++index) {
      size_t branch = usesScratch(group[index]) ? 0 : index % branches;
      issued = add(group[index], streams[branch].get());
    }
    for (size_t branch = 1; branch < branches; ++branch)
      INGOT_TRY(order(branch, 0));
    return issued;
  }

  Status add(const Command &command, Gpu::Stream *stream) {
    INGOT_TRY(Issuer(commands, gpu, stream).issue({&command, 1}));
    if (nodes) {
      INGOT_TRY_ASSIGN(nodes->emplace_back(), gpu.findLastNode(stream));
    }
    return {};
  }

  Status order(size_t earlier, size_t later) {
    INGOT_TRY(gpu.record(streams[earlier].get(), event.get()));
    return gpu.await(streams[later].get(), event.get());
  }

  const CommandBuffer &commands;
  Gpu &gpu;
  std::vector<Gpu::Node *> *nodes;
  std::vector<Gpu::Owned<Gpu::Stream>> streams;
  Gpu::Owned<Gpu::Event> event;
};

/// The executable of every dispatch, or null if they have none in common.
GpuExecutable *findExecutable(const CommandBuffer &commands) {
  Executable *common = nullptr;
  for (const Command &command : commands.commands()) {
    const auto *dispatch = std::get_if<DispatchCommand>(&command);
    if (dispatch && common && dispatch->executable != common)
      return nullptr;
    if (dispatch)
      common = dispatch->executable;
  }
  return dynamic_cast<GpuExecutable *>(common);
}

} // namespace

bool leavesGpu(const CommandBuffer &commands, const Gpu &gpu) {
  return std::ranges::any_of(commands.commands(), [&](const Command &command) {
    const auto *copy = std::get_if<CopyCommand>(&command);
    return copy && (copy->source.buffer->device().info().uri != gpu.uri() ||
                    copy->target.buffer->device().info().uri != gpu.uri());
  });
}

Status issuePlainly(const CommandBuffer &commands, std::span<const Command> some, Gpu &gpu,
                    Gpu::Stream *stream) {
  return Issuer(commands, gpu, stream).issue(some);
}

Status issueCommands(const CommandBuffer &commands, Gpu &gpu, Gpu::Stream *stream,
                     IssuedCommands &issued) {
  Issuer issuer(commands, gpu, stream);
  std::span<const Command> all = commands.commands();
  GpuExecutable *executable = findExecutable(commands);
  if (gpu.info().graphSupport == GraphSupport::None || !executable || !executable->isOn(gpu) ||
      leavesGpu(commands, gpu))
    return issuer.issue(all);

  auto [stretch, graph] = executable->graphs.choose(commands, [&](GraphCache::Stretch wanted) {
    return GraphBuilder(commands, gpu).build(all.subspan(wanted.begin, wanted.size()));
  });
  if (2 * stretch.size() < all.size() && gpu.editsGraphs()) {
    auto capture = [&]() -> StatusOr<EditedGraphs::Captured> {
      EditedGraphs::Captured captured;
      INGOT_TRY_ASSIGN(captured.graph, GraphBuilder(commands, gpu, &captured.nodes).build(all));
      return captured;
    };
    INGOT_TRY_ASSIGN(issued.graph,
                     executable->editedGraphs.replay(commands, gpu, stream, capture,
                                                     std::bind_front(&Issuer::edit, &issuer)));
    if (issued.graph)
      return {};
  }
  issued.graph = graph;
  INGOT_TRY(issuer.issue(all.first(stretch.begin)));
  if (graph)
    INGOT_TRY(gpu.replay(stream, graph.get()));
  return issuer.issue(all.subspan(stretch.end));
}

} // namespace ingot::runtime
