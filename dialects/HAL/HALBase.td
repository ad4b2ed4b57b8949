#ifndef INGOT_DIALECTS_HAL_BASE
#define INGOT_DIALECTS_HAL_BASE

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def HAL_Dialect : Dialect {
  let name = "hal";
  let cppNamespace = "::ingot::hal";
  let summary = "Devices, their executables, and the commands that the host gives them";
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

class HAL_Op<string mnemonic, list<Trait> traits = []> : Op<HAL_Dialect, mnemonic, traits>;

def HAL_TargetAttr : AttrDef<HAL_Dialect, "Target"> {
  let mnemonic = "target";
  let summary = "A row of the target table: all that passes know of a target";
  let description = [{
    `family` selects the back end. The CPU families, `llvmcpu` and `vmvx`, have these properties:

    - `lanes`: the f32 elements in a vector;
    - `vector_registers`: how many vectors fit in registers;
    - `l1_bytes`, `l2_bytes`: the data caches of one core.

    ```mlir
    #hal.target<"x86-64-v3", "llvmcpu", {lanes = 8, vector_registers = 16}>
    ```
  }];
  let parameters = (ins
    StringRefParameter<>:$name,
    StringRefParameter<>:$family,
    "::mlir::DictionaryAttr":$properties
  );
  let assemblyFormat = "`<` $name `,` $family `,` $properties `>`";
  let extraClassDeclaration = [{
    int64_t getInteger(::llvm::StringRef property, int64_t fallback = 0) const;
    /// Empty if the target lacks the property.
    ::llvm::StringRef getString(::llvm::StringRef property) const;
  }];
}

def HAL_PromiseAttr : AttrDef<HAL_Dialect, "Promise"> {
  let mnemonic = "device.promise";
  let summary = "IREE's way to name a device";
  let description = [{ `#hal.device.promise<@gpu>` parses as `@gpu`, so no IR ever holds one. }];
  let hasCustomAssemblyFormat = 1;
}

include "dialects/HAL/HALTypes.td"

#endif
