#include "target/Gpus.h"

#include "runtime/format/GpuTargets.h"

#include "llvm/ADT/StringExtras.h"

#include <limits>

using llvm::StringRef;

namespace ingot::target {

static Target makeTarget(const format::GpuTarget &chip, StringRef family, int64_t argumentBytes) {
  // HIP counts a launch's threads in 32 bits, and its stack is the smallest that any release has.
  Target target{std::string(chip.name),
                family.str(),
                {{"subgroup_size", chip.subgroupSize},
                 {"max_workgroup_size", 1024},
                 {"max_workgroup_memory_bytes", chip.workgroupMemoryKiB << 10},
                 {"max_registers", chip.registers},
                 {"max_waves_per_eu", chip.waves},
                 {"max_launch_threads", std::numeric_limits<uint32_t>::max()},
                 {"max_argument_bytes", argumentBytes},
                 {"max_stack_bytes", 16 << 10},
                 {"compute_units", chip.computeUnits},
                 {"unit_memory_bytes", chip.unitMemoryKiB << 10}}};
  if (!chip.matrixFamily.empty())
    target.properties.push_back({"matrix_family", std::string(chip.matrixFamily)});
  // The modes in which a chip can be booted, in the order of a canonical name.
  if (chip.name.starts_with("gfx9"))
    target.properties.push_back({"modes", "sramecc,xnack"});
  if (!chip.products.empty())
    llvm::append_range(target.aliases, llvm::split(chip.products, ','));
  return target;
}

std::vector<Target> listGpus() {
  std::vector<Target> targets;
  for (const format::GpuTarget &chip : format::kAmdTargets)
    targets.push_back(makeTarget(chip, "rocm", /*argumentBytes=*/1 << 10));
  for (const format::GpuTarget &chip : format::kNvidiaTargets)
    targets.push_back(makeTarget(chip, "cuda", /*argumentBytes=*/4 << 10));
  return targets;
}

} // namespace ingot::target
