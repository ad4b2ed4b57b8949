#ifndef INGOT_DIALECTS_SIMT_BASE
#define INGOT_DIALECTS_SIMT_BASE

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def SIMT_Dialect : Dialect {
  let name = "simt";
  let cppNamespace = "::ingot::simt";
  let summary = "The matrix and copy instructions of GPUs, on flat buffers";
  let description = [{
    Upstream has a dialect for each vendor, over buffers whose types carry shapes and layouts. Kernel
    generators compute offsets themselves and name no vendor, so they use these ops instead. A back
    end lowers those that its `matrix_family` has.
  }];
  let useDefaultAttributePrinterParser = 1;
}

class SIMT_Op<string mnemonic, list<Trait> traits = []> : Op<SIMT_Dialect, mnemonic, traits>;

def SIMT_DescriptorAttr : AttrDef<SIMT_Dialect, "Descriptor"> {
  let mnemonic = "descriptor";
  let summary = "A strided view of a binding, from which the hardware copies boxes";
  let description = [{
    The runtime encodes the view for each launch, and passes it after the scalars. Dimensions are
    listed from the innermost, which is contiguous and so has no stride. `offset`, each extent and
    each stride count elements, and are formulas in the kernel's scalars, as Module.fbs defines them.
    A row of the box has 32, 64 or 128 bytes, and arrives swizzled.

    ```mlir
    #simt.descriptor<binding = 0, element_bytes = 2, offset = "0", box = [64, 128],
                     extents = ["768", "s0 s1 *"], strides = ["768"]>
    ```
  }];
  let parameters = (ins
    "int64_t":$binding,
    "int64_t":$element_bytes,
    "::mlir::StringAttr":$offset,
    "::mlir::DenseI64ArrayAttr":$box,
    "::mlir::ArrayAttr":$extents,
    "::mlir::ArrayAttr":$strides
  );
  let assemblyFormat = "`<` struct(params) `>`";
}

#endif
