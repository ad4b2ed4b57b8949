#include "test/standin/engine/Hooks.h"

#include "test/standin/engine/Intrinsic.h"
#include "test/standin/engine/Workgroup.h"

#include "llvm/ADT/APFloat.h"

#include <bit>
#include <cstdint>

namespace ingot::standin {
namespace {

std::byte *access(uint64_t address, uint64_t bytes, uint64_t alignment, uint64_t flags) {
  return Workgroup::getRunning().access(address, bytes, alignment, flags);
}

const Region *getRegions(uint64_t isLds) { return Workgroup::getRunning().getRegions(isLds); }

void reportOutOfBounds(uint64_t isLds) {
  Workgroup::getRunning().stop("reads or writes outside an %s",
                               isLds ? "LDS variable" : "allocation");
}

void release() { Workgroup::getRunning().release(); }

void trap() { Workgroup::getRunning().stop("traps, or reaches unreachable code"); }

/// A 16-bit float is returned in the low bits of the register that would hold a `float`.
template <typename Wide, const llvm::fltSemantics &(*GetSemantics)()>
float narrow(Wide wide) {
  llvm::APFloat value(wide);
  bool inexact = false;
  value.convert(GetSemantics(), llvm::APFloat::rmNearestTiesToEven, &inexact);
  return std::bit_cast<float>(static_cast<uint32_t>(value.bitcastToAPInt().getZExtValue()));
}

} // namespace

std::vector<std::pair<std::string_view, void *>> getHooks() {
  return {{hook::access, eraseType(access)},
          {hook::regions, eraseType(getRegions)},
          {hook::outOfBounds, eraseType(reportOutOfBounds)},
          {hook::release, eraseType(release)},
          {hook::trap, eraseType(trap)},
          {"__truncsfbf2", eraseType(narrow<float, llvm::APFloat::BFloat>)},
          {"__truncdfbf2", eraseType(narrow<double, llvm::APFloat::BFloat>)},
          {"__truncdfhf2", eraseType(narrow<double, llvm::APFloat::IEEEhalf>)}};
}

} // namespace ingot::standin
