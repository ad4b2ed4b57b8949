#include "test/unit/runtime/TestModule.h"

#include "runtime/format/FileLayout.h"
#include "runtime/format/Module.fbs.h"
#include "runtime/format/Opcodes.h"
#include "test/unit/runtime/Support.h"

#include <initializer_list>

namespace ingot::runtime::test {
namespace {

using Builder = flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;
using format::Opcode;

Offset<format::Function> assembleFunction(Builder &builder, bool waitsFirst) {
  enum Slot : uint32_t { Zero = 0, One = 8, Two = 16, Eight = 24, Ten = 32 };
  enum Variable : uint32_t { Rows = 40, Count = 48, Size = 56 };
  enum Register : uint32_t { A, B, Wait, Signal, InA, InB, Out, Commands, Result };
  std::vector<uint64_t> constants = {0, 1, 2, 8, 10};
  std::vector<format::RefType> refs;
  for (char letter : std::string_view("tteebbbct"))
    refs.push_back(static_cast<format::RefType>(format::refLetters.find(letter)));

  std::vector<uint32_t> code;
  auto emit = [&](Opcode opcode, std::initializer_list<uint32_t> operands) {
    code.push_back(static_cast<uint32_t>(opcode));
    code.insert(code.end(), operands);
  };
  if (waitsFirst)
    emit(Opcode::FenceAwait, {Wait});
  emit(Opcode::TensorDim, {Rows, A, 0});
  emit(Opcode::MulI64, {Count, Rows, Two});
  emit(Opcode::MulI64, {Size, Rows, Eight});
  emit(Opcode::TensorBuffer, {InA, A});
  emit(Opcode::TensorBuffer, {InB, B});
  emit(Opcode::BufferAllocate, {Out, 0, Size});
  emit(Opcode::CommandBegin, {Commands, 0});
  emit(Opcode::CommandDispatch, {Commands, Zero, Count, One, One, Zero, 0, 1, Ten, 3, InA, Zero,
                                 Size, InB, Zero, Size, Out, Zero, Size});
  emit(Opcode::QueueSubmit, {Commands, Signal, 1, Wait});
  emit(Opcode::TensorCreate,
       {Result, Out, Zero, static_cast<uint32_t>(format::ElementType::I32), 2, Rows, Two});
  emit(Opcode::Return, {0, 1, Result});
  return format::CreateFunctionDirect(builder, "function", &code, /*frame_slots=*/8, &constants, 0,
                                      0, &refs, /*ref_parameters=*/4, /*tensor_results=*/1);
}

Offset<format::EntryPoint> assembleEntryPoint(Builder &builder, const char *name,
                                              uint32_t function) {
  auto tensor = [&](const char *tensorName) {
    std::vector dimensions = {format::CreateDimensionDirect(builder, -1, "rows"),
                              format::CreateDimension(builder, 2)};
    return format::CreateTensorSpecDirect(builder, tensorName, format::ElementType::I32,
                                          &dimensions);
  };
  std::vector arguments = {tensor("a"), tensor("b")};
  std::vector results = {tensor("sum")};
  return format::CreateEntryPointDirect(builder, name, &arguments, &results, function);
}

Offset<format::Variant> assembleVariant(Builder &builder, const TestVariant &variant) {
  const format::Extents size(1, 1, 1);
  const format::Extents count(1000, 1, 1);
  std::vector sources = {builder.CreateString("/layer/Add")};
  std::vector exports = {
      format::CreateExportDirect(builder, "addScaled", "addScaled", &sources, 3, 1, &size, &count)};
  std::vector<Offset<flatbuffers::String>> features;
  features.reserve(variant.features.size());
  for (const std::string &feature : variant.features)
    features.push_back(builder.CreateString(feature));
  ExecutableSpec kernels =
      variant.format == gpuFormat(variant.target) ? gpuKernels(variant.target) : nativeKernels();
  const auto *start = reinterpret_cast<const uint8_t *>(kernels.binary.data());
  std::vector<uint8_t> binary(start, start + kernels.binary.size());
  return format::CreateVariantDirect(builder, variant.target.c_str(), variant.format.c_str(),
                                     &features, &exports, &binary);
}

template <typename T>
std::string_view textOf(const T &value) {
  return {reinterpret_cast<const char *>(&value), sizeof(value)};
}

} // namespace

std::string assembleModule(const std::vector<TestVariant> &variants) {
  Builder builder;
  std::vector<Offset<format::Variant>> assembled;
  assembled.reserve(variants.size());
  for (const TestVariant &variant : variants)
    assembled.push_back(assembleVariant(builder, variant));
  std::vector devices = {format::CreateDeviceDirect(builder, "cpu", &assembled)};
  std::vector entryPoints = {assembleEntryPoint(builder, "eager", 0),
                             assembleEntryPoint(builder, "main", 1)};
  std::vector functions = {assembleFunction(builder, true), assembleFunction(builder, false)};
  std::vector<uint32_t> initializers;
  std::vector<format::Global> globals;
  std::vector<Offset<flatbuffers::String>> strings = {builder.CreateString("/add")};
  auto program =
      format::CreateProgramDirect(builder, &functions, &initializers, &globals, &strings);
  builder.Finish(format::CreateModuleDirect(builder, &devices, &entryPoints, program));

  std::string_view header(reinterpret_cast<char *>(builder.GetBufferPointer()), builder.GetSize());
  std::string_view constants = "weights";
  format::Preamble preamble = {format::magic, format::version, header.size(), 0, constants.size()};
  preamble.headerChecksum = preamble.computeChecksum(header.data());
  std::string file = concat(textOf(preamble), header);
  file.resize(preamble.getConstantsOffset());
  return concat(file, constants, textOf(format::checksum(constants.data(), constants.size())));
}

} // namespace ingot::runtime::test
