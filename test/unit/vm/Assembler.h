#pragma once

#include "runtime/format/Module.fbs.h"
#include "runtime/format/Opcodes.h"

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

namespace ingot::test {

constexpr uint32_t op(format::Opcode opcode, uint16_t lanes = 0) {
  return std::bit_cast<uint32_t>(format::Head{opcode, lanes});
}

struct FunctionSource {
  std::vector<uint32_t> code;
  std::vector<uint64_t> constants;
  std::vector<format::RefType> refs;
  uint32_t frameSlots = 8;
  uint32_t scalarParameters = 0;
  uint32_t scalarResults = 0;
  uint32_t refParameters = 0;
  uint32_t tensorResults = 0;
};

/// A program written word by word, so that it can be as wrong as a test likes.
struct ProgramSource {
  std::vector<FunctionSource> functions;
  std::vector<uint32_t> initializers;
  std::vector<format::Global> globals;
  std::vector<std::string> strings;

  const format::Program &assemble(flatbuffers::FlatBufferBuilder &builder) const {
    std::vector<flatbuffers::Offset<format::Function>> encoded;
    encoded.reserve(functions.size());
    for (const FunctionSource &function : functions) {
      encoded.push_back(format::CreateFunctionDirect(
          builder, "f", &function.code, function.frameSlots, &function.constants,
          function.scalarParameters, function.scalarResults, &function.refs, function.refParameters,
          function.tensorResults));
    }
    std::vector<flatbuffers::Offset<flatbuffers::String>> texts;
    texts.reserve(strings.size());
    for (const std::string &text : strings)
      texts.push_back(builder.CreateString(text));
    builder.Finish(format::CreateProgramDirect(builder, &encoded, &initializers, &globals, &texts));
    return *flatbuffers::GetRoot<format::Program>(builder.GetBufferPointer());
  }
};

} // namespace ingot::test
