#include "passes/codegen/cpu/Export.h"

#include "dialects/Util/Storage.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace ingot::codegen {

CpuTraits::CpuTraits(hal::TargetAttr target)
    : target(target), lanes(target.getInteger("lanes", 4)),
      vectorRegisters(target.getInteger("vector_registers", 16)),
      l1Bytes(target.getInteger("l1_bytes", 32 << 10)),
      l2Bytes(target.getInteger("l2_bytes", 512 << 10)), interpreted(target.getFamily() == "vmvx") {
}

Export::Export(flow::KernelOp kernel, ShapeAnalysis &shapes)
    : Draft(kernel, shapes,
            {.beforeScalars = {getBufferType(IntegerType::get(kernel.getContext(), 8))},
             .afterScalars = SmallVector<Type>(2, IndexType::get(kernel.getContext()))}) {}

void Export::forEachItem(const Polynomial &count, const Polynomial &cost,
                         function_ref<void(const Polynomial &, const Polynomial &)> body) {
  // About a microsecond: less is not worth handing to another thread.
  constexpr int64_t kWorkgroupCost = 8192;
  Polynomial perWorkgroup = max(floorDiv(kWorkgroupCost, max(cost, 1)), 1);
  workgroups = ceilDiv(count, perWorkgroup);
  if (workgroups == 1) {
    builder.loop(0, count, [&](const Polynomial &item) { body(item, 0); });
    return;
  }
  ValueRange range = function->getArguments().take_back(2);
  Polynomial first = shapes.getPool().getExtent(range[0]) * perWorkgroup;
  Polynomial last = min(shapes.getPool().getExtent(range[1]) * perWorkgroup, count);
  builder.loop(first, last, [&](const Polynomial &item) { body(item, first); });
}

Values Export::forEachVector(const Polynomial &extent, int64_t width, Tail tail, ValueRange carried,
                             KernelBuilder::LoopBody body) {
  if (needsScalarCode(kernel))
    width = 1;
  auto emit = [&](const Polynomial &vector, int64_t lanes, const Polynomial &active,
                  ValueRange values) {
    return builder.withLanes(
        lanes, active, [&](const Polynomial &lane) { return body(vector * width + lane, values); });
  };
  Polynomial whole = floorDiv(extent, width);
  Values results =
      builder.loop(0, whole, carried, [&](const Polynomial &vector, ValueRange values) {
        return emit(vector, width, width, values);
      });

  Polynomial left = extent - whole * width;
  if (left == 0)
    return results;
  // A narrow store is several times faster than a masked one on some CPUs.
  int64_t lanes = tail == Tail::Narrow ? left.getConstant().value_or(width) : width;
  return builder.when(builder.less(0, left), results,
                      [&] { return emit(whole, lanes, left, results); });
}

void Export::forEachVector(const Polynomial &extent, int64_t width,
                           function_ref<void(const Polynomial &)> body) {
  forEachVector(extent, width, Tail::Narrow, {}, [&](const Polynomial &index, ValueRange) {
    body(index);
    return Values();
  });
}

Values Export::forEachUnrolled(ArrayRef<Polynomial> extents, int64_t copies, ValueRange carried,
                               KernelBuilder::NestBody body) {
  size_t unrolled = 0;
  while (unrolled < extents.size() &&
         product(extents.take_back(unrolled + 1)).getConstant().value_or(copies + 1) <= copies)
    ++unrolled;
  ArrayRef<Polynomial> inner = extents.take_back(unrolled);
  auto unroll = [&](const Index &outer, ValueRange before) {
    Values values(before);
    for (int64_t copy : llvm::seq(product(inner).getConstant().value_or(0))) {
      Index index = outer;
      index.append(delinearize(copy, inner));
      values = body(index, values);
    }
    return values;
  };
  return builder.loopNest(extents.drop_back(unrolled), carried, unroll);
}

void Export::forEachPanelShape(const Polynomial &panel, int64_t width, const Polynomial &columns,
                               function_ref<void(const Polynomial &, const Polynomial &)> body) {
  Polynomial whole = floorDiv(columns, width);
  if (whole != 0)
    builder.when(builder.less(panel, whole), [&] { body(panel * width, width); });
  if (Polynomial left = columns - whole * width; left != 0)
    builder.when(builder.less(whole - 1, panel), [&] { body(whole * width, left); });
}

Value Export::allocateScratch(Type elementType, const Polynomial &count) {
  constexpr int64_t kAlignment = 64;
  Value start = builder.get(scratchBytes);
  scratchBytes += ceilDiv(count * util::getElementBytes(elementType), kAlignment) * kAlignment;
  return memref::ViewOp::create(builder, getBufferType(elementType),
                                function->getArgument(countBindings()), start, builder.get(count));
}

void Export::commit(OpBuilder &variantBuilder, StringRef name) {
  func::ReturnOp::create(builder);
  createExport(variantBuilder, name, guardSlack, workgroups, scratchBytes);
  function->setName(name);
  variantBuilder.insert(function.release());
}

} // namespace ingot::codegen
