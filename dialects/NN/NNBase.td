#ifndef INGOT_DIALECTS_NN_BASE
#define INGOT_DIALECTS_NN_BASE

include "mlir/IR/OpBase.td"

def NN_Dialect : Dialect {
  let name = "nn";
  let cppNamespace = "::ingot::nn";
  let summary = "The few tensor operations that linalg and tensor cannot say well";
}

class NN_Op<string mnemonic, list<Trait> traits = []> : Op<NN_Dialect, mnemonic, traits>;

#endif
