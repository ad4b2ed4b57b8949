// The GPU targets. The compiler generates code for these, and the drivers suggest only these.
#pragma once

#include <cstdint>
#include <string_view>

namespace ingot::format {

struct GpuTarget {
  std::string_view name;
  /// The generation of its matrix instructions, if it has any.
  std::string_view matrixFamily;
  int64_t subgroupSize;
  /// Those of the largest product. Schedules aim to fill them, and are right for any number.
  int64_t computeUnits;
  /// The most that one workgroup can have, and what one compute unit has for all of its own.
  int64_t workgroupMemoryKiB;
  int64_t unitMemoryKiB;
  /// The 32-bit vector registers that one thread can address, accumulators included.
  int64_t registers;
  /// The subgroups that one execution unit can hold.
  int64_t waves;
  /// The oldest ROCm or CUDA that loads the code, as 100 * major + minor. Zero means any that
  /// supports the chip.
  int minRuntimeVersion;
  /// AMD: the generic target whose code also runs on the chip, if any.
  std::string_view genericTarget;
  std::string_view products;
};

// clang-format off
inline constexpr GpuTarget kAmdTargets[] = {
    {"gfx906",  "",      64,  64,  64,  64, 256, 10, 0, "", "mi50,mi60,radeon-vii"},
    {"gfx908",  "cdna1", 64, 120,  64,  64, 512, 10, 0, "", "mi100"},
    {"gfx90a",  "cdna2", 64, 110,  64,  64, 512,  8, 0, "", "mi210,mi250,mi250x"},
    {"gfx942",  "cdna3", 64, 304,  64,  64, 512,  8, 0, "gfx9-4-generic", "mi300a,mi300x,mi308x,mi325x"},
    {"gfx950",  "cdna4", 64, 256, 160, 160, 512,  8, 0, "gfx9-4-generic", "mi350x,mi355x"},
    {"gfx1030", "",      32,  80,  64,  64, 256, 16, 0, "gfx10-3-generic", ""},
    {"gfx1031", "",      32,  40,  64,  64, 256, 16, 0, "gfx10-3-generic", "rx6700xt"},
    {"gfx1032", "",      32,  32,  64,  64, 256, 16, 0, "gfx10-3-generic", "rx6600xt,rx6600"},
    {"gfx1033", "",      32,   8,  64,  64, 256, 16, 0, "gfx10-3-generic", ""},
    {"gfx1034", "",      32,  16,  64,  64, 256, 16, 0, "gfx10-3-generic", "rx6500xt"},
    {"gfx1035", "",      32,  12,  64,  64, 256, 16, 0, "gfx10-3-generic", ""},
    {"gfx1036", "",      32,   2,  64,  64, 256, 16, 0, "gfx10-3-generic", ""},
    {"gfx1100", "rdna3", 32,  96,  64,  64, 256, 16, 0, "gfx11-generic", "rx7900xtx,rx7900xt,w7900,w7800"},
    {"gfx1101", "rdna3", 32,  60,  64,  64, 256, 16, 0, "gfx11-generic", "rx7800xt,rx7700xt"},
    {"gfx1102", "rdna3", 32,  32,  64,  64, 256, 16, 0, "gfx11-generic", "rx7600xt,rx7600"},
    {"gfx1103", "rdna3", 32,  12,  64,  64, 256, 16, 0, "gfx11-generic", ""},
    {"gfx1150", "rdna3", 32,  16,  64,  64, 256, 16, 0, "gfx11-generic", "strix-point"},
    {"gfx1151", "rdna3", 32,  40,  64,  64, 256, 16, 0, "gfx11-generic", "strix-halo"},
    {"gfx1152", "rdna3", 32,   8,  64,  64, 256, 16, 0, "gfx11-generic", ""},
    {"gfx1153", "rdna3", 32,   4,  64,  64, 256, 16, 0, "gfx11-generic", ""},
    {"gfx1200", "rdna4", 32,  32,  64,  64, 256, 16, 0, "gfx12-generic", "rx9060xt"},
    {"gfx1201", "rdna4", 32,  64,  64,  64, 256, 16, 0, "gfx12-generic", "rx9070xt,rx9070,r9700"},
    // gfx942 and gfx950 have different fp8 formats, so their generic target multiplies neither.
    {"gfx9-4-generic",  "cdna2", 64, 304, 64, 64, 512,  8, 604, "", ""},
    {"gfx10-3-generic", "",      32,  80, 64, 64, 256, 16, 604, "", ""},
    {"gfx11-generic",   "rdna3", 32,  96, 64, 64, 256, 16, 604, "", ""},
    {"gfx12-generic",   "rdna4", 32,  64, 64, 64, 256, 16, 604, "", ""},
};

// From the least to the most preferred. Code for sm_90 runs on later chips too, so it cannot have
// the instructions that only Hopper has.
inline constexpr GpuTarget kNvidiaTargets[] = {
    {"sm_75",  "",       32,  72,  64,  64, 255,  8, 1200, "", "t4,rtx2080"},
    {"sm_80",  "ampere", 32, 108, 163, 164, 255, 16, 1200, "", "a100,a30"},
    {"sm_86",  "ampere", 32,  84,  99, 100, 255, 12, 1200, "", "a10,a40,rtx3090"},
    {"sm_87",  "ampere", 32,  16, 163, 164, 255, 12, 1200, "", "orin"},
    {"sm_89",  "ada",    32, 142,  99, 100, 255, 12, 1204, "", "l4,l40,l40s,rtx4090"},
    {"sm_90",  "ada",    32, 132, 227, 228, 255, 16, 1204, "", ""},
    {"sm_90a", "hopper", 32, 132, 227, 228, 255, 16, 1204, "", "h100,h200,gh200"},
    {"sm_100", "ada",    32, 148, 227, 228, 255, 16, 1208, "", "b200,gb200"},
    {"sm_120", "ada",    32, 188,  99, 100, 255, 12, 1208, "", "rtx5090,rtx5080"},
};
// clang-format on

/// The target with this name, which has no feature suffix, or null.
constexpr const GpuTarget *findGpuTarget(std::string_view name) {
  for (const GpuTarget &target : kAmdTargets)
    if (target.name == name)
      return &target;
  for (const GpuTarget &target : kNvidiaTargets)
    if (target.name == name)
      return &target;
  return nullptr;
}

} // namespace ingot::format
