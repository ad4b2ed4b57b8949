#pragma once

#include "dialects/SIMT/SIMTDialect.h"
#include "passes/codegen/gpu/GpuExport.h"

#include <functional>

namespace ingot::codegen {

/// A tensor of the kernel, seen as `[batch..., positions, depth]`, and the best way to read it.
class TileSource {
public:
  using IndexMap = std::function<Index(const Index &)>;

  /// `toTensor` gives the tensor's own index. For a packed tensor, it gives the offset. Floats
  /// are rounded to `element`, if that is given.
  TileSource(GpuDrafts &drafts, mlir::Value tensor, Shape shape, IndexMap toTensor,
             mlir::Type element = {});

  mlir::Type getElementType() const { return element; }
  size_t getPositionAxis() const { return shape.size() - 2; }
  size_t getDepthAxis() const { return shape.size() - 1; }
  /// The axis along which neighbours are nearest in memory.
  size_t getFastAxis() const { return alongDepth ? getDepthAxis() : getPositionAxis(); }

  /// The `width` elements from `index` along the fast axis. Outside the shape they are zero.
  mlir::Value read(GpuExport &code, const Index &index) const;
  /// Where they are, if the source `isInMemory`.
  PaddedAddress locate(GpuExport &code, const Index &index) const;
  /// Computes here the divisions that reading at `index` takes, for a loop to reuse.
  void prepare(GpuExport &code, const Index &index) const;

  struct BulkView {
    simt::DescriptorAttr descriptor;
    /// The source's axis for each of the view's dimensions.
    llvm::SmallVector<size_t> axes;
  };
  /// The view from which to copy boxes that are `boxWidth` along the fast axis, if there is one.
  std::optional<BulkView> findBulkView(GpuExport &code, int64_t boxWidth, int64_t boxHeight) const;

  Shape shape;
  bool alongDepth = true;
  /// The elements of one access, which starts at a multiple of this.
  int64_t width = 1;
  /// Whether aligned chunks of 16 bytes are there to be copied, with nothing to compute.
  bool isInMemory = false;

private:
  mlir::Value evaluate(GpuExport &code, const Index &index) const;
  std::optional<PaddedAddress> findAddress(GpuExport &code, const Index &index) const;
  /// Writes a trial access, and calls `use` with its index.
  GpuExport &probe(GpuDrafts &drafts, size_t axis, int64_t lanes,
                   llvm::function_ref<void(GpuExport &, const Index &)> use) const;
  int64_t findWidth(GpuDrafts &drafts, size_t axis) const;

  bool rounds() const { return element != mlir::getElementTypeOrSelf(tensor); }

  mlir::Value tensor;
  mlir::Type element;
  IndexMap toTensor;
};

} // namespace ingot::codegen
