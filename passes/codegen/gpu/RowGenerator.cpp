// Rows and columns across threads.
//
// Neighbouring threads should touch neighbouring memory. Where that is along the rows, as in an
// elementwise op or a window over channels-last data, each thread does a vector of rows, and a team
// shares them only if they are few. Where it is along the columns, as in a softmax, a team shares
// each row.
#include "passes/codegen/gpu/Generators.h"
#include "passes/codegen/gpu/Probes.h"
#include "passes/codegen/gpu/TeamWriter.h"

using namespace mlir;
using linalg::GenericOp;

namespace ingot::codegen {
namespace {

/// A row of no more columns is one thread's, in straight-line code.
constexpr int64_t kShortRow = 9;

class ThreadRowWriter final : public RowWriter {
public:
  ThreadRowWriter(GpuExport &code, const Domain &domain) : RowWriter(code, domain), code(code) {}

  /// The rows that fill no vector get a thread each.
  void write(int64_t width) {
    Polynomial rows = product(domain.rows);
    Polynomial vectors = floorDiv(rows, width);
    Polynomial left = rows - vectors * width;
    code.forEachThread(vectors + left, [&](const Polynomial &item) {
      builder.when(builder.less(item, vectors),
                   [&] { writeRows(code.bound(item, vectors), width); });
      if (left != 0)
        builder.when(builder.less(vectors - 1, item),
                     [&] { writeRows(code.bound(item + vectors * (width - 1), rows), 1); });
    });
  }

private:
  void writeRows(const Polynomial &vector, int64_t width) {
    code.inVector(vector, width, [&](const Polynomial &position) {
      enterRow(delinearize(position, domain.rows));
      storeRow();
      if (!hasSpanningResults())
        return Values();
      return forColumns({}, [&](const Index &column, ValueRange) {
        storeColumn(column);
        return Values();
      });
    });
  }

  /// With vectors, short inner loops are unrolled, which puts a window's loads in flight together.
  Values forColumns(ValueRange carried, KernelBuilder::NestBody body) {
    ArrayRef<Polynomial> outer = domain.columns;
    int64_t steps = 1;
    for (; builder.getLanes().atom && !outer.empty(); outer = outer.drop_back()) {
      std::optional<int64_t> more = (outer.back() * steps).getConstant();
      if (!more || *more > kShortRow)
        break;
      steps = *more;
    }
    return builder.loopNest(outer, carried, [&](const Index &start, ValueRange before) {
      Values values(before);
      for (int64_t step : llvm::seq(steps)) {
        Index column = start;
        column.append(delinearize(step, ArrayRef(domain.columns).drop_front(outer.size())));
        values = body(column, values);
      }
      return values;
    });
  }

  Values reduce(GenericOp op, const Values &start) override {
    return forColumns(start, [&](const Index &column, ValueRange before) {
      return accumulate(op, column, before);
    });
  }

