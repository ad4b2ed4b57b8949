#include "test/standin/engine/Hooks.h"
#include "test/standin/engine/Memory.h"
#include "test/standin/engine/Translate.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

#include <array>
#include <utility>

using namespace llvm;

namespace ingot::standin {
namespace {

struct Access {
  Use *pointer;
  Value *bytes;
  Align alignment;
  uint64_t flags;
};

/// An access is in bounds if its address less `start` is below `limit`.
struct Bounds {
  Value *start;
  Value *limit;
  Value *hostBase;
};

class AccessChecker {
public:
  AccessChecker(Function &function, Tier tier)
      : function(function), tier(tier), builder(function.getContext()) {}

  Error run() {
    for (Instruction &instruction : instructions(function)) {
      if (hidesAddressSpace(&instruction) || any_of(instruction.operands(), hidesAddressSpace))
        return refuse(instruction);
      collect(instruction);
    }
    if (tier == Tier::Fast) {
      BasicBlock &entry = function.getEntryBlock();
      entry.splitBasicBlock(entry.getFirstNonPHIOrDbgOrAlloca());
    }
    for (Access &access : accesses)
      if (Error error = check(access))
        return error;
    return Error::success();
  }

private:
  /// A flat pointer is taken to be global, so no other kind may become one.
  static bool hidesAddressSpace(Value *value) {
    auto *cast = dyn_cast<AddrSpaceCastOperator>(value);
    return cast && cast->getSrcAddressSpace() != Global && cast->getSrcAddressSpace() != Flat;
  }

  void collect(Instruction &instruction) {
    if (auto *load = dyn_cast<LoadInst>(&instruction))
      collect(*load, load->getType(), 0);
    else if (auto *store = dyn_cast<StoreInst>(&instruction))
      collect(*store, store->getValueOperand()->getType(), AccessWrites);
    else if (auto *update = dyn_cast<AtomicRMWInst>(&instruction))
      collect(*update, update->getType(), AccessWrites);
    else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction))
      collect(*exchange, exchange->getNewValOperand()->getType(), AccessWrites);
    else if (auto *fill = dyn_cast<MemIntrinsic>(&instruction))
      collect(*fill);
  }

  template <typename Op>
  void collect(Op &op, Type *type, uint64_t flags) {
    accesses.push_back({&op.getOperandUse(Op::getPointerOperandIndex()),
                        builder.getInt64(function.getDataLayout().getTypeStoreSize(type)),
                        op.getAlign(), flags | (op.isAtomic() ? uint64_t{AccessIsAtomic} : 0)});
    // The host's copy of the memory is less aligned than the addresses that the kernel sees.
    if (op.isAtomic())
      op.setSyncScopeID(SyncScope::System);
    else
      op.setAlignment(Align(1));
  }

  void collect(MemIntrinsic &call) {
    accesses.push_back(
        {&call.getRawDestUse(), call.getLength(), call.getDestAlign().valueOrOne(), AccessWrites});
    call.setDestAlignment(Align(1));
    if (auto *copy = dyn_cast<MemTransferInst>(&call)) {
      accesses.push_back(
          {&copy->getRawSourceUse(), call.getLength(), copy->getSourceAlign().valueOrOne(), 0});
      copy->setSourceAlignment(Align(1));
    }
  }

  Error check(const Access &access) {
    Value *pointer = access.pointer->get();
    auto *user = cast<Instruction>(access.pointer->getUser());
    unsigned space = pointer->getType()->getPointerAddressSpace();
    Value *object = getUnderlyingObject(pointer, /*MaxLookup=*/0);
    // A lane's own variables and the module's tables are in host memory already.
    if (space == Private || space == ReadOnly || (space != Lds && isa<GlobalVariable>(object)))
      return Error::success();
    if (space != Flat && space != Global && space != Lds)
      return refuse(*user);

    bool inLds = space == Lds;
    builder.SetInsertPoint(user);
    Value *address = getAddress(pointer, inLds);
    Value *host = nullptr;
    if (tier == Tier::Fast && !isa<MemIntrinsic>(user))
      host = checkInLine(*user, address, getBounds(object, address, access.bytes, inLds), inLds);
    else
      host = callHook(builder, hook::access, builder.getInt64Ty(),
                      {address, builder.CreateZExt(access.bytes, builder.getInt64Ty()),
                       builder.getInt64(access.alignment.value()),
                       builder.getInt64(access.flags | (inLds ? uint64_t{AccessIsLds} : 0))});
    access.pointer->set(builder.CreateIntToPtr(host, pointer->getType()));
    return Error::success();
  }

