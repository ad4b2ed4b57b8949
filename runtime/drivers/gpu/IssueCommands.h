#pragma once

#include "runtime/base/Status.h"
#include "runtime/drivers/gpu/Gpu.h"
#include "runtime/drivers/gpu/GraphCache.h"
#include "runtime/hal/CommandBuffer.h"

#include <span>

namespace ingot::runtime {

/// What commands use until they have run.
struct IssuedCommands {
  GraphCache::SharedGraph graph;
};

/// Whether a copy involves memory that is not `gpu`'s. Issuing that may wait for all earlier work.
bool leavesGpu(const CommandBuffer &commands, const Gpu &gpu);

/// Puts `commands` on `stream`, in a graph as far as they have been seen before. After a failure,
/// those before it are there and will run.
Status issueCommands(const CommandBuffer &commands, Gpu &gpu, Gpu::Stream *stream,
                     IssuedCommands &issued);

/// Puts `some` of `commands` on `stream`, one by one.
Status issuePlainly(const CommandBuffer &commands, std::span<const Command> some, Gpu &gpu,
                    Gpu::Stream *stream);

} // namespace ingot::runtime
