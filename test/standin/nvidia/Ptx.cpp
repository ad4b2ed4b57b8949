#include "test/standin/nvidia/Ptx.h"

#include "test/standin/engine/Translate.h"
#include "test/standin/nvidia/Intrinsics.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"

using namespace llvm;

namespace ingot::standin::nvidia {
namespace {

using api::KernelDescriptor;

Intrinsics getIntrinsics() {
  static const std::vector<Intrinsic> &all = *[] {
    auto *list = new std::vector(getScalarIntrinsics());
    llvm::append_range(*list, getMatrixIntrinsics());
    return list;
  }();
  return all;
}

/// The number after `key`, or `fallback` if the line has none.
uint64_t readNumber(StringRef line, StringRef key, uint64_t fallback) {
  uint64_t number = 0;
  return line.split(key).second.consumeInteger(10, number) ? fallback : number;
}

/// A parameter is a 64-bit slot, or an array of bytes with an alignment of its own.
void addParameter(KernelDescriptor &kernel, StringRef line) {
  uint64_t alignment = line.contains('[') ? readNumber(line, ".align ", 1) : 8;
  kernel.arguments.push_back(
      {alignTo(kernel.getArgumentBytes(), alignment), readNumber(line, "[", 8)});
}

Error readBitcode(StringRef digits, std::vector<KernelDescriptor> &kernels) {
  std::string bitcode;
  if (!tryGetFromHex(digits, bitcode))
    return createStringError("its embedded bitcode is not hexadecimal");
  LLVMContext context;
  auto module = getLazyBitcodeModule(MemoryBufferRef(bitcode, "bitcode"), context);
  if (!module)
    return module.takeError();
  uint64_t ldsBytes = 0;
  const DataLayout &layout = (*module)->getDataLayout();
  for (const GlobalVariable &variable : (*module)->globals())
    if (variable.getAddressSpace() == Lds)
      ldsBytes += layout.getTypeAllocSize(variable.getValueType());
  for (KernelDescriptor &kernel : kernels) {
    if (!(*module)->getFunction(kernel.name))
      continue;
    kernel.dynamicLdsBytes = ldsBytes;
    kernel.kernel = std::make_shared<Kernel>(kernel.name, bitcode, getIntrinsics());
  }
  return Error::success();
}

} // namespace

Expected<Ptx> readPtx(StringRef text) {
  Ptx ptx;
  bool isInSignature = false;
  for (StringRef line : split(text, '\n')) {
    line = line.trim();
    if (line.consume_front(".target ")) {
      if (!ptx.target.empty())
        return createStringError("it has two headers");
      ptx.target = line;
    } else if (line.consume_front(".version")) {
      ptx.version = static_cast<int>((10 * readNumber(line, " ", 0)) + readNumber(line, ".", 0));
    } else if (line.consume_front(".visible .entry ")) {
      ptx.kernels.push_back(
          {.name = line.split('(').first.str(), .maxWorkgroupSize = 1024, .waveSize = 32});
      isInSignature = true;
    } else if (line.starts_with(".extern .func")) {
      return createStringError("it has undefined symbols");
    } else if (line == "{") {
      isInSignature = false;
    } else if (isInSignature && line.starts_with(".param")) {
      addParameter(ptx.kernels.back(), line);
    } else if (isInSignature && line.starts_with(".reqntid")) {
      ptx.kernels.back().requiredWorkgroupSize = {static_cast<uint32_t>(readNumber(line, " ", 0)),
                                                  1, 1};
    } else if (!ptx.kernels.empty() && line == "griddepcontrol.wait;") {
      ptx.kernels.back().waitsForPredecessor = true;
    } else if (line.consume_front("// ingot.bitcode ")) {
      if (Error error = readBitcode(line, ptx.kernels))
        return error;
    }
  }
  if (ptx.target.empty())
    return createStringError("it has no target");
  return ptx;
}

} // namespace ingot::standin::nvidia
