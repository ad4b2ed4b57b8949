#pragma once

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Dialect.h"

#include "dialects/SIMT/SIMTDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/SIMT/SIMTAttrs.h.inc"

namespace ingot::simt {

/// On an export and its function: the descriptors that it is passed, in order.
inline constexpr llvm::StringLiteral kDescriptorsAttr = "simt.descriptors";
/// On an export: the most scratch memory that it uses.
inline constexpr llvm::StringLiteral kScratchBytesAttr = "simt.scratch_bytes";
/// On an export: how many neighbouring workgroups form a cluster.
inline constexpr llvm::StringLiteral kClusterSizeAttr = "simt.cluster_size";

} // namespace ingot::simt
