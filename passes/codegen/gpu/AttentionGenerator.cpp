// Chooses the schedules of an attention.
#include "passes/codegen/gpu/GpuAttention.h"
#include "passes/codegen/gpu/Probes.h"

#include <numeric>

using namespace mlir;

namespace ingot::codegen {
namespace {

/// The sums that a thread keeps, when it has no matrix unit.
constexpr int64_t kSumsInThread = 32;

class Planner {
public:
  Planner(GpuDrafts &drafts, const Attention &attention)
      : drafts(drafts), gpu(drafts.gpu), attention(attention),
        head(std::max(attention.depth, attention.columns)) {
    width = findVectorWidth(
        drafts, getAccessWidth(getElementTypeOrSelf(attention.key.value)),
        std::gcd(attention.depth, attention.columns), [&](GpuExport &trial, int64_t lanes) {
          writeStreamingAttention(trial, attention, {.width = lanes, .teamSize = gpu.subgroupSize});
        });
  }

  GpuExport *writePlain() { return write("plain", {.teamSize = getTeamSize(kSumsInThread / 2)}); }

  /// All the teams of a subgroup take the same key, and each uses it for several rows.
  GpuExport *writeStream() {
    constexpr int64_t kRows = 4;
    constexpr int64_t kKeysInStep = 2;
    return write("stream", {width, getTeamSize(kSumsInThread / kRows), kRows,
                            gpu.workgroupSize / gpu.subgroupSize, kKeysInStep});
  }

  /// With few rows each key is read once, so a team reads all of it in one access.
  void writeDecodes(int64_t rows, SmallVectorImpl<GpuExport *> &exports) {
    constexpr int64_t kKeysInStep = 4;
    constexpr int64_t kMostSplits = 32;
    constexpr int64_t kLongCache = 512;
    constexpr int64_t kWorkgroupsOnLongCache = 16;
    int64_t teamSize = getTeamSize(width);
    int64_t features = llvm::divideCeilSigned(head, teamSize * width) * width;
    StreamPlan plan{width, teamSize, std::clamp<int64_t>(kSumsInThread / features, 1, rows),
                    std::min(gpu.workgroupSize / teamSize, kMostSplits), kKeysInStep};

    Polynomial spareKeys = attention.keys - kLongCache;
    Polynomial idleUnits =
        gpu.target.getInteger("compute_units") - countBlocks(attention, plan.rowsInTeam);
    if (!isLess(spareKeys, 0) && !isLess(idleUnits, 0)) {
      StreamPlan shared = plan;
      shared.workgroups = kWorkgroupsOnLongCache;
      exports.push_back(write("decode_split", shared));
      for (const Polynomial &slack : {spareKeys, idleUnits, rows - attention.rows})
        exports.back()->require(slack);
    }
    exports.push_back(write("decode", plan));
    exports.back()->require(rows - attention.rows);
  }

private:
  int64_t getTeamSize(int64_t featuresInThread) const {
    auto threads = llvm::PowerOf2Ceil(llvm::divideCeilSigned(head, featuresInThread));
    return std::min(static_cast<int64_t>(threads), gpu.subgroupSize);
  }

  GpuExport *write(StringRef name, const StreamPlan &plan) {
    GpuExport &code = drafts.write(name);
    writeStreamingAttention(code, attention, plan);
    return &code;
  }

  GpuDrafts &drafts;
  const GpuTraits &gpu;
  const Attention &attention;
  int64_t head;
  int64_t width;
};

} // namespace

GpuSchedules generateGpuAttention(GpuDrafts &drafts, const Attention &attention) {
  Planner planner(drafts, attention);
  GpuSchedules schedules{};
  schedules.modest = schedules.plain = planner.writePlain();
  std::optional<int64_t> few = attention.getFewRows();
  if (few)
    planner.writeDecodes(*few, schedules.special);
  if (!few || attention.rows != *few) {
    SmallVector<GpuExport *> flash = writeFlashAttention(drafts, attention);
    schedules.special.append(flash);
    if (flash.empty())
      schedules.special.push_back(planner.writeStream());
    else
      schedules.modest = planner.writeStream();
  }
  schedules.fast = schedules.special.pop_back_val();
  return schedules;
}

} // namespace ingot::codegen
