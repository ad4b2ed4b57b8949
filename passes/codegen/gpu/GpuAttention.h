// The two ways in which a GPU runs attention.
#pragma once

#include "passes/codegen/common/AttentionTerms.h"
#include "passes/codegen/gpu/Generators.h"

namespace ingot::codegen {

inline Polynomial countBlocks(const Attention &attention, int64_t height) {
  return product(attention.batch) * ceilDiv(attention.rows, height);
}

class GpuAttentionTerms : public AttentionTerms {
public:
  GpuAttentionTerms(GpuExport &code, const Attention &attention)
      : AttentionTerms(code, attention), code(code) {}

  /// Sets `batch` for one of the blocks of `height` rows, and returns its first row.
  Polynomial enterBlock(const Polynomial &number, int64_t height);

  /// By the hardware's own instruction, which is good to about two ulp.
  mlir::Value getPowerOfTwo(mlir::Value exponent);
  mlir::Value getWeight(mlir::Value score, mlir::Value peak);
  /// The greater of the two that is not NaN.
  mlir::Value raise(mlir::Value peak, mlir::Value score) {
    return combine<mlir::arith::MaxNumFOp>(peak, score);
  }

private:
  GpuExport &code;
};

GpuSchedules generateGpuAttention(GpuDrafts &drafts, const Attention &attention);

struct StreamPlan {
  /// The features in one access.
  int64_t width = 1;
  int64_t teamSize = 1;
  int64_t rowsInTeam = 1;
  int64_t keySplits = 1;
  /// The keys that a team takes between two changes of its peaks.
  int64_t keysInStep = 1;
  /// How many workgroups split the keys again.
  int64_t workgroups = 1;
};

void writeStreamingAttention(GpuExport &code, const Attention &attention, const StreamPlan &plan);

/// Flash attention on matrix instructions, as guarded exports followed by one with no guard. There
/// are none if the target or the element types do not allow it.
llvm::SmallVector<GpuExport *> writeFlashAttention(GpuDrafts &drafts, const Attention &attention);

} // namespace ingot::codegen
