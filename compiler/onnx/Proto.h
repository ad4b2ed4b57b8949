// The parts of onnx.proto that the importer reads. All text and data point into the model's bytes.
#pragma once

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <optional>
#include <vector>

namespace ingot::onnx {

struct TensorProto {
  struct ExternalData {
    llvm::StringRef location, offset, length;
  };

  llvm::StringRef name;
  int64_t dataType = 0;
  llvm::SmallVector<int64_t, 4> dims;
  /// `raw_data`, `float_data` or `double_data`: runs of little-endian elements.
  llvm::SmallVector<llvm::StringRef, 1> fixedRuns;
  /// `int32_data`, `int64_data` or `uint64_data`: runs of varints, one for each element.
  llvm::SmallVector<llvm::StringRef, 1> varintRuns;
  std::optional<ExternalData> external;
};

/// Nested messages stay encoded until an operator asks for them, so that reading does not recurse.
struct AttributeProto {
  llvm::StringRef name;
  /// A single value is a list of one. Writers may omit a value that is zero or empty.
  llvm::SmallVector<int64_t, 4> ints;
  llvm::SmallVector<float, 1> floats;
  llvm::SmallVector<llvm::StringRef, 1> strings;
  std::optional<llvm::StringRef> tensor, graph;
  /// Whether the value is a sparse tensor, a type, or a list of tensors, graphs or types.
  bool hasOtherValue = false;
  /// In a function, the name of the call's attribute that gives the value.
  llvm::StringRef reference;
};

struct NodeProto {
  llvm::StringRef name, opType, domain, overload;
  llvm::SmallVector<llvm::StringRef, 3> inputs;
  llvm::SmallVector<llvm::StringRef, 1> outputs;
  std::vector<AttributeProto> attributes;
};

struct ValueInfoProto {
  struct Dimension {
    std::optional<int64_t> extent;
    llvm::StringRef name;
  };

  llvm::StringRef name;
  /// Absent for sequences, maps and optionals.
  std::optional<int64_t> dataType;
  std::optional<llvm::SmallVector<Dimension, 4>> shape;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<ValueInfoProto> inputs, outputs;
  bool hasSparseInitializers = false;
};

struct OpsetProto {
  llvm::StringRef domain;
  int64_t version = 0;
};

struct FunctionProto {
  llvm::StringRef name, domain, overload;
  llvm::SmallVector<llvm::StringRef> inputs, outputs;
  /// The attributes that have no default value.
  llvm::SmallVector<llvm::StringRef> attributes;
  /// The attributes that have a default value.
  std::vector<AttributeProto> defaults;
  std::vector<NodeProto> nodes;
  std::vector<OpsetProto> opsets;
};

struct ModelProto {
  std::vector<OpsetProto> opsets;
  std::vector<FunctionProto> functions;
  std::optional<GraphProto> graph;
};

/// These refuse bytes that are not the message. The default domain always reads as "".
ModelProto readModel(llvm::StringRef bytes);
GraphProto readGraph(llvm::StringRef bytes);
TensorProto readTensor(llvm::StringRef bytes);

} // namespace ingot::onnx
