#include "dialects/HAL/HALOps.h"

#include "dialects/Util/Storage.h"

using namespace mlir;

namespace ingot::hal {

using ParsedOperands = SmallVectorImpl<OpAsmParser::UnresolvedOperand>;

/// `(%buffer[%offset for %length], ...)`
static ParseResult parseBindings(OpAsmParser &parser, ParsedOperands &buffers,
                                 ParsedOperands &offsets, ParsedOperands &lengths) {
  return parser.parseCommaSeparatedList(OpAsmParser::Delimiter::Paren, [&]() -> ParseResult {
    return failure(parser.parseOperand(buffers.emplace_back()) || parser.parseLSquare() ||
                   parser.parseOperand(offsets.emplace_back()) || parser.parseKeyword("for") ||
                   parser.parseOperand(lengths.emplace_back()) || parser.parseRSquare());
  });
}

static void printBindings(OpAsmPrinter &printer, Operation *, ValueRange buffers,
                          ValueRange offsets, ValueRange lengths) {
  printer << '(';
  llvm::interleaveComma(llvm::seq(buffers.size()), printer, [&](size_t i) {
    printer << buffers[i] << '[' << offsets[i] << " for " << lengths[i] << ']';
  });
  printer << ')';
}

/// `@a, @b`
static ParseResult parseDevices(OpAsmParser &parser, ArrayAttr &devices) {
  SmallVector<Attribute> names;
  if (parser.parseCommaSeparatedList([&] { return parser.parseAttribute(names.emplace_back()); }))
    return failure();
  devices = parser.getBuilder().getArrayAttr(names);
  return success();
}

static void printDevices(OpAsmPrinter &printer, Operation *, ArrayAttr devices) {
  llvm::interleaveComma(devices, printer);
}

bool ExecutableOp::serves(DeviceOp device) {
  return llvm::is_contained(getDevices(), FlatSymbolRefAttr::get(device.getSymNameAttr()));
}

LogicalResult CommandDispatchOp::verify() {
  if (getOffsets().size() != getBuffers().size() || getLengths().size() != getBuffers().size())
    return emitOpError("needs an offset and a length for each buffer");
  return success();
}

LogicalResult ConstantPoolOp::verify() {
  if (getOffsets().size() != getValues().size())
    return emitOpError("has ") << getOffsets().size() << " offsets for " << getValues().size()
                               << " values";
  int64_t size = getSizeAttr().getInt();
  int64_t end = 0;
  for (auto [value, offset] : llvm::zip(getValues(), getOffsets())) {
    if (!util::hasStorage(value))
      return emitOpError("has no data for the value at offset ") << offset;
    if (offset % 64 != 0 || offset < end || offset > size)
      return emitOpError("has offset ")
             << offset << ", which must be a multiple of 64 from " << end << " to " << size;
    end = offset + util::getStorageBytes(value);
  }
  if (end > size)
    return emitOpError("has size ") << size << ", but its values end at " << end;
  return success();
}

} // namespace ingot::hal

#define GET_OP_CLASSES
#include "dialects/HAL/HALOps.cpp.inc"
