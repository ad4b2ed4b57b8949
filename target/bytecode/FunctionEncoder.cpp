#include "target/bytecode/FunctionEncoder.h"

#include "dialects/VM/Instruction.h"
#include "runtime/format/Opcodes.h"
#include "target/bytecode/Liveness.h"
#include "target/bytecode/Registers.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

#include <bit>
#include <vector>

using namespace mlir;

namespace ingot::vm {
namespace {

using format::Opcode;

class FunctionEncoder {
public:
  FunctionEncoder(FuncOp function, ProgramIndices &indices)
      : function(function), indices(indices), liveness(function), registers(function, liveness) {}

  FailureOr<flatbuffers::Offset<format::Function>> encode(flatbuffers::FlatBufferBuilder &builder) {
    for (Block &block : function.getBody())
      if (failed(encodeBlock(block)))
        return failure();
    for (auto [word, block] : targets)
      code[word] = blockStarts.at(block);

    uint32_t refParameters = llvm::count_if(function.getArgumentTypes(), isRef);
    uint32_t tensorResults = llvm::count_if(function.getResultTypes(), isRef);
    return format::CreateFunctionDirect(builder, function.getName().str().c_str(), &code,
                                        registers.getFrameSlots(), &registers.getConstants(),
                                        function.getNumArguments() - refParameters,
                                        function.getNumResults() - tensorResults,
                                        &registers.getRefTypes(), refParameters, tensorResults);
  }

private:
  LogicalResult encodeBlock(Block &block) {
    blockStarts[&block] = code.size();
    if (Block *predecessor = block.getSinglePredecessor())
      for (Value value : liveness.getLiveOut(predecessor))
        if (isRef(value.getType()) && !liveness.isLiveIn(value, &block))
          release(registers.lookup(value));

    DenseMap<Value, Operation *> lastUsers;
    for (Operation &op : block)
      for (Value operand : op.getOperands())
        if (isRef(operand.getType()))
          lastUsers[operand] = &op;
    auto releaseIfDead = [&](ValueRange values, Operation *after) {
      for (Value value : values)
        if (isRef(value.getType()) && lastUsers.lookup(value) == after &&
            !liveness.isLiveOut(value, &block)) {
          release(registers.lookup(value));
          lastUsers.erase(value);
        }
    };

    releaseIfDead(block.getArguments(), nullptr);
    for (Operation &op : block) {
      if (failed(encodeOp(&op)))
        return failure();
      if (!op.hasTrait<OpTrait::IsTerminator>()) {
        releaseIfDead(op.getOperands(), &op);
        releaseIfDead(op.getResults(), nullptr);
      }
    }
    return success();
  }

  LogicalResult encodeOp(Operation *op) {
    if (isa<ComputeOp, ExecOp>(op))
      return encodeInstruction(op);
    if (auto slice = dyn_cast<SliceOp>(op)) {
      uint32_t skipped = slice.getOffset() * format::getLaneBytes(getLetter(slice.getType()));
      move(slice.getType(), registers.lookup(slice), registers.lookup(slice.getSource()) + skipped);
    } else if (auto jump = dyn_cast<JumpOp>(op)) {
      encodeJump(jump);
    } else if (auto branch = dyn_cast<BranchOp>(op)) {
      start(Opcode::Branch);
      code.push_back(registers.lookup(branch.getCondition()));
      addTarget(branch.getTrueDest());
      addTarget(branch.getFalseDest());
    } else if (isa<ReturnOp>(op)) {
      encodeReturn(op->getOperands());
    } else if (!isa<ConstantOp>(op)) {
      return op->emitOpError() << "has no bytecode";
    }
    return success();
  }

  LogicalResult encodeInstruction(Operation *op) {
    FailureOr<Instruction> instruction = Instruction::match(op);
    if (failed(instruction))
      return failure();
    start(instruction->opcode, instruction->lanes);
    for (const Instruction::Operand &operand : instruction->operands) {
      if (operand.value) {
        code.push_back(registers.lookup(operand.value));
      } else if (!operand.immediate) {
        code.push_back(operand.listLength);
      } else if (auto integer = dyn_cast<IntegerAttr>(operand.immediate)) {
        code.push_back(integer.getValue().getZExtValue());
      } else if (auto text = dyn_cast<StringAttr>(operand.immediate)) {
        code.push_back(indices.strings.try_emplace(text, indices.strings.size()).first->second);
      } else {
        auto &table = operand.letter == 'V' ? indices.devices : indices.symbols;
        auto found = table.find(cast<FlatSymbolRefAttr>(operand.immediate).getAttr());
        if (found == table.end())
          return op->emitOpError() << "cannot use " << operand.immediate << " here";
        code.push_back(found->second);
      }
    }
    return success();
  }

  /// The arguments of a block are set all at once. Only those of the same block can be overwritten
  /// before they are read, so those are first copied aside.
  void encodeJump(JumpOp jump) {
    struct Move {
      Value target;
      uint32_t source;
    };
    Block *dest = jump.getDest();
    SmallVector<Move> moves;
    SmallVector<uint32_t> deadRefs;
    for (auto [target, source] : llvm::zip(dest->getArguments(), jump.getValues())) {
      if (target == source)
        continue;
      uint32_t place = registers.lookup(source);
      bool isOverwritten = isa<BlockArgument>(source) && source.getParentBlock() == dest;
      if (isOverwritten) {
        uint32_t aside = registers.add(source.getType());
        move(source.getType(), aside, place);
        place = aside;
      }
      moves.push_back({target, place});
      if (isRef(source.getType()) && (isOverwritten || !liveness.isLiveIn(source, dest)))
        deadRefs.push_back(place);
    }
    for (auto [target, source] : moves)
      move(target.getType(), registers.lookup(target), source);
    for (uint32_t place : deadRefs)
      release(place);
    if (dest != jump->getBlock()->getNextNode()) {
      start(Opcode::Jump);
      addTarget(dest);
    }
  }

  void encodeReturn(ValueRange values) {
    start(Opcode::Return);
    for (bool wantsRefs : {false, true}) {
      auto isWanted = [&](Value value) { return isRef(value.getType()) == wantsRefs; };
      code.push_back(llvm::count_if(values, isWanted));
      for (Value value : llvm::make_filter_range(values, isWanted))
        code.push_back(registers.lookup(value));
    }
  }

  void move(Type type, uint32_t target, uint32_t source) {
    char letter = llvm::toLower(getLetter(type));
    start(isRef(type)     ? Opcode::RefCopy
          : letter == 'i' ? Opcode::MoveI64
          : letter == 'f' ? Opcode::MoveF32
                          : Opcode::MoveF64,
          getLanes(type));
    code.insert(code.end(), {target, source});
  }

  void release(uint32_t place) {
    start(Opcode::RefRelease);
    code.push_back(place);
  }

  void start(Opcode opcode, uint16_t lanes = 0) {
    code.push_back(std::bit_cast<uint32_t>(format::Head{opcode, lanes}));
  }

  void addTarget(Block *block) {
    targets.emplace_back(code.size(), block);
    code.push_back(0);
  }

  FuncOp function;
  ProgramIndices &indices;
  Liveness liveness;
  Registers registers;
  std::vector<uint32_t> code;
  DenseMap<Block *, uint32_t> blockStarts;
  SmallVector<std::pair<size_t, Block *>> targets;
};

} // namespace

FailureOr<flatbuffers::Offset<format::Function>>
encodeFunction(flatbuffers::FlatBufferBuilder &builder, FuncOp function, ProgramIndices &indices) {
  return FunctionEncoder(function, indices).encode(builder);
}

} // namespace ingot::vm
