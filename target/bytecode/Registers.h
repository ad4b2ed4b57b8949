#pragma once

#include "dialects/VM/VMOps.h"
#include "runtime/format/Module.fbs.h"
#include "runtime/format/Opcodes.h"
#include "target/bytecode/Liveness.h"

#include "llvm/ADT/DenseMap.h"

#include <cstdint>
#include <vector>

namespace ingot::vm {

/// Gives each value of a function a place: a byte offset in the frame, or for a reference the index
/// of a register. No result shares its place with an operand of its own instruction.
class Registers {
public:
  Registers(FuncOp function, const Liveness &liveness);

  uint32_t lookup(mlir::Value value) const { return places.at(value); }

  /// A place for a value of `type` that nothing else uses.
  uint32_t add(mlir::Type type);

  uint32_t getFrameSlots() const { return frameSlots; }
  const std::vector<uint64_t> &getConstants() const { return constants; }
  const std::vector<format::RefType> &getRefTypes() const { return refTypes; }

private:
  void addConstant(ConstantOp op);
  void scan(FuncOp function, const Liveness &liveness);

  llvm::DenseMap<mlir::Value, uint32_t> places;
  uint32_t frameSlots = 0;
  std::vector<uint64_t> constants;
  std::vector<format::RefType> refTypes;
};

inline bool isRef(mlir::Type type) { return format::isRef(getLetter(type)); }

} // namespace ingot::vm
