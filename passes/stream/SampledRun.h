// The verifiers of the memory plan share nothing with the planner. They execute the host code, with
// made-up extents and paths, and watch what each op does to memory.
#pragma once

#include "mlir/IR/Operation.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"

#include <random>

namespace ingot::stream {

/// One execution of a function or initializer. Every value holds a number: an integer holds itself,
/// and a resource or a timepoint holds whatever the subclass finds its record by.
class SampledRun {
public:
  SampledRun(mlir::Operation *function, unsigned sample);
  virtual ~SampledRun() = default;

  /// Runs `function` once for each sample, until a `Run` reports an error. If no sample's sizes
  /// were possible, it goes on with ever larger extents.
  template <typename Run>
  static mlir::LogicalResult tryAll(mlir::Operation *function) {
    bool hasCheckedSizes = false;
    for (unsigned sample = 0; sample < (hasCheckedSizes ? kSampleCount : kMostSamples); ++sample) {
      Run run(function, sample);
      if (mlir::failed(run.runBlock(function->getRegion(0).front())))
        return mlir::failure();
      hasCheckedSizes |= run.hasPossibleSizes;
    }
    return mlir::success();
  }

protected:
  /// Gets each op but control flow, and sets its resources and timepoints.
  virtual mlir::LogicalResult visit(mlir::Operation *op) = 0;

  int64_t get(mlir::Value value) const { return values.lookup(value); }
  void set(mlir::Value value, int64_t number) { values[value] = number; }

  /// False once a size has come out negative or overflowed, as in no real call. Order can still be
  /// checked, but ranges cannot.
  bool hasPossibleSizes = true;

  /// Whether the memory that `op` gives may be written: it is no constant, no global that the
  /// function leaves as it is, and no argument that the caller keeps.
  bool givesWritableMemory(mlir::Operation *op) const;
  bool isInInitializer() const { return isInitializer; }

private:
  static constexpr unsigned kSampleCount = 5, kMostSamples = 25;

  mlir::LogicalResult runBlock(mlir::Block &block);
  mlir::LogicalResult runControlFlow(mlir::Operation *op);
  /// Runs `block` on `state`, and leaves there what its terminator passes on.
  mlir::LogicalResult runRegion(mlir::Block &block, llvm::SmallVector<int64_t> &state);
  void evaluate(mlir::Operation *op);
  int64_t drawExtent();
  unsigned drawTripCount();

  unsigned sample;
  std::minstd_rand random;
  bool isInitializer;
  unsigned depth = 0;
  llvm::DenseMap<mlir::Value, int64_t> values;
  llvm::DenseSet<mlir::Attribute> storedGlobals;
};

} // namespace ingot::stream
