include "mlir/Pass/PassBase.td"

class Stream_ModulePass<string name> : Pass<"ingot-stream-" # name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect",
                           "::mlir::tensor::TensorDialect",
                           "::ingot::flow::FlowDialect", "::ingot::hal::HALDialect",
                           "::ingot::stream::StreamDialect", "::ingot::util::UtilDialect"];
}

// Runs on one function or initializer.
class Stream_FunctionPass<string name> : Pass<"ingot-stream-" # name> {
  let dependentDialects = ["::mlir::arith::ArithDialect", "::ingot::stream::StreamDialect"];
}

def VerifyInputPass : Stream_ModulePass<"verify-input"> {
  let summary = "Check that host code is a flow program, and names only declared devices";
}

def MergeInitializersPass : Stream_ModulePass<"merge-initializers"> {
  let summary = "Gather all load-time work in one initializer";
  let description = [{
    Initial values become stores at its start, except that an immutable global with an initial value
    is replaced by that constant. The temporaries of all load-time work can then share an arena.
  }];
}

def PromoteGlobalsPass : Stream_ModulePass<"promote-globals"> {
  let summary = "Keep globals in SSA values within a function";
  let description = [{
    Afterwards a function loads a mutable global at most once, on entry, and stores it at
    most once, on exit. The initializer only stores, at its end, the globals that functions read.
    Later passes thereby see every alias as a value.
  }];
}

def RecordStatePass : Stream_ModulePass<"record-state"> {
  let summary = "Record on the module what a context holds, while its globals still have types";
}

def ConvertFromFlowPass : Stream_ModulePass<"convert-from-flow"> {
  let summary = "Turn placed tensors into sized resources";
  let description = [{
    Reshapes vanish, so two names for the same memory become one value.
  }];
}

def UnshareVariablesPass : Stream_ModulePass<"unshare-variables"> {
  let summary = "Copy a mutable global's initial value before a context first replaces it";
  let description = [{
    All contexts start from the memory that the initializer left, which may be a constant. A flag
    records that a context has its own, which it can then update in place.
  }];
}

def OrderWorkPass : Stream_FunctionPass<"order-work"> {
  let summary = "Order each block for few submissions, overlap and low peak memory";
  let description = [{
    Ops go to the earliest stage that readbacks and transfers allow. Within a stage host code comes
    first, then work that a transfer needs, the transfers, and other work. Work keeps its order
    unless computing values on demand is estimated to take less memory.
  }];
}

def CopyOnWritePass : Stream_FunctionPass<"copy-on-write"> {
  let summary = "Decide what is written in place, and copy where that is not safe";
  let description = [{
    An update, a result and a stored variable each need a value that is dead and owned, and get a
    clone otherwise. A reuse that finds such a value becomes an update. The order of work must not
    change afterwards.
  }];
}

def VerifyUpdatesPass : Stream_FunctionPass<"verify-updates"> {
  let summary = "Check that nothing reads a value after it is written over, returned or stored";
}

def FormSubmissionsPass : Stream_FunctionPass<"form-submissions"> {
  let summary = "Group each device's work into submissions";
}

def PlanMemoryPass : Stream_FunctionPass<"plan-memory"> {
  let summary = "Give values memory, and turn work into commands and barriers";
  let description = [{
    Values that stay inside a submission are packed into one arena. Each value that leaves it gets
    an allocation.
  }];
}

def AssignLifetimesPass : Stream_ModulePass<"assign-lifetimes"> {
  let summary = "Mark the allocations that reach a result or a global";
}

def AddTimepointsPass : Stream_ModulePass<"add-timepoints"> {
  let summary = "Order submissions, readbacks and calls by timepoints";
  let description = [{
    A device's submissions form a chain, which transfers link to other chains. Calls that touch
    mutable resources are also ordered among themselves, through a global timepoint.
  }];
}

def GuardStatePass : Stream_ModulePass<"guard-state"> {
  let summary = "Reject calls after one that failed with the state partly updated";
  let description = [{
    A flag is set after each submission that writes over a mutable global and that the host can
    still fail after, and is cleared when the call returns. Every function that uses the state
    checks it first. Appending needs no flag, since it changes no existing element.
  }];
}

def VerifyPlanPass : Stream_FunctionPass<"verify-plan"> {
  let summary = "Check that no two live values overlap, and that each use is ordered after its write";
  let description = [{
    Each `stream.view` counts as one value, so this comes before CSE merges the views that reuse a
    range.
  }];
}

def PackConstantsPass : Stream_ModulePass<"pack-constants"> {
  let summary = "Deduplicate constants and lay them out in one pool";
  let description = [{
    The pool has a section for each set of devices, so that a device receives only what it uses.
    What only the initializer reads has sections of its own, which are released after it.
  }];
}

def RecordPeakMemoryPass : Stream_ModulePass<"record-peak-memory"> {
  let summary = "Record on each function how much memory a call needs on each device";
}

def VerifyPass : Stream_ModulePass<"verify"> {
  let summary = "Check that all work is planned and ordered";
}
