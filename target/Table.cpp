#include "target/Table.h"

#include "dialects/HAL/HALDialect.h"
#include "target/Gpus.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/AArch64TargetParser.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/TargetParser/X86TargetParser.h"

#include <unistd.h>

using namespace mlir;

namespace ingot::target {
namespace {

struct Caches {
  int64_t l1 = int64_t{32} << 10;
  int64_t l2 = int64_t{256} << 10;
};

using FeatureSet = llvm::StringMap<bool>;

} // namespace

/// The extensions that kernels can benefit from. Code is generated for these alone, so a module
/// never demands one that it does not use, or that a hypervisor is likely to hide.
static constexpr StringLiteral kUsefulX86Features[] = {
    "sse3",    "ssse3",    "sse4.1",   "sse4.2",   "popcnt",   "avx",        "f16c",
    "fma",     "avx2",     "bmi",      "bmi2",     "lzcnt",    "movbe",      "avxvnni",
    "avx512f", "avx512cd", "avx512dq", "avx512bw", "avx512vl", "avx512vnni", "avx512bf16"};

static constexpr StringLiteral kX86Levels[] = {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};

/// The dot instructions that work on the widest vectors. See `passes/structure/Dots.h`.
static std::string listX86Dots(StringRef cpu, const FeatureSet &features) {
  bool hasAvx512 = features.lookup("avx512f");
  SmallVector<StringRef> dots;
  if (hasAvx512 ? features.lookup("avx512bw") : features.lookup("avx2") || !features.lookup("avx"))
    dots.push_back("si16.si16");
  if (features.lookup(hasAvx512 ? "avx512vnni" : "avxvnni"))
    dots.append({"ui8.si8", "si8.ui8"});
  // On Intel's cores it is slower than widening to f32.
  if (features.lookup("avx512bf16") && cpu.starts_with("znver"))
    dots.push_back("bf16.bf16");
  return llvm::join(dots, ",");
}

static Target makeX86(StringRef name, StringRef cpu, const FeatureSet &features, Caches caches) {
  auto used = llvm::make_filter_range(kUsefulX86Features,
                                      [&](StringRef feature) { return features.lookup(feature); });
  bool hasAvx512 = features.lookup("avx512f");
  int64_t narrowLanes = features.lookup("avx") ? 8 : 4;
  return {name.str(),
          "llvmcpu",
          {{"lanes", hasAvx512 ? 16 : narrowLanes},
           {"vector_registers", hasAvx512 ? 32 : 16},
           {"l1_bytes", caches.l1},
           {"l2_bytes", caches.l2},
           {"dots", listX86Dots(cpu, features)},
           {"cpu", cpu.str()},
           {"features", llvm::join(used, ",")}}};
}

static Target makeNamedX86(StringRef cpu) {
  SmallVector<StringRef> names;
  llvm::X86::getFeaturesForCPU(cpu, names);
  FeatureSet features;
  for (StringRef name : names) {
    features[name] = true;
    llvm::X86::updateImpliedFeatures(name, true, features);
  }
  // Sizes that nearly every processor of the kind has, since a tile that overflows costs the most.
  Caches caches;
  if (features.lookup("avx512f"))
    caches.l2 = int64_t{1} << 20;
  else if (cpu.starts_with("znver"))
    caches.l2 = int64_t{512} << 10;
  return makeX86(cpu, cpu, features, caches);
}

static Target makeArm(StringRef name, StringRef cpu, bool hasDot, Caches caches = {}) {
  return {name.str(),
          "llvmcpu",
          {{"lanes", 4},
           {"vector_registers", 32},
           {"l1_bytes", caches.l1},
           {"l2_bytes", caches.l2},
           {"dots", std::string(hasDot ? "si8.si8,ui8.ui8" : "")},
           {"cpu", cpu.str()},
           {"features", std::string(hasDot ? "neon,dotprod" : "neon")}}};
}

static Target makeNamedArm(StringRef cpu) {
  std::optional<llvm::AArch64::CpuInfo> info = llvm::AArch64::parseCpu(cpu);
  return makeArm(cpu, cpu, info && info->getImpliedExtensions().test(llvm::AArch64::AEK_DOTPROD));
}

static Target makeVmvx(StringRef name) {
  Caches caches;
  return {
      name.str(),
      "vmvx",
      {{"lanes", 64}, {"vector_registers", 32}, {"l1_bytes", caches.l1}, {"l2_bytes", caches.l2}}};
}

static Target makeHost() {
  Caches caches;
#ifdef _SC_LEVEL1_DCACHE_SIZE
  int64_t l1 = sysconf(_SC_LEVEL1_DCACHE_SIZE), l2 = sysconf(_SC_LEVEL2_CACHE_SIZE);
  if (l1 > 0 && l2 > 0)
    caches = {l1, l2};
#endif
  llvm::Triple::ArchType architecture = llvm::Triple(llvm::sys::getProcessTriple()).getArch();
  if (architecture == llvm::Triple::aarch64)
    return makeArm("host", llvm::sys::getHostCPUName(),
                   llvm::sys::getHostCPUFeatures().lookup("dotprod"), caches);
  if (architecture != llvm::Triple::x86_64)
    return makeVmvx("host");
  return makeX86("host", llvm::sys::getHostCPUName(), llvm::sys::getHostCPUFeatures(), caches);
}

static std::vector<Target> listTargets() {
  std::vector<Target> targets = {makeHost(), makeVmvx("vmvx")};
  llvm::append_range(targets, listGpus());
  for (StringRef level : kX86Levels)
    targets.push_back(makeNamedX86(level));
  targets.push_back(makeArm("aarch64", "generic", /*hasDot=*/false));

  SmallVector<StringRef> cpus;
  llvm::X86::fillValidCPUArchList(cpus, /*Only64Bit=*/true);
  llvm::sort(cpus);
  for (StringRef cpu : cpus)
    if (!llvm::is_contained(kX86Levels, cpu))
      targets.push_back(makeNamedX86(cpu));

  cpus.clear();
  llvm::AArch64::fillValidCPUArchList(cpus);
  for (StringRef cpu : cpus)
    if (cpu != "generic")
      targets.push_back(makeNamedArm(cpu));
  return targets;
}

ArrayRef<Target> getTargets() {
  static const std::vector<Target> targets = listTargets();
  return targets;
}

const Target *findTarget(StringRef name) {
  for (const Target &target : getTargets())
    if (target.name == name || llvm::is_contained(target.aliases, name))
      return &target;
  return nullptr;
}

hal::TargetAttr Target::getAttr(MLIRContext *context) const {
  Builder b(context);
  NamedAttrList attrs;
  for (const auto &[key, value] : properties) {
    if (const auto *integer = std::get_if<int64_t>(&value))
      attrs.set(key, b.getI64IntegerAttr(*integer));
    else
      attrs.set(key, b.getStringAttr(std::get<std::string>(value)));
  }
  return hal::TargetAttr::get(context, name, family, attrs.getDictionary(context));
}

std::string Target::describe() const {
  std::string text;
  llvm::raw_string_ostream os(text);
  llvm::ListSeparator space(" ");
  for (const auto &[key, value] : properties) {
    os << space << key << '=';
    std::visit([&](const auto &content) { os << content; }, value);
  }
  if (!aliases.empty())
    os << " products=" << llvm::join(aliases, ",");
  return text;
}

} // namespace ingot::target
