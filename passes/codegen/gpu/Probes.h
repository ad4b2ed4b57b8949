// What a generator asks before it settles on a schedule.
#pragma once

#include "passes/codegen/gpu/GpuExport.h"
#include "passes/shapes/Guesses.h"

namespace ingot::codegen {

/// How many elements of the type one 16-byte access moves.
int64_t getAccessWidth(mlir::Type elementType);

/// The lanes for which the kernel's narrowest element takes one access, and no other more than two.
int64_t getWidestVector(flow::KernelOp kernel);

/// The most lanes, from `most` down by halves, that divide `length` and for which `write` emits
/// only whole vectors.
int64_t findVectorWidth(GpuDrafts &drafts, int64_t most, const Polynomial &length,
                        llvm::function_ref<void(GpuExport &, int64_t width)> write);

/// How many of the loads behind `inputs`, which belong to one generic, would not be coalesced if
/// threads ran along the innermost of `loops`. Without a loop to run along, more than any count.
int countStridedLoads(GpuDrafts &drafts, llvm::ArrayRef<mlir::OpOperand *> inputs,
                      llvm::ArrayRef<int64_t> loops);
/// The same for what `read` loads at an index within `extents`.
int countStridedLoads(GpuDrafts &drafts, Shape extents, int64_t along,
                      llvm::function_ref<void(GpuExport &, const Index &)> read);

} // namespace ingot::codegen