  GpuExport &code;
};

/// Null if vectors do not pay.
GpuExport *generateVectors(GpuDrafts &drafts, const Domain &domain) {
  if (needsScalarCode(drafts.kernel))
    return nullptr;
  for (int64_t width = getWidestVector(drafts.kernel); width > 1; width /= 2) {
    if (isLess(product(domain.rows), width))
      continue;
    GpuExport &code = drafts.write("vector" + Twine(width));
    ThreadRowWriter(code, domain).write(width);
    if (code.hasWholeVectors())
      return &code;
  }
  return nullptr;
}

int64_t roundUpToPowerOfTwo(int64_t count) {
  return static_cast<int64_t>(llvm::bit_ceil<uint64_t>(count));
}

GpuExport &generateTeam(GpuDrafts &drafts, const Domain &domain, const Team &team) {
  GpuExport &code = drafts.write((team.across > 1 ? "columns" : "team") + Twine(team.size) + "x" +
                                     Twine(team.width),
                                 std::max(drafts.gpu.workgroupSize, team.size));
  writeTeams(code, domain, team);
  return code;
}

/// The widest vector that runs along `length` in one piece.
int64_t findTeamWidth(GpuDrafts &drafts, const Domain &domain, int64_t across,
                      const Shape &length) {
  return findVectorWidth(
      drafts, getWidestVector(drafts.kernel), product(length),
      [&](GpuExport &trial, int64_t width) { writeTeams(trial, domain, {1, width, across}); });
}

/// The smallest team that holds a row in its registers with room to spare.
int64_t chooseTeamSize(const GpuTraits &gpu, const Domain &domain, int64_t columns, int64_t width) {
  constexpr int64_t kFewRows = 256;
  constexpr int64_t kFewestInLine = 8;
  auto sizeFor = [&](int64_t elements) {
    return roundUpToPowerOfTwo(llvm::divideCeilSigned(columns, elements));
  };
  int64_t largest =
      gpu.target.getInteger("workgroup_size", gpu.target.getInteger("max_workgroup_size"));
  // Few rows are a matter of latency, which more threads shorten.
  if (isAtMost(product(domain.rows), kFewRows))
    return std::max(std::min(sizeFor(width), gpu.workgroupSize),
                    std::min(sizeFor(kMostHeldElements / 4), largest));
  // Within a subgroup there is no barrier to wait at.
  int64_t size = std::max(sizeFor(kMostHeldElements / 2), std::min(sizeFor(width), kFewestInLine));
  for (int64_t limit : {gpu.subgroupSize, gpu.workgroupSize, largest})
    if (sizeFor(kMostHeldElements) <= limit)
      return std::min(size, limit);
  return largest;
}

/// Teams whose threads run along the columns.
GpuSchedules generateRowTeams(GpuDrafts &drafts, const Domain &domain, GpuExport &plain) {
  const GpuTraits &gpu = drafts.gpu;
  int64_t width = findTeamWidth(drafts, domain, 1, domain.columns);
  Polynomial columns = product(domain.columns);
  if (std::optional<int64_t> known = columns.getConstant()) {
    GpuExport &code =
        generateTeam(drafts, domain, {chooseTeamSize(gpu, domain, *known, width), width});
    return {&code, &code, &plain};
  }
  GpuExport &small = generateTeam(drafts, domain, {gpu.subgroupSize, width});
  if (gpu.workgroupSize == gpu.subgroupSize)
    return {&small, &small, &plain};
  GpuExport &large = generateTeam(drafts, domain, {gpu.workgroupSize, width});
  small.require(kMostHeldElements * gpu.subgroupSize - columns);
  return {&large, &large, &plain, {&small}};
}

/// Teams whose threads run along the rows, or null if a thread for each vector of rows will do.
GpuExport *generateColumnTeams(GpuDrafts &drafts, const Domain &domain, GenericOp root) {
  constexpr int64_t kEnoughRows = 1 << 20;
  constexpr int64_t kFewestColumns = 32;
  constexpr int64_t kAcross = 16;
  int64_t columns = getTypicalExtent(product(domain.columns));
  // A window has about as many rows as its input has elements.
  if (columns < kFewestColumns ||
      !root.getIndexingMapsArray().front().isProjectedPermutation(true) ||
      isAtMost(kEnoughRows, product(domain.rows)))
    return nullptr;
  int64_t width = findTeamWidth(drafts, domain, kAcross, domain.rows);
  int64_t size = std::min(roundUpToPowerOfTwo(columns / 4), drafts.gpu.workgroupSize / kAcross);
  return &generateTeam(drafts, domain, {size, width, kAcross});
}

bool runsAlongColumns(GpuDrafts &drafts, const Domain &domain, GenericOp root) {
  constexpr int64_t kFewRows = 16;
  SmallVector<OpOperand *> inputs = root.getDpsInputOperands();
  int alongColumns = countStridedLoads(drafts, inputs, getReductionLoops(root));
  int alongRows = countStridedLoads(drafts, inputs, getResultLoops(root));
  // When neither way is coalesced, or the rows fill no line, keeping the GPU busy matters most.
  bool isLong = getTypicalExtent(product(domain.columns)) >= drafts.gpu.workgroupSize;
  return alongColumns < alongRows ||
         (isLong && (alongColumns == alongRows || isLess(product(domain.rows), kFewRows)));
}

} // namespace

GpuSchedules generateGpuRows(GpuDrafts &drafts, GenericOp root) {
  Domain domain(drafts.kernel, drafts.shapes, root);
  GpuExport &plain = drafts.write("plain");
  ThreadRowWriter(plain, domain).write(1);
  GpuExport *fast = nullptr;
  if (!root) {
    fast = generateGpuTranspose(drafts, domain.source);
  } else if (canShareRows(domain) && !isAtMost(product(domain.columns), kShortRow)) {
    if (runsAlongColumns(drafts, domain, root))
      return generateRowTeams(drafts, domain, plain);
    fast = generateColumnTeams(drafts, domain, root);
  }
  fast = fast ? fast : generateVectors(drafts, domain);
  fast = fast ? fast : &plain;
  return {fast, fast, &plain};
}

} // namespace ingot::codegen
