#include "passes/codegen/gpu/TileEpilogue.h"

#include "dialects/SIMT/SIMTOps.h"
#include "passes/codegen/common/Products.h"
#include "passes/codegen/gpu/Probes.h"
#include "passes/codegen/gpu/RegisterTile.h"

using namespace mlir;

namespace ingot::codegen {

static constexpr int64_t kSumBytes = 4;
static constexpr int64_t kSumsInChunk = kChunkBytes / kSumBytes;

StorePlan::StorePlan(GpuDrafts &drafts, const Product &product) {
  int64_t most = kSumsInChunk;
  for (Type result : drafts.kernel.getResultTypes())
    most = std::max(most, getAccessWidth(getElementTypeOrSelf(result)));
  width = product.findStoreWidth(drafts, most);
  if (int64_t down = width == 1 ? product.findStoreWidth(drafts, most, false) : 1; down > 1) {
    alongRow = false;
    width = down;
  }
}

TileEpilogue::TileEpilogue(GpuExport &code, const Product &product, StorePlan plan,
                           const SumTile &tile, int64_t mostBytes, int64_t clusterSize)
    : code(code), builder(code.builder), product(product), plan(plan), tile(tile),
      clusterSize(clusterSize) {
  while (countBytes() > mostBytes && pieces < tile.countBlocksDown())
    pieces *= 2;
}

// A thread reads several chunks for one vector. Each lies in a plane of its own, so that neighbours
// read neighbouring chunks. An odd number of chunks to a line, and half a turn of the banks between
// planes, keep the writes apart too.
int64_t TileEpilogue::countPlanes() const {
  return std::max<int64_t>(plan.width / kSumsInChunk, 1);
}

int64_t TileEpilogue::getLineStride() const {
  return (getLineLength() / kSumsInChunk / countPlanes() | 1) * kSumsInChunk;
}

int64_t TileEpilogue::getPlaneStride() const {
  return countLines() * getLineStride() + 4 * kSumsInChunk;
}

int64_t TileEpilogue::countBytes() const { return countPlanes() * getPlaneStride() * kSumBytes; }

Address TileEpilogue::getAddress(const Polynomial &line, const Polynomial &place) const {
  Polynomial chunk = floorDiv(place, kSumsInChunk);
  return {staging, mod(chunk, countPlanes()) * getPlaneStride() + line * getLineStride() +
                       floorDiv(chunk, countPlanes()) * kSumsInChunk + mod(place, kSumsInChunk)};
}

void TileEpilogue::stage(ValueRange sums, int64_t piece) {
  const LaneLayout &layout = tile.unit.sums;
  int64_t run = plan.alongRow ? std::min(layout.getRunLength(), kSumsInChunk) : 1;
  int64_t blocks = static_cast<int64_t>(sums.size()) / pieces;
  for (int64_t block = 0; block < blocks; ++block) {
    for (int64_t element = 0; element < layout.countElements(); element += run) {
      Polynomial row = tile.getRow(block, element);
      Polynomial column = tile.getColumn(block, element);
      code.storeVector(plan.alongRow ? getAddress(row, column) : getAddress(column, row),
                       code.slice(sums[piece * blocks + block], element, run));
    }
  }
}

Value TileEpilogue::collect(const Polynomial &line, const Polynomial &vector) {
  int64_t run = std::min(plan.width, kSumsInChunk);
  Values runs;
  for (int64_t first = 0; first < plan.width; first += run) {
    Address address = getAddress(line, vector * plan.width + first);
    Value sum = clusterSize == 1 ? code.loadVector(address, run) : nullptr;
    for (int64_t member = 0; clusterSize > 1 && member < clusterSize; ++member) {
      Value offset = builder.get(address.offset);
      Value part = simt::ClusterLoadOp::create(builder, VectorType::get(run, product.type), staging,
                                               offset, builder.get(member));
      sum = sum ? add(builder, sum, part) : part;
    }
    runs.push_back(sum);
  }
  return plan.width == 1 ? code.getLane(runs.front(), 0) : code.join(runs);
}

void TileEpilogue::storeStaged(const Index &corner, const Polynomial &member) {
  int64_t threads = code.gpu.workgroupSize;
  int64_t vectorsInLine = getLineLength() / plan.width;
  int64_t share = countLines() * vectorsInLine / clusterSize;
  int64_t turns = llvm::divideCeilSigned(share, threads);
  // A store may alias the next turn's loads, so several turns load before any of them stores.
  int64_t together = turns % 4 == 0 ? 4 : turns % 3 == 0 ? 3 : turns % 2 == 0 ? 2 : 1;
  Polynomial lines = plan.alongRow ? product.rows : product.columns;
  Polynomial vectors = floorDiv(plan.alongRow ? product.columns : product.rows, plan.width);
  auto clamp = [&](const Polynomial &index, const Polynomial &extent, Value &inside) {
    inside = builder.both(inside, builder.less(index, extent));
    return code.bound(min(index, extent - 1), extent);
  };

  builder.loop(0, turns / together, [&](const Polynomial &round) {
    builder.withLanes(plan.width, plan.width, [&](const Polynomial &lane) {
      SmallVector<std::pair<Value, Stores>> finished;
      for (int64_t turn = 0; turn < together; ++turn) {
        Polynomial number = (round * together + turn) * threads + code.thread;
        Value inside = builder.less(number, share);
        number = min(number, share - 1) + member * share;
        Polynomial line = floorDiv(number, vectorsInLine);
        Polynomial vector = mod(number, vectorsInLine);
        Value sums = collect(line, vector);
        line = clamp(corner[plan.alongRow ? 1 : 2] + line, lines, inside);
        vector = floorDiv(corner[plan.alongRow ? 2 : 1], plan.width) + vector;
        Polynomial place = clamp(vector, vectors, inside) * plan.width + lane;
        Index loops = product.contraction.getLoops(corner[0], plan.alongRow ? line : place,
                                                   plan.alongRow ? place : line, 0);
        finished.emplace_back(inside, finishSum(code, product.contraction, loops, sums));
      }
      for (const auto &[inside, stores] : finished)
        builder.when(inside, [&] {
          for (const auto &[address, value] : stores)
            builder.store(address, value);
        });
      return Values();
    });
  });
}

void TileEpilogue::synchronize() {
  if (clusterSize > 1)
    simt::ClusterBarrierOp::create(builder);
  else
    code.barrier();
}

void TileEpilogue::write(ValueRange sums, Value memory, const Index &corner,
                         const Polynomial &member) {
  staging = code.view(memory, product.type);
  builder.loop(0, pieces, [&](const Polynomial &piece) {
    for (int64_t known = 0; known < pieces; ++known)
      builder.when(builder.equal(piece, known), [&] { stage(sums, known); });
    synchronize();
    storeStaged({corner[0], corner[1] + piece * (tile.rows / pieces), corner[2]}, member);
    // A workgroup must not even end while another reads its memory.
    if (pieces > 1 || clusterSize > 1)
      synchronize();
  });
}

} // namespace ingot::codegen
