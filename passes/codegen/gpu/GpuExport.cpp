#include "passes/codegen/gpu/GpuExport.h"

#include "dialects/SIMT/SIMTOps.h"
#include "dialects/Util/Storage.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "passes/codegen/gpu/Passes.h"
#include "runtime/format/GpuScratch.h"

using namespace mlir;

namespace ingot::codegen {

/// Enough to fill the largest GPU many times over.
static constexpr int64_t kEnoughWorkgroups = 65536;

static int64_t countMostWorkgroups(hal::TargetAttr target, int64_t workgroupSize) {
  return std::clamp<int64_t>(target.getInteger("max_launch_threads") / workgroupSize, 1,
                             kEnoughWorkgroups);
}

GpuTraits::GpuTraits(hal::TargetAttr target)
    : target(target), subgroupSize(target.getInteger("subgroup_size", 32)),
      workgroupSize(std::min(target.getInteger("workgroup_size", 256),
                             target.getInteger("max_workgroup_size", 256))),
      workgroupMemoryBytes(target.getInteger("max_workgroup_memory_bytes")),
      mostWorkgroups(countMostWorkgroups(target, workgroupSize)) {}

GpuTraits GpuTraits::withWorkgroupSize(int64_t size) const {
  GpuTraits resized = *this;
  resized.workgroupSize = size;
  resized.mostWorkgroups = countMostWorkgroups(target, size);
  return resized;
}

static Attribute getSpace(MLIRContext *context, gpu::AddressSpace space) {
  return gpu::AddressSpaceAttr::get(context, space);
}

template <typename IdOp>
static Polynomial getId(GpuExport &code, int64_t count) {
  if (count == 1)
    return 0;
  Value id = IdOp::create(code.builder, code.builder.getIndexType(), gpu::Dimension::x,
                          code.builder.getIndexAttr(count));
  return code.shapes.getPool().getIndex(id, count);
}

GpuExport::GpuExport(flow::KernelOp kernel, ShapeAnalysis &shapes, const GpuTraits &gpu,
                     std::string schedule)
    : Draft(kernel, shapes,
            {.bindingSpace = getSpace(kernel.getContext(), gpu::AddressSpace::Global)}),
      gpu(gpu), schedule(std::move(schedule)),
      thread(getId<gpu::ThreadIdOp>(*this, gpu.workgroupSize)) {}

void GpuExport::forEachWorkgroup(const Polynomial &count, ItemBody body) {
  workgroups = min(count, gpu.mostWorkgroups);
  if (count == 0)
    return;
  Polynomial id =
      getId<gpu::BlockIdOp>(*this, workgroups.getConstant().value_or(gpu.mostWorkgroups));
  // A grid that is below the cap has a workgroup for each item, so the stride can be the cap.
  forEveryNth(count, id, gpu.mostWorkgroups, {}, [&](const Polynomial &item, ValueRange) {
    body(item);
    return Values();
  });
}

void GpuExport::forEachThread(const Polynomial &count, ItemBody body) {
  forEachWorkgroup(ceilDiv(count, gpu.workgroupSize), [&](const Polynomial &workgroup) {
    Polynomial item = workgroup * gpu.workgroupSize + thread;
    builder.when(builder.less(item, count), [&] { body(bound(item, count)); });
  });
}

Values GpuExport::forEveryNth(const Polynomial &count, const Polynomial &first, int64_t stride,
                              ValueRange carried, KernelBuilder::LoopBody body) {
  if (isAtMost(count, stride))
    return builder.when(builder.less(first, count), carried,
                        [&] { return body(bound(first, count), carried); });
  return builder.loop(0, ceilDiv(count - first, stride), carried,
                      [&](const Polynomial &step, ValueRange values) {
                        return body(bound(step * stride + first, count), values);
                      });
}

Values GpuExport::inVector(const Polynomial &vector, int64_t width,
                           function_ref<Values(const Polynomial &)> body) {
  return builder.withLanes(width, width,
                           [&](const Polynomial &lane) { return body(vector * width + lane); });
}

Polynomial GpuExport::bound(const Polynomial &value, const Polynomial &extent) {
  if (extent == 1)
    return 0;
  if (value.getConstant())
    return value;
  // The leaf is not keyed by the value, which may have other bounds elsewhere.
  Polynomial leaf = shapes.getPool().getIndex(Value(), extent);
  builder.define(leaf, builder.get(value));
  return leaf;
}

Index GpuExport::split(const Polynomial &offset, const Shape &shape) {
  Index index = delinearize(offset, shape);
  for (auto [position, extent] : llvm::zip_equal(index, shape))
    position = bound(position, extent);
  return index;
}

Polynomial GpuExport::share(const Polynomial &value, const Polynomial &extent) {
  Value own = arith::IndexCastOp::create(builder, builder.getI32Type(), builder.get(value));
  Value first = gpu::ShuffleOp::create(builder, own, 0, static_cast<int32_t>(gpu.subgroupSize),
                                       gpu::ShuffleMode::IDX)
                    .getShuffleResult();
  return shapes.getPool().getIndex(
      arith::IndexCastOp::create(builder, builder.getIndexType(), first), extent);
}

void GpuExport::require(const Polynomial &slack) {
  if (!isNonNegative(slack) && !llvm::is_contained(required, slack))
    required.push_back(slack);
}

Value GpuExport::allocateWorkgroupMemory(Type elementType, int64_t count, int64_t alignment) {
  workgroupMemoryBytes += llvm::alignTo(count * util::getElementBytes(elementType), alignment);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(&function->front());
  auto type = MemRefType::get(count, getStorageType(elementType), AffineMap(),
                              getSpace(builder.getContext(), gpu::AddressSpace::Workgroup));
  return memref::AllocOp::create(builder, type, builder.getI64IntegerAttr(alignment));
}

Value GpuExport::getScratch(const Polynomial &bytes) {
  require(format::kGpuScratchBytes - bytes);
  scratchBytes = bytes.getConstant().value_or(format::kGpuScratchBytes);
  Type type =
      getBufferType(builder.getI8Type(), getSpace(builder.getContext(), gpu::AddressSpace::Global));
  std::ignore = function->insertArgument(function->getNumArguments(), type, {}, builder.getLoc());
  return function->getArguments().back();
}

Value GpuExport::arrivesLast(Value scratch, const Polynomial &counter, int64_t count) {
  Address arrivals{allocateWorkgroupMemory(builder.getI32Type(), 1), 0};
  barrier();
  builder.when(builder.less(thread, 1), [&] {
    Value counters = view(scratch, builder.getI32Type());
    builder.store(arrivals,
                  simt::CountOp::create(builder, counters, builder.get(counter), count - 1));
  });
  barrier();
  Value before = arith::IndexCastOp::create(builder, builder.getIndexType(),
                                            builder.load(arrivals, builder.getI32Type()));
  return builder.equal(builder.getLeaf(before), count - 1);
}

Value GpuExport::view(Value bytes, Type elementType) {
  auto type = cast<MemRefType>(bytes.getType());
  // Nothing asks a buffer for its size.
  Value zero = builder.get(0);
  return memref::ViewOp::create(builder, getBufferType(elementType, type.getMemorySpace()), bytes,
                                zero, zero);
}

static llvm::Align getAlignment(VectorType type) {
  return llvm::Align(
      std::min<int64_t>(type.getNumElements() * util::getElementBytes(type.getElementType()), 16));
}

Value GpuExport::loadVector(const Address &address, int64_t width) {
  auto type = VectorType::get(width, getElementTypeOrSelf(address.buffer));
  return vector::LoadOp::create(builder, type, address.buffer, builder.get(address.offset),
                                /*nontemporal=*/false, getAlignment(type));
}

void GpuExport::storeVector(const Address &address, Value vector) {
  vector::StoreOp::create(builder, vector, address.buffer, builder.get(address.offset),
                          /*nontemporal=*/false, getAlignment(cast<VectorType>(vector.getType())));
}

void GpuExport::barrier() { gpu::BarrierOp::create(builder); }

Value GpuExport::exchange(Value value, int64_t distance) {
  return gpu::ShuffleOp::create(builder, value, static_cast<int32_t>(distance),
                                static_cast<int32_t>(gpu.subgroupSize), gpu::ShuffleMode::XOR)
      .getShuffleResult();
}

Value GpuExport::getLane(Value value, int64_t lane) {
  return isa<VectorType>(value.getType()) ? vector::ExtractOp::create(builder, value, lane) : value;
}

Value GpuExport::join(ValueRange parts) {
  auto type = dyn_cast<VectorType>(parts.front().getType());
  auto count = static_cast<int64_t>(parts.size());
  if (!type)
    return vector::FromElementsOp::create(builder, VectorType::get(count, parts[0].getType()),
                                          parts);
  if (count == 1)
    return parts.front();
  Value first = join(parts.take_front(count / 2));
  return vector::ShuffleOp::create(builder, first, join(parts.drop_front(count / 2)),
                                   llvm::to_vector(llvm::seq(count * type.getNumElements())));
}

Value GpuExport::slice(Value vector, int64_t first, int64_t count) {
  return vector::ShuffleOp::create(builder, vector, vector,
                                   llvm::to_vector(llvm::seq(first, first + count)));
}

bool GpuExport::hasWholeVectors() {
  WalkResult result = function->walk([](Operation *op) {
    return isa<vector::GatherOp, vector::ScatterOp, vector::MaskedLoadOp, vector::MaskedStoreOp>(op)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return !result.wasInterrupted();
}

/// A kernel's exports stand together, just before the builder.
static bool isTaken(StringRef name, flow::KernelOp kernel, OpBuilder &builder) {
  for (Operation &op : llvm::reverse(
           llvm::make_range(builder.getInsertionBlock()->begin(), builder.getInsertionPoint()))) {
    auto earlier = dyn_cast<hal::ExportOp>(op);
    if (earlier && (earlier.getName() == name || earlier.getKernel() != kernel.getName()))
      return earlier.getName() == name;
  }
  return false;
}

func::FuncOp GpuExport::commitAs(OpBuilder &variantBuilder, StringRef suffix,
                                 ArrayRef<Polynomial> slacks) {
  std::string name = (kernel.getName() + "_" + schedule + suffix).str();
  // Two exports may differ only in what the schedule's name leaves out.
  for (int copy = 2; isTaken(name, kernel, variantBuilder); ++copy)
    name = (kernel.getName() + "_" + schedule + "_" + Twine(copy) + suffix).str();
  SmallVector<Polynomial> guard(slacks);
  for (const Polynomial &slack : required)
    if (llvm::none_of(slacks, [&](const Polynomial &other) { return isAtMost(other, slack); }))
      guard.push_back(slack);
  hal::ExportOp op = createExport(variantBuilder, name, guard, workgroups, 0);
  int64_t most = std::max<int64_t>(workgroups.getConstant().value_or(gpu.mostWorkgroups), 1);
  op.setWorkgroupSize(ArrayRef<int64_t>{gpu.workgroupSize, 1, 1});
  op.setMaxWorkgroupCount(ArrayRef<int64_t>{most, 1, 1});
  op.setWorkgroupMemoryBytes(workgroupMemoryBytes);
  if (clusterSize > 1)
    op->setAttr(simt::kClusterSizeAttr, builder.getI64IntegerAttr(clusterSize));
  if (scratchBytes != 0)
    op->setAttr(simt::kScratchBytesAttr, builder.getI64IntegerAttr(scratchBytes));

  auto copy = cast<func::FuncOp>(variantBuilder.clone(*function.get()));
  copy.setName(name);
  llvm::SetVector<Attribute> descriptors;
  copy.walk([&](simt::BulkCopyOp bulk) { descriptors.insert(bulk.getDescriptor()); });
  if (!descriptors.empty())
    for (Operation *holder : {op.getOperation(), copy.getOperation()})
      holder->setAttr(simt::kDescriptorsAttr, builder.getArrayAttr(descriptors.getArrayRef()));
  auto atEnd = OpBuilder::atBlockEnd(&copy.front());
  func::ReturnOp::create(atEnd, kernel.getLoc());
  return copy;
}

void GpuExport::commit(OpBuilder &variantBuilder) { commitAs(variantBuilder, "", {}); }

void GpuExport::commitNarrow(OpBuilder &variantBuilder, ArrayRef<Polynomial> slacks) {
  commitAs(variantBuilder, "_i32", slacks)->setAttr(kNarrowIndicesAttr, builder.getUnitAttr());
}

} // namespace ingot::codegen
