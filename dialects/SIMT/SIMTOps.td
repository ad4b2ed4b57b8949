#ifndef INGOT_DIALECTS_SIMT_OPS
#define INGOT_DIALECTS_SIMT_OPS

include "dialects/SIMT/SIMTBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def SIMT_Buffer : MemRefRankOf<[AnyType], [1]>;
def SIMT_Fragment : FixedVectorOfRank<[1]>;

include "dialects/SIMT/SIMTMatrixOps.td"
include "dialects/SIMT/SIMTMemoryOps.td"

#endif
