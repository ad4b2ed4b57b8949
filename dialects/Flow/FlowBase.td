#ifndef INGOT_DIALECTS_FLOW_BASE
#define INGOT_DIALECTS_FLOW_BASE

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpBase.td"

def Flow_Dialect : Dialect {
  let name = "flow";
  let cppNamespace = "::ingot::flow";
  let summary = "What runs as one kernel";
  let description = [{
    A flow program is a graph of dispatches over immutable tensors, whose dynamic dimensions are
    explicit values. It says nothing of memory or order.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"];
  let useDefaultAttributePrinterParser = 1;
  let extraClassDeclaration = [{
    /// Reads `flow.tensor.barrier` as a transfer.
    std::optional<ParseOpHook> getParseOperationHook(::llvm::StringRef name) const override;
  }];
}

class Flow_Op<string mnemonic, list<Trait> traits = []> : Op<Flow_Dialect, mnemonic, traits>;

def Flow_PackedAttr : AttrDef<Flow_Dialect, "Packed"> {
  let mnemonic = "packed";
  let summary = "Tensor encoding: stored as the right operand of a contraction";
  let description = [{
    The lists give the role of each dimension. Each executable variant resolves the encoding to
    panels of its own width. Storage is reserved for `padded_columns` columns, the most that any
    variant of the device needs. A variant may keep up to `depth_group` consecutive elements of
    the depth together, for its dot instructions, so the depth is rounded up to a multiple of that.

    ```mlir
    tensor<384x1000xf32, #flow.packed<batch = [], depth = [0], columns = [1], padded_columns = 1008>>
    ```
  }];
  let parameters = (ins
    "::mlir::DenseI64ArrayAttr":$batch,
    "::mlir::DenseI64ArrayAttr":$depth,
    "::mlir::DenseI64ArrayAttr":$columns,
    "int64_t":$padded_columns,
    DefaultValuedParameter<"int64_t", "1">:$depth_group
  );
  let assemblyFormat = "`<` struct(params) `>`";
}

def Flow_ParameterAttr : AttrDef<Flow_Dialect, "Parameter", [TypedAttrInterface]> {
  let mnemonic = "parameter.named";
  let summary = "A constant tensor whose bytes are supplied when the module is loaded";
  let description = [{
    The scope, which may be left out, says which files are searched for the name.
    `#stream.parameter.named` is another spelling.

    ```mlir
    util.global private @w = #flow.parameter.named<"model"::"w"> : tensor<4xf32>
    ```
  }];
  let parameters = (ins
    AttributeSelfTypeParameter<"">:$type,
    "::mlir::StringAttr":$scope,
    "::mlir::StringAttr":$name
  );
  let extraClassDeclaration = [{
    ::mlir::RankedTensorType getTensorType() const;
    int64_t getStorageBytes() const;
  }];
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

#endif
