// Inputs/matrix-lanes.jsonl holds each lane's operands for one instruction a line, and the results
// that the machine instruction gave on rocjitsu, AMD's instruction-level emulator.
#include "test/unit/standin/Rig.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/Support/JSON.h"

#include <cstring>

namespace ingot::standin {
namespace {

constexpr size_t slotBytes = 64;
constexpr size_t laneBytes = 4 * slotBytes;

llvm::APInt encode(int64_t number, llvm::StringRef type) {
  if (type.starts_with("i"))
    return {type == "i8" ? 8U : 32U, static_cast<uint64_t>(number), /*isSigned=*/true};
  const llvm::fltSemantics &semantics = type == "f16"    ? llvm::APFloat::IEEEhalf()
                                        : type == "bf16" ? llvm::APFloat::BFloat()
                                                         : llvm::APFloat::IEEEsingle();
  return llvm::APFloat(semantics, std::to_string(number)).bitcastToAPInt();
}

/// The kernel's memory, with the first `slots` of A, B, C and D.
std::vector<uint8_t> layOut(const llvm::json::Object &record, size_t slots) {
  std::vector<uint8_t> bytes(record.getArray("a")->size() * laneBytes);
  for (size_t slot = 0; slot < slots; ++slot) {
    llvm::StringRef type =
        record.getString(slot < 2 ? "operand_type" : "accumulator_type").value_or("");
    for (auto [lane, values] : llvm::enumerate(*record.getArray(std::string(1, "abcd"[slot])))) {
      uint8_t *next = &bytes[lane * laneBytes + slot * slotBytes];
      for (const llvm::json::Value &value : *values.getAsArray()) {
        llvm::APInt bits = encode(value.getAsInteger().value_or(0), type);
        std::memcpy(next, bits.getRawData(), bits.getBitWidth() / 8);
        next += bits.getBitWidth() / 8;
      }
    }
  }
  return bytes;
}

TEST(MatrixTest, AgreesWithTheInstructionLevelEmulator) {
  std::ifstream file(INGOT_MATRIX_LANES);
  int count = 0;
  for (std::string line; std::getline(file, line); ++count) {
    llvm::json::Value parsed = llvm::cantFail(llvm::json::parse(line));
    const llvm::json::Object &record = *parsed.getAsObject();
    std::string builtin = record.getString("builtin").value_or("").str();
    std::vector<uint8_t> input = layOut(record, 3);
    Rig rig({.gpus = {record.getString("target").value_or("").str()}}, input.size() / 4, builtin);
    ASSERT_EQ(
        hipMemcpyAsync(rig.data, input.data(), input.size(), hipMemcpyHostToDevice, rig.stream),
        hipSuccess);
    ASSERT_EQ(rig.run("multiply", 0, input.size() / laneBytes), hipSuccess) << builtin;
    EXPECT_EQ(rig.read<uint8_t>(), layOut(record, 4)) << builtin;
  }
  EXPECT_EQ(count, 11);
}

TEST(MatrixTest, NeedsTheWholeWave) {
  Rig rig({.gpus = {"gfx942"}}, 64 * laneBytes / 4, "__builtin_amdgcn_mfma_f32_16x16x16f16");
  EXPECT_EQ(rig.run("multiply", 0, 48), hipErrorIllegalAddress);
  EXPECT_TRUE(reports("without lane 48 of its wave"));
}

} // namespace
} // namespace ingot::standin
