#ifndef INGOT_DIALECTS_STREAM_STREAMBASE_TD
#define INGOT_DIALECTS_STREAM_STREAMBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Stream_Dialect : Dialect {
  let name = "stream";
  let cppNamespace = "::ingot::stream";
  let summary = "When work runs, and in what memory";
  let description = [{
    The dialect has two layers over one resource type. Value ops treat a resource as immutable, so
    passes may reorder them and decide what to overwrite. Memory planning turns them into commands
    on explicit memory, grouped in submissions and ordered by timepoints.
  }];
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = [{
    /// Reads `#stream.parameter.named` as the flow attribute of that name.
    ::mlir::Attribute parseAttribute(::mlir::DialectAsmParser &parser,
                                     ::mlir::Type type) const override;
  }];
}

class Stream_Op<string mnemonic, list<Trait> traits = []> : Op<Stream_Dialect, mnemonic, traits>;

def Stream_Resource : TypeDef<Stream_Dialect, "Resource"> {
  let mnemonic = "resource";
  let summary = "a range of bytes on a device";
  let description = [{
    A resource has a size but no shape or element type. Its device is part of its type, so using it
    on another device without a `stream.clone` does not verify.
  }];
  let parameters = (ins "::mlir::FlatSymbolRefAttr":$device);
  let builders = [
    TypeBuilderWithInferredContext<(ins "::mlir::FlatSymbolRefAttr":$device), [{
      return $_get(device.getContext(), device);
    }]>
  ];
  let assemblyFormat = "`<` $device `>`";
}

def Stream_Timepoint : TypeDef<Stream_Dialect, "Timepoint"> {
  let mnemonic = "timepoint";
  let summary = "the moment when some submitted work is complete";
}

def Stream_Scalar : AnyTypeOf<[Index, AnySignlessInteger, AnyFloat]>;

def Stream_Lifetime : I32EnumAttr<"Lifetime", "how long an allocation is kept", [
  I32EnumAttrCase<"Transient", 0, "transient">,
  I32EnumAttrCase<"External", 1, "external">,
  I32EnumAttrCase<"Variable", 2, "variable">,
  I32EnumAttrCase<"Constant", 3, "constant">
]> {
  let cppNamespace = "::ingot::stream";
}

#endif
