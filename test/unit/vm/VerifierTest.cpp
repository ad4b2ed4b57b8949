#include "runtime/vm/Disassembler.h"
#include "runtime/vm/Program.h"
#include "test/unit/vm/Assembler.h"

#include <gtest/gtest.h>

namespace ingot::test {
namespace {

using enum format::Opcode;
using format::Group;
using format::RefType;
using runtime::vm::Program;

/// "ok", or why the program is refused.
std::string judge(const ProgramSource &source, Group group = Group::Host) {
  flatbuffers::FlatBufferBuilder builder;
  auto program = Program::verify(source.assemble(builder), group, /*deviceCount=*/1);
  return program.ok() ? "ok" : program.status().message();
}

/// Judges `code` and a return, in a function with 64 bytes of frame and one register of each type.
std::string judgeCode(std::vector<uint32_t> code, Group group = Group::Host) {
  code.insert(code.end(), {op(Return), 0, 0});
  std::vector refs = {RefType::Buffer, RefType::Tensor, RefType::CommandBuffer, RefType::Fence};
  return judge({.functions = {{.code = code, .refs = refs}},
                .globals = {{false, RefType::Buffer, false}, {true, RefType::Fence, true}}},
               group);
}

testing::AssertionResult says(const std::string &verdict, const char *words) {
  return testing::AssertionResult(verdict.find(words) != std::string::npos) << verdict;
}

TEST(Verifier, KeepsValuesInTheFrame) {
  EXPECT_EQ(judgeCode({op(AddI64), 56, 0, 8}), "ok");
  EXPECT_EQ(judgeCode({op(NegF32, 16), 0, 0}), "ok");
  EXPECT_EQ(judgeCode({op(AddI64), 57, 0, 8}),
            "the bytecode of 'f' is invalid: word 0: add.i64 has a missing or invalid operand");
  EXPECT_TRUE(says(judgeCode({op(NegF32, 16), 0, 4}), "invalid operand"));
  EXPECT_TRUE(says(judgeCode({op(ExtendF32, 16), 0, 0}), "invalid operand"));
  EXPECT_TRUE(says(judgeCode({op(MoveI64), 0, 0xFFFFFFFC}), "invalid operand"));
  EXPECT_TRUE(says(judgeCode({op(MoveF32, 65), 0, 0}), "has 65 lanes"));
  EXPECT_TRUE(says(judge({.functions = {{.constants = {1, 2}, .scalarParameters = 7}}}),
                   "do not fit in its registers"));
}

TEST(Verifier, KeepsControlInTheCode) {
  EXPECT_EQ(judgeCode({op(Branch), 0, 0, 4}), "ok");
  EXPECT_TRUE(says(judgeCode({op(Jump), 1}), "word 1, where no instruction starts"));
  EXPECT_TRUE(says(judgeCode({op(Jump), 5}), "word 5, where no instruction starts"));
  EXPECT_TRUE(says(judgeCode({0xFFFF}), "unknown opcode 65535"));
  EXPECT_TRUE(says(judge({.functions = {{}}}), "runs past its end"));
  EXPECT_TRUE(says(judge({.functions = {{.code = {op(MoveI64), 0, 0}}}}), "runs past its end"));
  EXPECT_TRUE(says(judge({.functions = {{.code = {op(Return), 0}}}}), "missing"));
  EXPECT_TRUE(says(judgeCode({op(Return), 0xFFFFFFFF}), "missing"));
  EXPECT_TRUE(says(judgeCode({op(Return), 1, 0, 0}), "does not agree"));
}

TEST(Verifier, ChecksTheTypesOfReferences) {
  EXPECT_EQ(judgeCode({op(TensorBuffer), 0, 1, op(GlobalStoreRef), 1, 3}), "ok");
  EXPECT_TRUE(says(judgeCode({op(TensorBuffer), 0, 3}), "invalid operand"));
  EXPECT_TRUE(says(judgeCode({op(RefRelease), 4}), "invalid operand"));
  EXPECT_TRUE(says(judgeCode({op(RefCopy), 0, 1}), "invalid operand"));
  EXPECT_TRUE(says(judgeCode({op(RefCopy), 2, 2}), "invalid operand"));
  EXPECT_TRUE(says(judgeCode({op(GlobalLoadRef), 0, 1}), "invalid operand"));
}

TEST(Verifier, ChecksIndicesAndImmediates) {
  EXPECT_TRUE(says(judgeCode({op(GlobalLoad), 0, 2}), "invalid operand"));
  EXPECT_TRUE(says(judgeCode({op(GlobalStore), 0, 0}), "does not agree"));
  EXPECT_TRUE(says(judgeCode({op(Check), 0, 0, 0}), "invalid operand"));
  EXPECT_TRUE(says(judgeCode({op(CommandBegin), 2, 1}), "invalid operand"));
  EXPECT_TRUE(says(judgeCode({op(BufferLoad), 0, 0, 0, 9}), "does not agree"));
  EXPECT_TRUE(says(judgeCode({op(TensorCreate), 1, 0, 0, 13, 0}), "does not agree"));
  EXPECT_TRUE(says(judge({.initializers = {0}}), "initializer 0"));
}

TEST(Verifier, SeparatesHostsFromKernels) {
  EXPECT_EQ(judgeCode({op(LoadF32), 0, 0, 0, 0}, Group::Kernel), "ok");
  EXPECT_TRUE(says(judgeCode({op(LoadF32), 0, 0, 0, 0}), "not allowed"));
  EXPECT_TRUE(says(judgeCode({op(FenceCreate), 3}, Group::Kernel), "not allowed"));
}

TEST(Verifier, BoundsTheStack) {
  auto chain = [](uint32_t length) {
    ProgramSource source;
    for (uint32_t callee = 1; callee < length; ++callee)
      source.functions.push_back({.code = {op(Call), 0, callee, 0, op(Return), 0, 0}});
    source.functions.push_back({.code = {op(Return), 0, 0}});
    return source;
  };
  flatbuffers::FlatBufferBuilder builder;
  EXPECT_EQ(Program::verify(chain(3).assemble(builder), Group::Host)->stackSlots(), 24U);
  EXPECT_TRUE(says(judge(chain(65)), "too large a stack"));
  EXPECT_TRUE(says(judgeCode({op(Call), 0, 0, 0}), "invalid operand"));

  ProgramSource mismatched = chain(2);
  mismatched.functions[1].scalarParameters = 1;
  EXPECT_TRUE(says(judge(mismatched), "does not agree"));
}

TEST(Disassembler, PrintsOneInstructionToALine) {
  ProgramSource source{
      .functions = {
          {.code = {op(AddI64), 8, 0, 8, op(NegF32, 4), 16, 32, op(Jump), 0}, .constants = {42}}}};
  flatbuffers::FlatBufferBuilder builder;
  EXPECT_EQ(disassemble(*Program::verify(source.assemble(builder), Group::Host)),
            "function 'f': 8 slots, 0 references\n"
            "  0: %8 = add.i64 42 %8\n"
            "  4: %16 = neg.f32x4 %32\n"
            "  7: jump ^0\n");
}

} // namespace
} // namespace ingot::test
