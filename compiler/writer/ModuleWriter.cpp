#include "compiler/writer/ModuleWriter.h"

#include "compiler/writer/HashingStream.h"
#include "compiler/writer/Header.h"
#include "dialects/HAL/HALOps.h"
#include "dialects/Util/Storage.h"
#include "passes/vm/Passes.h"
#include "runtime/format/FileLayout.h"

#include "llvm/Support/EndianStream.h"

#include <bit>

using namespace mlir;

namespace ingot {
namespace {

static_assert(std::endian::native == std::endian::little, "structures are written as they are");

void writeConstants(hal::ConstantPoolOp pool, raw_ostream &os) {
  for (auto [value, offset] : llvm::zip(pool.getValues(), pool.getOffsets())) {
    os.write_zeros(offset - os.tell());
    util::writeStorage(value, os);
  }
  os.write_zeros(pool.getSize() - os.tell());
}

} // namespace

LogicalResult writeModule(ModuleOp module, raw_ostream &os) {
  flatbuffers::FlatBufferBuilder header;
  if (failed(vm::verifyModule(module)) || failed(buildHeader(module, header)))
    return failure();

  auto pools = module.getOps<hal::ConstantPoolOp>();
  hal::ConstantPoolOp pool = pools.empty() ? nullptr : *pools.begin();
  format::Preamble preamble{.magic = format::magic,
                            .version = format::version,
                            .headerSize = header.GetSize(),
                            .constantsSize = pool ? pool.getSize() : 0};
  preamble.headerChecksum = preamble.computeChecksum(header.GetBufferPointer());
  os.write(reinterpret_cast<const char *>(&preamble), sizeof preamble);
  os.write(reinterpret_cast<const char *>(header.GetBufferPointer()), header.GetSize());
  os.write_zeros(preamble.getConstantsOffset() - sizeof preamble - header.GetSize());

  HashingStream constants(os);
  if (pool)
    writeConstants(pool, constants);
  llvm::support::endian::write(os, constants.getChecksum(), llvm::endianness::little);
  return success();
}

} // namespace ingot
