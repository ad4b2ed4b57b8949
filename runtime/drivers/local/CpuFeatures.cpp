#include "runtime/drivers/local/CpuFeatures.h"

#if defined(__x86_64__)

#include <algorithm>
#include <array>
#include <cpuid.h>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <map>
#include <sys/syscall.h>
#include <unistd.h>
#include <utility>

namespace ingot::runtime {
namespace {

enum Register : uint8_t { Eax, Ebx, Ecx, Edx };
using Registers = std::array<uint32_t, 4>;

/// The bits of XCR0 by which the system promises to save a family of registers.
constexpr uint32_t ymm = 0x6;
constexpr uint32_t zmm = 0xe6;
constexpr uint32_t tiles = 0x60000;
constexpr uint32_t apx = 0x80000;

constexpr uint32_t extended = 0x80000001;

struct Feature {
  std::string_view name;
  uint32_t leaf;
  uint32_t subleaf;
  Register answer;
  unsigned bit;
  uint32_t state = 0;
};

/// The features whose instructions a code generator picks by itself, or that kernels ask for.
constexpr auto features = std::to_array<Feature>({
    {"x87", 1, 0, Edx, 0},
    {"cx8", 1, 0, Edx, 8},
    {"cmov", 1, 0, Edx, 15},
    {"mmx", 1, 0, Edx, 23},
    {"fxsr", 1, 0, Edx, 24},
    {"sse", 1, 0, Edx, 25},
    {"sse2", 1, 0, Edx, 26},
    {"sse3", 1, 0, Ecx, 0},
    {"pclmul", 1, 0, Ecx, 1},
    {"ssse3", 1, 0, Ecx, 9},
    {"fma", 1, 0, Ecx, 12, ymm},
    {"cx16", 1, 0, Ecx, 13},
    {"sse4.1", 1, 0, Ecx, 19},
    {"sse4.2", 1, 0, Ecx, 20},
    {"crc32", 1, 0, Ecx, 20},
    {"movbe", 1, 0, Ecx, 22},
    {"popcnt", 1, 0, Ecx, 23},
    {"aes", 1, 0, Ecx, 25},
    {"xsave", 1, 0, Ecx, 26},
    {"avx", 1, 0, Ecx, 28, ymm},
    {"f16c", 1, 0, Ecx, 29, ymm},
    {"bmi", 7, 0, Ebx, 3},
    {"avx2", 7, 0, Ebx, 5, ymm},
    {"bmi2", 7, 0, Ebx, 8},
    {"avx512f", 7, 0, Ebx, 16, zmm},
    {"avx512dq", 7, 0, Ebx, 17, zmm},
    {"adx", 7, 0, Ebx, 19},
    {"avx512ifma", 7, 0, Ebx, 21, zmm},
    {"avx512cd", 7, 0, Ebx, 28, zmm},
    {"avx512bw", 7, 0, Ebx, 30, zmm},
    {"avx512vl", 7, 0, Ebx, 31, zmm},
    {"avx512vbmi", 7, 0, Ecx, 1, zmm},
    {"avx512vbmi2", 7, 0, Ecx, 6, zmm},
    {"gfni", 7, 0, Ecx, 8},
    {"vaes", 7, 0, Ecx, 9, ymm},
    {"vpclmulqdq", 7, 0, Ecx, 10, ymm},
    {"avx512vnni", 7, 0, Ecx, 11, zmm},
    {"avx512bitalg", 7, 0, Ecx, 12, zmm},
    {"avx512vpopcntdq", 7, 0, Ecx, 14, zmm},
    {"avx512vp2intersect", 7, 0, Edx, 8, zmm},
    {"amx-bf16", 7, 0, Edx, 22, tiles},
    {"avx512fp16", 7, 0, Edx, 23, zmm},
    {"amx-tile", 7, 0, Edx, 24, tiles},
    {"amx-int8", 7, 0, Edx, 25, tiles},
    {"avxvnni", 7, 1, Eax, 4, ymm},
    {"avx512bf16", 7, 1, Eax, 5, zmm},
    {"amx-fp16", 7, 1, Eax, 21, tiles},
    {"avxifma", 7, 1, Eax, 23, ymm},
    {"avxvnniint8", 7, 1, Edx, 4, ymm},
    {"avxneconvert", 7, 1, Edx, 5, ymm},
    {"avxvnniint16", 7, 1, Edx, 10, ymm},
    {"avx10.1", 7, 1, Edx, 19, zmm},
    {"egpr", 7, 1, Edx, 21, apx},
    {"sahf", extended, 0, Ecx, 0},
    {"lzcnt", extended, 0, Ecx, 5},
    {"sse4a", extended, 0, Ecx, 6},
    {"prfchw", extended, 0, Ecx, 8},
    {"xop", extended, 0, Ecx, 11, ymm},
    {"fma4", extended, 0, Ecx, 16, ymm},
    {"tbm", extended, 0, Ecx, 21},
    {"64bit", extended, 0, Edx, 29},
});

/// Zeros for a leaf that the processor lacks.
Registers cpuid(uint32_t leaf, uint32_t subleaf = 0) {
  Registers answer = {};
  __get_cpuid_count(leaf, subleaf, &answer[Eax], &answer[Ebx], &answer[Ecx], &answer[Edx]);
  return answer;
}

uint32_t enabledState() {
  if (!(cpuid(1)[Ecx] & bit_OSXSAVE))
    return 0;
  uint32_t low = 0;
  asm volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

std::array<bool, features.size()> detectFeatures() {
  uint32_t state = enabledState();
  // CPUID traps in a virtual machine, so each leaf is read once.
  std::map<std::pair<uint32_t, uint32_t>, Registers> leaves;
  std::array<bool, features.size()> present = {};
  for (size_t index = 0; index < features.size(); ++index) {
    const Feature &feature = features[index];
    auto [leaf, isNew] = leaves.try_emplace({feature.leaf, feature.subleaf});
    if (isNew)
      leaf->second = cpuid(feature.leaf, feature.subleaf);
    present[index] = (leaf->second[feature.answer] >> feature.bit & 1) &&
                     (state & feature.state) == feature.state;
  }
  return present;
}

/// Linux kills a process that touches the tile registers without having asked for them.
bool requestTiles() {
  constexpr long requestPermission = 0x1023;
  constexpr long tileData = 18;
  return syscall(SYS_arch_prctl, requestPermission, tileData) == 0;
}

} // namespace

bool hasCpuFeature(std::string_view name) {
  static const auto present = detectFeatures();
  size_t index = std::ranges::find(features, name, &Feature::name) - features.begin();
  return index < features.size() && present[index] &&
         (features[index].state != tiles || requestTiles());
}

std::string_view nativeFormat() { return "elf-x86_64"; }

std::string_view bestCpuTarget() {
  auto lacksAny = [](std::initializer_list<std::string_view> names) {
    return !std::ranges::all_of(names, hasCpuFeature);
  };
  if (lacksAny({"cx16", "sahf", "popcnt", "sse3", "ssse3", "sse4.1", "sse4.2"}))
    return "x86-64";
  if (lacksAny({"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"}))
    return "x86-64-v2";
  if (lacksAny({"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}))
    return "x86-64-v3";
  return "x86-64-v4";
}

std::string cpuName() {
  std::array<Registers, 3> brand = {cpuid(extended + 1), cpuid(extended + 2), cpuid(extended + 3)};
  const char *text = reinterpret_cast<const char *>(brand.data());
  std::string name(text, strnlen(text, sizeof(brand)));
  name.erase(name.find_last_not_of(' ') + 1);
  name.erase(0, name.find_first_not_of(' '));
  return name.empty() ? "an x86-64 processor" : name;
}

} // namespace ingot::runtime

#elif defined(__aarch64__)

#include <sys/auxv.h>

namespace ingot::runtime {

bool hasCpuFeature(std::string_view name) {
  unsigned long bit = name == "neon" ? HWCAP_ASIMD : name == "dotprod" ? HWCAP_ASIMDDP : 0;
  return (getauxval(AT_HWCAP) & bit) != 0;
}
std::string_view nativeFormat() { return "elf-aarch64"; }
std::string_view bestCpuTarget() { return "aarch64"; }
std::string cpuName() { return "an AArch64 processor"; }

} // namespace ingot::runtime

#else

// The compiler has no native code for other processors, so they run the portable target.
namespace ingot::runtime {

bool hasCpuFeature(std::string_view name) { return false; }
std::string_view nativeFormat() { return "vmvx"; }
std::string_view bestCpuTarget() { return "vmvx"; }
std::string cpuName() { return "this processor"; }

} // namespace ingot::runtime

#endif
