// The vocabulary in which kernel generators write: symbolic indices, loops, lanes and memory.
#pragma once

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"
#include "passes/shapes/Indexing.h"

namespace ingot::codegen {

using Values = llvm::SmallVector<mlir::Value, 2>;

/// The vector lanes for which code is being emitted. A value that is the same in all of them stays
/// a scalar, and so does an index that does not depend on `atom`.
struct Lanes {
  int64_t width = 1;
  /// Stands for the lane's number in indices. Null when there is one lane.
  const Atom *atom = nullptr;
  /// The lanes that may touch memory, or null for all.
  mlir::Value mask;
};

/// A place in a flat buffer.
struct Address {
  mlir::Value buffer;
  Polynomial offset;
};

/// The type in which elements are kept in a buffer.
mlir::Type getStorageType(mlir::Type elementType);
mlir::MemRefType getBufferType(mlir::Type elementType, mlir::Attribute memorySpace = {});

class KernelBuilder : public mlir::ImplicitLocOpBuilder {
public:
  KernelBuilder(mlir::Location loc, AtomPool &pool)
      : ImplicitLocOpBuilder(loc, loc.getContext()), pool(pool) {}

  /// Makes `value` the value of a leaf that was defined outside the code being built.
  void define(const Polynomial &leaf, mlir::Value value) { materializer.remember(leaf, value); }
  /// A leaf for an index computed at run time, which may differ between lanes.
  Polynomial getLeaf(mlir::Value index);
  bool variesByLane(const Polynomial &index) const;
  /// The value of `index`: a vector if it varies by lane.
  mlir::Value get(const Polynomial &index);

  /// `a < b`, or null if that is proved.
  mlir::Value less(const Polynomial &a, const Polynomial &b);
  mlir::Value equal(const Polynomial &a, const Polynomial &b);
  /// The conjunction of two conditions, either of which may be null for true.
  mlir::Value both(mlir::Value a, mlir::Value b);
  mlir::Value getBool(bool value);
  mlir::Value getZero(mlir::Type type);
  /// `value` in every lane.
  mlir::Value spread(mlir::Value value);
  /// The type of a value that has one `element` in each lane.
  mlir::Type getLaneType(mlir::Type element) const;
  /// Applies the scalar op `op` to operands of which some may be vectors.
  Values apply(mlir::Operation *op, Values operands);
  mlir::Value choose(mlir::Value condition, mlir::Value ifTrue, mlir::Value ifFalse);

  using LoopBody = llvm::function_ref<Values(const Polynomial &, mlir::ValueRange carried)>;
  /// A loop over indices that are never negative. One that runs once, or never, leaves no loop.
  Values loop(const Polynomial &begin, const Polynomial &end, mlir::ValueRange carried,
              LoopBody body);
  void loop(const Polynomial &begin, const Polynomial &end,
            llvm::function_ref<void(const Polynomial &)> body);
  using NestBody = llvm::function_ref<Values(const Index &, mlir::ValueRange carried)>;
  Values loopNest(llvm::ArrayRef<Polynomial> extents, mlir::ValueRange carried, NestBody body);
  /// The values of `body` if the scalar condition holds or is null, and else `otherwise`.
  Values when(mlir::Value condition, mlir::ValueRange otherwise, llvm::function_ref<Values()> body);
  void when(mlir::Value condition, llvm::function_ref<void()> body);

  const Lanes &getLanes() const { return lanes; }
  /// Emits `body` for `width` lanes, or the first `active` of them, giving it the lane's number.
  Values withLanes(int64_t width, const Polynomial &active,
                   llvm::function_ref<Values(const Polynomial &lane)> body);
  /// Emits `body` for lanes that the caller keeps, so that indices in them can recur.
  void withLanes(const Lanes &kept, llvm::function_ref<void()> body);
  /// Emits `body` for those of the current lanes where the vector `condition` holds.
  mlir::Value withMask(mlir::Value condition, llvm::function_ref<mlir::Value()> body);

  mlir::Value load(const Address &address, mlir::Type elementType);
  void store(const Address &address, mlir::Value value);
  /// Asks for the cache line at `address`, which need not be inside its buffer.
  void prefetch(const Address &address);
  /// How many accesses so far were gathers or scatters, by which generators compare schedules.
  int getScatteredAccesses() const { return scatteredAccesses; }

private:
  mlir::Value getVector(const Polynomial &index);
  mlir::Value getVector(const Atom &atom);
  mlir::Value compare(mlir::arith::CmpIPredicate predicate, const Polynomial &a,
                      const Polynomial &b);
  /// The offset of the first lane, if the lanes are next to each other.
  std::optional<Polynomial> getContiguousStart(const Polynomial &offset) const;
  mlir::Value getFullMask();
  /// On a GPU, which has no gather, scalar loads for a vector that repeats its elements. Else null.
  mlir::Value loadRepeated(const Address &address);

  AtomPool &pool;
  Materializer materializer{/*divisionTraps=*/true};
  Lanes lanes;
  int scatteredAccesses = 0;
};

} // namespace ingot::codegen
