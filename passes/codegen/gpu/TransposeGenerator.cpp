// Elementwise kernels that read along one dimension and write along another.
//
// A thread loads a few vectors, turns them in its registers, and stores a few. Threads sit in a
// grid, so that a subgroup covers whole sectors of memory both ways.
#include "passes/codegen/gpu/Generators.h"
#include "passes/codegen/gpu/Probes.h"

using namespace mlir;

namespace ingot::codegen {
namespace {

constexpr int64_t kThreadsInLine = 8;

struct Axis {
  int64_t dim;
  int64_t width = 1;
};

void writeTranspose(GpuExport &code, Value source, Axis read, Axis written) {
  // The side with the narrower accesses needs the neighbouring threads more.
  auto [line, other] =
      written.width < read.width ? std::pair(written, read) : std::pair(read, written);
  int64_t lines = code.gpu.workgroupSize / kThreadsInLine;
  Shape vectors = code.shapes.getShape(source);
  for (Axis axis : {read, written})
    vectors[axis.dim] = floorDiv(vectors[axis.dim], axis.width);
  Shape tiles = vectors;
  tiles[line.dim] = ceilDiv(vectors[line.dim], kThreadsInLine);
  tiles[other.dim] = ceilDiv(vectors[other.dim], lines);

  KernelBuilder &builder = code.builder;
  auto move = [&](const Index &block) {
    auto atLine = [&](Axis along, Axis across, int64_t number, function_ref<Values(Index)> body) {
      return code.inVector(block[along.dim], along.width, [&](const Polynomial &position) {
        Index index = block;
        index[along.dim] = position;
        index[across.dim] = block[across.dim] * across.width + number;
        return body(index);
      });
    };
    Values loaded;
    for (int64_t number : llvm::seq(written.width))
      loaded.append(atLine(read, written, number, [&](const Index &index) {
        return Values{code.evaluator.evaluate(source, index)};
      }));
    for (int64_t number : llvm::seq(read.width))
      atLine(written, read, number, [&](const Index &index) {
        auto turned =
            llvm::map_to_vector(loaded, [&](Value part) { return code.getLane(part, number); });
        builder.store(code.evaluator.getResultAddress(0, index),
                      written.width == 1 ? turned.front() : code.join(turned));
        return Values();
      });
  };
  code.forEachWorkgroup(product(tiles), [&](const Polynomial &tile) {
    Index block = delinearize(tile, tiles);
    block[line.dim] = block[line.dim] * kThreadsInLine + mod(code.thread, kThreadsInLine);
    block[other.dim] = block[other.dim] * lines + floorDiv(code.thread, kThreadsInLine);
    Value isInside = builder.less(block[line.dim], vectors[line.dim]);
    builder.when(builder.both(isInside, builder.less(block[other.dim], vectors[other.dim])), [&] {
      for (auto [position, extent] : llvm::zip_equal(block, vectors))
        position = code.bound(position, extent);
      move(block);
    });
  });
}

} // namespace

GpuExport *generateGpuTranspose(GpuDrafts &drafts, Value source) {
  Shape shape = drafts.shapes.getShape(source);
  auto dims = llvm::filter_to_vector(llvm::seq<int64_t>(shape.size()),
                                     [&](int64_t dim) { return shape[dim] != 1; });
  auto isLong = [&](int64_t dim) { return getTypicalExtent(shape[dim]) >= kThreadsInLine; };
  if (dims.size() < 2 || !isLong(dims.back()) || needsScalarCode(drafts.kernel))
    return nullptr;
  auto countAlong = [&](int64_t dim) {
    return countStridedLoads(drafts, shape, dim, [&](GpuExport &trial, const Index &index) {
      trial.evaluator.evaluate(source, index);
    });
  };
  Axis written{dims.pop_back_val()};
  int strided = countAlong(written.dim);
  auto inwards = llvm::reverse(dims);
  auto found = llvm::find_if(inwards, [&](int64_t dim) {
    return strided > 0 && isLong(dim) && countAlong(dim) < strided;
  });
  if (found == inwards.end())
    return nullptr;

  Axis read{*found};
  int64_t widest = getWidestVector(drafts.kernel);
  read.width =
      findVectorWidth(drafts, widest, shape[read.dim], [&](GpuExport &trial, int64_t width) {
        writeTranspose(trial, source, {read.dim, width}, written);
      });
  // A block of more than 64 elements would crowd the registers.
  written.width = findVectorWidth(drafts, std::min(widest, 64 / read.width), shape[written.dim],
                                  [&](GpuExport &trial, int64_t width) {
                                    writeTranspose(trial, source, {read.dim}, {written.dim, width});
                                  });
  GpuExport &code = drafts.write("transpose" + Twine(read.width) + "x" + Twine(written.width));
  writeTranspose(code, source, read, written);
  return &code;
}

} // namespace ingot::codegen
