#include "test/standin/engine/Scalars.h"
#include "test/standin/nvidia/Intrinsics.h"

#include <cmath>

namespace ingot::standin::nvidia {
namespace {

using Word = uint64_t;

Workgroup &getGroup() { return Workgroup::getRunning(); }
Word getLane() { return getGroup().getLaneInWave(); }

/// Unlike AMD's, this barrier orders memory too.
void barrier(Word site) {
  getGroup().release();
  getGroup().barrier(site);
}

const Meeting &meet(Word site, Word members, Word value) {
  const Meeting &meeting = getGroup().meet(site, value);
  if (meeting.active != members)
    getGroup().stop("waits for other lanes than those that come");
  return meeting;
}

void joinWarp(Word site, Word members) { meet(site, members, 0); }

enum class Shuffle : uint8_t { Butterfly, Down, Index, Up };

/// `limits` holds the last lane of a segment, and above that the bits that tell segments apart.
template <Shuffle Mode>
Word shuffle(Word site, Word members, Word value, Word operand, Word limits) {
  auto lane = static_cast<int>(getLane());
  auto step = static_cast<int>(operand & 31);
  auto segment = static_cast<int>(limits >> 8 & 31);
  int edge = (lane & segment) | (static_cast<int>(limits & 31) & ~segment);
  int source = Mode == Shuffle::Up ? lane - step : lane + step;
  if (Mode == Shuffle::Butterfly)
    source = lane ^ step;
  if (Mode == Shuffle::Index)
    source = (lane & segment) | (step & ~segment);
  bool isInside = Mode == Shuffle::Up ? source >= edge : source <= edge;
  return meet(site, members, value).read(isInside ? source : lane);
}

} // namespace

std::vector<Intrinsic> getScalarIntrinsics() {
  auto model = [](std::string_view name, auto *function) {
    return Intrinsic{name, Intrinsic::Bits, eraseType(function)};
  };
  return {
      model("llvm.nvvm.read.ptx.sreg.tid.x", getThreadId<0>),
      model("llvm.nvvm.read.ptx.sreg.tid.y", getThreadId<1>),
      model("llvm.nvvm.read.ptx.sreg.tid.z", getThreadId<2>),
      model("llvm.nvvm.read.ptx.sreg.ctaid.x", getWorkgroupId<0>),
      model("llvm.nvvm.read.ptx.sreg.ctaid.y", getWorkgroupId<1>),
      model("llvm.nvvm.read.ptx.sreg.ctaid.z", getWorkgroupId<2>),
      model("llvm.nvvm.read.ptx.sreg.laneid", getLane),
      model("llvm.nvvm.barrier.cta.sync.aligned.all", barrier),
      model("llvm.nvvm.bar.warp.sync", joinWarp),
      model("llvm.nvvm.shfl.sync.bfly.f32", shuffle<Shuffle::Butterfly>),
      model("llvm.nvvm.shfl.sync.bfly.i32", shuffle<Shuffle::Butterfly>),
      model("llvm.nvvm.shfl.sync.down.f32", shuffle<Shuffle::Down>),
      model("llvm.nvvm.shfl.sync.down.i32", shuffle<Shuffle::Down>),
      model("llvm.nvvm.shfl.sync.idx.f32", shuffle<Shuffle::Index>),
      model("llvm.nvvm.shfl.sync.idx.i32", shuffle<Shuffle::Index>),
      model("llvm.nvvm.shfl.sync.up.f32", shuffle<Shuffle::Up>),
      model("llvm.nvvm.shfl.sync.up.i32", shuffle<Shuffle::Up>),
      {"llvm.nvvm.ex2.approx.ftz", Intrinsic::Math, eraseType(transcendental<::exp2>)},
      {"llvm.nvvm.rcp.approx.ftz.f", Intrinsic::Math, eraseType(transcendental<reciprocal>)},
      // A stream here ends each kernel before it starts the next.
      {"llvm.nvvm.griddepcontrol.wait", Intrinsic::Hint},
      {"llvm.nvvm.griddepcontrol.launch.dependents", Intrinsic::Hint},
  };
}

} // namespace ingot::standin::nvidia
