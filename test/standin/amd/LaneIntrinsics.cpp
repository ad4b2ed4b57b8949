#include "test/standin/amd/Intrinsics.h"
#include "test/standin/engine/Scalars.h"

#include <bit>
#include <cinttypes>
#include <cstdint>

namespace ingot::standin::amd {
namespace {

using Word = uint64_t;

constexpr unsigned noLane = 64;

Workgroup &getGroup() { return Workgroup::getRunning(); }
unsigned getLane() { return getGroup().getLaneInWave(); }
Word getWaveSize() { return getGroup().getLaunch().waveSize; }

void barrier(Word site) { getGroup().barrier(site); }

/// Counts the bits of `mask`, one half of a set of lanes, that stand for lanes below this one.
template <int FirstLane>
Word countLowerLanes(Word, Word mask, Word addend) {
  return std::popcount(mask << FirstLane & ((Word{1} << getLane()) - 1)) + addend;
}

Word ballot(Word site, Word condition) {
  const Meeting &meeting = getGroup().meet(site, condition);
  Word mask = 0;
  for (unsigned lane = 0; lane < getWaveSize(); ++lane)
    if (meeting.isActive(lane))
      mask |= meeting.values[lane] << lane;
  return mask;
}

Word readFirstLane(Word site, Word value) {
  const Meeting &meeting = getGroup().meet(site, value);
  return meeting.read(std::countr_zero(meeting.active));
}

Word readLane(Word site, Word value, Word source) {
  return getGroup().meet(site, value).read(source % getWaveSize());
}

Word permuteBackward(Word site, Word byteAddress, Word value) {
  return readLane(site, value, byteAddress / 4);
}

unsigned selectInQuad(unsigned lane, Word selectors) {
  return (lane & ~3U) | (selectors >> lane % 4 * 2 & 3);
}

Word swizzle(Word site, Word value, Word pattern) {
  unsigned lane = getLane();
  if (pattern >= 0xc000)
    getGroup().stop("uses the swizzle 0x%" PRIx64 ", which is not modelled", pattern);
  if (pattern >= 0x8000)
    return readLane(site, value, selectInQuad(lane, pattern));
  Word inHalf = (((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31;
  return readLane(site, value, (lane & 32) | inHalf);
}

/// The lane that a data-parallel primitive reads. A row is 16 lanes.
unsigned getDppSource(unsigned lane, Word control) {
  unsigned row = lane & ~15U;
  unsigned column = lane & 15;
  unsigned amount = control & 15;
  if (control < 0x100)
    return selectInQuad(lane, control);
  switch (control - amount) {
  case 0x100: // row_shl
    return column + amount < 16 ? lane + amount : noLane;
  case 0x110: // row_shr
    return column >= amount ? lane - amount : noLane;
  case 0x120: // row_ror
    return row | ((lane - amount) & 15);
  case 0x150: // row_share
    return row | amount;
  case 0x160: // row_xmask
    return lane ^ amount;
  default:
    break;
  }
  switch (control) {
  case 0x130: // wave_shl
    return lane + 1;
  case 0x134: // wave_rol
    return (lane + 1) % 64;
  case 0x138: // wave_shr
    return lane > 0 ? lane - 1 : noLane;
  case 0x13c: // wave_ror
    return (lane + 63) % 64;
  case 0x140: // row_mirror
    return lane ^ 15;
  case 0x141: // row_half_mirror
    return lane ^ 7;
  case 0x142: // row_bcast15
    return row > 0 ? row - 1 : noLane;
  case 0x143: // row_bcast31
    return lane >= 32 ? 31 : noLane;
  default:
    getGroup().stop("uses the DPP control 0x%" PRIx64 ", which is not modelled", control);
    return noLane;
  }
}

Word updateDpp(Word site, Word old, Word value, Word control, Word rowMask, Word bankMask,
               Word zeroIfMissing) {
  unsigned lane = getLane();
  unsigned source = getDppSource(lane, control);
  const Meeting &meeting = getGroup().meet(site, value);
  if (!(rowMask >> lane / 16 & bankMask >> lane / 4 % 4 & 1))
    return old;
  if (!meeting.isActive(source))
    return zeroIfMissing ? 0 : old;
  return meeting.read(source);
}

/// Each lane picks a lane of its own row, or with `RowFlip` 16, of the neighbouring row.
template <unsigned RowFlip>
Word permuteRow(Word site, Word, Word value, Word lowSelectors, Word highSelectors) {
  unsigned lane = getLane();
  Word column = (highSelectors << 32 | lowSelectors) >> lane % 16 * 4 & 15;
  return readLane(site, value, ((lane & ~15U) ^ RowFlip) | column);
}

} // namespace

std::vector<Intrinsic> getLaneIntrinsics() {
  auto model = [](std::string_view name, auto *function) {
    return Intrinsic{name, Intrinsic::Bits, eraseType(function)};
  };
  return {
      model("llvm.amdgcn.workitem.id.x", getThreadId<0>),
      model("llvm.amdgcn.workitem.id.y", getThreadId<1>),
      model("llvm.amdgcn.workitem.id.z", getThreadId<2>),
      model("llvm.amdgcn.workgroup.id.x", getWorkgroupId<0>),
      model("llvm.amdgcn.workgroup.id.y", getWorkgroupId<1>),
      model("llvm.amdgcn.workgroup.id.z", getWorkgroupId<2>),
      model("llvm.amdgcn.wavefrontsize", getWaveSize),
      model("llvm.amdgcn.mbcnt.lo", countLowerLanes<0>),
      model("llvm.amdgcn.mbcnt.hi", countLowerLanes<32>),
      model("llvm.amdgcn.s.barrier", barrier),
      // Both halves of a split barrier hold every lane, which no correct kernel can notice.
      model("llvm.amdgcn.s.barrier.signal", barrier),
      model("llvm.amdgcn.s.barrier.wait", barrier),
      model("llvm.amdgcn.ballot", ballot),
      model("llvm.amdgcn.readfirstlane", readFirstLane),
      model("llvm.amdgcn.readlane", readLane),
      model("llvm.amdgcn.ds.bpermute", permuteBackward),
      model("llvm.amdgcn.ds.swizzle", swizzle),
      model("llvm.amdgcn.update.dpp", updateDpp),
      model("llvm.amdgcn.permlane16", permuteRow<0>),
      model("llvm.amdgcn.permlanex16", permuteRow<16>),
      {"llvm.amdgcn.sched.barrier", Intrinsic::Hint},
      {"llvm.amdgcn.sched.group.barrier", Intrinsic::Hint},
      {"llvm.amdgcn.s.setprio", Intrinsic::Hint},
  };
}

} // namespace ingot::standin::amd