  Value *getAddress(Value *pointer, bool inLds) {
    Value *address = builder.CreatePtrToInt(pointer, builder.getInt64Ty());
    return inLds ? builder.CreateAnd(address, UINT32_MAX) : address;
  }

  /// The bounds of an argument or an LDS variable are looked up once, on entry.
  Bounds getBounds(Value *object, Value *address, Value *bytes, bool inLds) {
    if (!isa<Argument, GlobalVariable>(object))
      return lookUpBounds(address, bytes, inLds);
    auto [known, isNew] = objectBounds.try_emplace({object, bytes});
    if (isNew) {
      IRBuilderBase::InsertPointGuard guard(builder);
      builder.SetInsertPoint(function.getEntryBlock().getTerminator());
      known->second = lookUpBounds(getAddress(object, inLds), bytes, inLds);
    }
    return known->second;
  }

  Bounds lookUpBounds(Value *address, Value *bytes, bool inLds) {
    const AddressLayout &layout = inLds ? ldsAddresses : globalAddresses;
    Type *word = builder.getInt64Ty();
    Value *slot =
        builder.CreateAnd(builder.CreateLShr(address, layout.offsetBits), layout.countSlots() - 1);
    auto *regionType = StructType::get(word, word);
    Value *region =
        builder.CreateLoad(regionType, builder.CreateGEP(regionType, getRegions(inLds), slot));
    Value *end = builder.CreateAdd(builder.CreateExtractValue(region, 1), builder.getInt64(1));
    return {builder.CreateAnd(address, ~layout.getOffsetMask()),
            builder.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, end, bytes),
            builder.CreateExtractValue(region, 0)};
  }

  Value *checkInLine(Instruction &user, Value *address, const Bounds &bounds, bool inLds) {
    Value *offset = builder.CreateSub(address, bounds.start);
    Value *inBounds = builder.CreateICmpULT(offset, bounds.limit);
    BasicBlock *before = user.getParent();
    BasicBlock *after = before->splitBasicBlock(&user);
    before->getTerminator()->eraseFromParent();
    BranchInst::Create(after, getFailure(inLds), inBounds, before);
    builder.SetInsertPoint(&user);
    return builder.CreateAdd(bounds.hostBase, offset);
  }

  Value *getRegions(bool inLds) {
    if (!regions[inLds]) {
      IRBuilder<> entry(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      regions[inLds] = callHook(entry, hook::regions, entry.getPtrTy(), entry.getInt64(inLds));
    }
    return regions[inLds];
  }

  BasicBlock *getFailure(bool inLds) {
    if (!failures[inLds]) {
      failures[inLds] = BasicBlock::Create(function.getContext(), "", &function);
      IRBuilder<> failure(failures[inLds]);
      callHook(failure, hook::outOfBounds, failure.getVoidTy(), failure.getInt64(inLds));
      failure.CreateUnreachable();
    }
    return failures[inLds];
  }

  Function &function;
  Tier tier;
  IRBuilder<> builder;
  SmallVector<Access> accesses;
  DenseMap<std::pair<Value *, Value *>, Bounds> objectBounds;
  std::array<Value *, 2> regions{};
  std::array<BasicBlock *, 2> failures{};
};

} // namespace

Error checkAccesses(Function &function, Tier tier) { return AccessChecker(function, tier).run(); }

} // namespace ingot::standin
