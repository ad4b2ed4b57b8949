#include "passes/codegen/gpu/MatrixSchedule.h"

#include "dialects/Util/Storage.h"
#include "runtime/format/GpuScratch.h"
#include "llvm/Support/FormatVariadic.h"

#include <optional>

using namespace mlir;
using llvm::divideCeilSigned;

namespace ingot::codegen {
namespace {

using enum MatrixUnit::Feature;

constexpr std::pair<int64_t, int64_t> kTiles[] = {{128, 256}, {256, 128}, {128, 192}, {128, 128},
                                                  {128, 64},  {64, 128},  {64, 64},   {64, 32},
                                                  {32, 64},   {32, 32},   {16, 64}};

class Planner {
public:
  Planner(const GpuTraits &gpu, const MatrixUnit &unit, const MatrixProblem &problem)
      : gpu(gpu), unit(unit), problem(problem),
        bytes(util::getElementBytes(problem.lhs.getElementType())),
        computeUnits(gpu.target.getInteger("compute_units", 1)) {}

  /// Nothing if the tile does not suit the unit or the operands.
  std::optional<MatrixSchedule> complete(int64_t rows, int64_t columns, int64_t splits) const {
    MatrixSchedule schedule{.rows = rows, .columns = columns, .splits = splits};
    arrangeSubgroups(schedule);
    int64_t sumsEach = rows * columns / schedule.countSubgroups() / gpu.subgroupSize *
                       (problem.doublesSums ? 2 : 1);
    // Operands that pass through registers need room there, and narrow accesses need much code.
    int64_t narrowest = std::min(problem.lhs.width, problem.rhs.width);
    int64_t mostSums = copiesAsync() ? 128 : narrowest >= 4 ? 64 : 32;
    if (rows % (schedule.subgroupsDown * kBlockEdge) != 0 || sumsEach > mostSums ||
        (columns % 128 != 0 && columns > 128 && !unit.has(MultipliesInTeams)))
      return std::nullopt;

    schedule.occupancy = sumsEach <= 64 && countWorkgroups(schedule) > computeUnits ? 2 : 1;
    // The driver keeps a little of each workgroup's memory, and signals and counts take more.
    int64_t memory = std::min(gpu.target.getInteger("unit_memory_bytes") / schedule.occupancy,
                              gpu.workgroupMemoryBytes) -
                     (unit.has(CopiesAsync) ? 2048
                      : splits > 1          ? 16
                                            : 0);
    int64_t leastStages = unit.has(MultipliesInTeams) ? 3 : 2;
    int64_t depthBytes = narrowest >= 4 ? 128 : 64;
    while (depthBytes > unit.depthBytes && (depthBytes / 2 >= problem.depth * bytes ||
                                            (rows + columns) * depthBytes * leastStages > memory))
      depthBytes /= 2;
    schedule.depth = depthBytes / bytes;

    constexpr int64_t kMostStages = 6;
    schedule.stages = std::clamp(memory / ((rows + columns) * depthBytes), leastStages,
                                 copiesAsync() ? kMostStages : leastStages);
    if (splits > 1 && countSteps(schedule) < 2)
      return std::nullopt;
    return schedule;
  }

  /// In cycles. The constants are an H100's; other GPUs are taken to have the same proportions.
  double estimate(const MatrixSchedule &schedule) const {
    constexpr int64_t kProductsInCycle = 2048;
    constexpr int64_t kBytesInCycle = 48;
    constexpr int64_t kStepLatency = 290;
    constexpr int64_t kStart = 2000;
    int64_t area = schedule.rows * schedule.columns;
    int64_t depthBytes = schedule.depth * bytes;
    int64_t step = std::max(area * depthBytes / 2 / kProductsInCycle,
                            (schedule.rows + schedule.columns) * depthBytes / kBytesInCycle);
    int64_t join = schedule.splits == 1 ? 0 : 1500 + 100 * schedule.splits;
    int64_t ends = kStart + area / 8;
    int64_t units = computeUnits;
    if (!unit.has(FormsClusters))
      join *= 2;
    else if (schedule.splits > 1)
      units -= units / 8; // A cluster's units must be neighbours, which leaves some over.

    // While one of a unit's workgroups waits, starts or ends, another multiplies.
    int64_t turns = divideCeilSigned(countWorkgroups(schedule), units);
    auto rounds = static_cast<double>(divideCeilSigned(turns, schedule.occupancy));
    return static_cast<double>(countSteps(schedule)) *
               std::max(static_cast<double>(turns) * static_cast<double>(step),
                        rounds * kStepLatency) +
           rounds * static_cast<double>(ends) + static_cast<double>(turns * join);
  }

  bool isCrowded(const MatrixSchedule &schedule) const {
    int64_t workgroups = countWorkgroups(schedule);
    return workgroups > 2 * computeUnits ||
           workgroups * schedule.rows * schedule.columns * 4 >= format::kGpuScratchBytes / 2;
  }

private:
  bool copiesAsync() const {
    auto isCopied = [&](const TileSource &source) {
      return source.isInMemory &&
             (source.alongDepth || unit.readsTransposed(source.getElementType()));
    };
    return unit.has(CopiesAsync) && isCopied(problem.lhs) && isCopied(problem.rhs);
  }

  void arrangeSubgroups(MatrixSchedule &schedule) const {
    if (unit.has(MultipliesInTeams)) {
      schedule.subgroupsDown = unit.getTeamSize() * (schedule.rows >= 128 ? 2 : 1);
      schedule.subgroupsAcross = 1;
      return;
    }
    bool needsEight = schedule.rows * schedule.columns > 4 * 64 * gpu.subgroupSize;
    schedule.subgroupsDown = needsEight && schedule.rows >= schedule.columns
                                 ? 4
                                 : std::min<int64_t>(schedule.rows / kBlockEdge, 2);
    schedule.subgroupsAcross = (needsEight ? 8 : 4) / schedule.subgroupsDown;
  }

  int64_t countWorkgroups(const MatrixSchedule &schedule) const {
    return problem.batches * divideCeilSigned(problem.rows, schedule.rows) *
           divideCeilSigned(problem.columns, schedule.columns) * schedule.splits;
  }

  int64_t countSteps(const MatrixSchedule &schedule) const {
    return divideCeilSigned(problem.depth, schedule.depth * schedule.splits);
  }

  const GpuTraits &gpu;
  const MatrixUnit &unit;
  const MatrixProblem &problem;
  int64_t bytes, computeUnits;
};

} // namespace

std::string MatrixSchedule::getName() const {
  std::string name = llvm::formatv("matrix{0}x{1}x{2}", rows, columns, depth);
  return splits == 1 ? name : name + "_split" + std::to_string(splits);
}

MatrixSchedule chooseMatrixSchedule(const GpuTraits &gpu, const MatrixUnit &unit,
                                    const MatrixProblem &problem) {
  Planner planner(gpu, unit, problem);
  SmallVector<MatrixSchedule> candidates;
  for (auto [rows, columns] : kTiles)
    for (int64_t splits = 1; splits <= problem.mostSplits; splits *= 2)
      if (std::optional<MatrixSchedule> schedule = planner.complete(rows, columns, splits))
        if (splits == 1 || !planner.isCrowded(*schedule))
          candidates.push_back(*schedule);
  return std::ranges::min(candidates, {},
                          [&](const MatrixSchedule &each) { return planner.estimate(each); });
}

} // namespace ingot::codegen
