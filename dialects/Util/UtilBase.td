#ifndef INGOT_DIALECTS_UTIL_BASE
#define INGOT_DIALECTS_UTIL_BASE

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpBase.td"

def Util_Dialect : Dialect {
  let name = "util";
  let cppNamespace = "::ingot::util";
  let summary = "Program state and run-time checks, which mean the same in every phase";
  let dependentDialects = ["::mlir::func::FuncDialect"];
  let useDefaultAttributePrinterParser = 1;
  let extraClassDeclaration = [{
    /// Reads `util.func` and `util.call` as `func.func` and `func.call`.
    std::optional<ParseOpHook> getParseOperationHook(::llvm::StringRef name) const override;
  }];
}

class Util_Op<string mnemonic, list<Trait> traits = []> : Op<Util_Dialect, mnemonic, traits>;

def Util_RoundedAttr : AttrDef<Util_Dialect, "Rounded", [ElementsAttrInterface]> {
  let mnemonic = "rounded";
  let summary = "Constant f32 elements, rounded to f16 or bf16 when they are written out";
  let description = [{
    ```mlir
    arith.constant #util.rounded<dense_resource<w> : tensor<64x8xf32>> : tensor<64x8xf16>
    ```
  }];
  let parameters = (ins
    AttributeSelfTypeParameter<"", "::mlir::ShapedType">:$type,
    "::mlir::ElementsAttr":$source
  );
  let assemblyFormat = "`<` $source `>`";
  let genVerifyDecl = 1;
}

def Util_PanelsAttr : AttrDef<Util_Dialect, "Panels"> {
  let mnemonic = "panels";
  let summary = "Constant elements, rearranged into column panels when they are written out";
  let description = [{
    The dimensions of `source` are grouped into batch, depth and columns, and each group is
    flattened. The bytes are ordered `[batch][columns / width][depth / group][width][group]`, with
    zeros after the last column and the end of the depth. Deferring the rearrangement keeps weights
    out of the compiler's memory.
  }];
  let parameters = (ins
    "::mlir::Attribute":$source,
    "::mlir::DenseI64ArrayAttr":$batch,
    "::mlir::DenseI64ArrayAttr":$depth,
    "::mlir::DenseI64ArrayAttr":$columns,
    "int64_t":$width,
    DefaultValuedParameter<"int64_t", "1">:$group
  );
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

#endif
