def SIMT_CopyOp : SIMT_Op<"copy"> {
  let summary = "Starts a copy of 16 aligned bytes from global to workgroup memory";
  let description = [{ Unless `present` holds, it reads nothing and writes zeros. }];
  let arguments = (ins SIMT_Buffer:$source, Index:$source_offset, SIMT_Buffer:$target,
                       Index:$target_offset, I1:$present);
  let assemblyFormat = [{
    $source `[` $source_offset `]` `to` $target `[` $target_offset `]` `if` $present attr-dict `:`
    type($source) `,` type($target)
  }];
}

def SIMT_CopyCommitOp : SIMT_Op<"copy_commit"> {
  let summary = "Closes a batch of this thread's copies";
  let assemblyFormat = "attr-dict";
}

def SIMT_CopyWaitOp : SIMT_Op<"copy_wait"> {
  let summary = "Waits for all but the last `pending` batches of this thread's copies";
  let arguments = (ins I64Attr:$pending);
  let assemblyFormat = "$pending attr-dict";
}

def SIMT_PublishOp : SIMT_Op<"publish"> {
  let summary = "Orders this thread's use of workgroup memory before team products and bulk copies";
  let assemblyFormat = "attr-dict";
}

class SIMT_SignalOp<string mnemonic, dag more> : SIMT_Op<mnemonic> {
  let arguments = !con((ins MemRefRankOf<[I64], [1]>:$signals, Index:$index), more);
  let assemblyFormat = "$signals `[` $index `]` attr-dict `:` type($signals)";
}

def SIMT_SignalInitOp : SIMT_SignalOp<"signal_init", (ins I64Attr:$arrivals)> {
  let summary = "Makes a word of workgroup memory a signal, in phase 0";
  let description = [{
    A phase ends when it has had its `arrivals`, and bulk copies have written the bytes that those
    announced.
  }];
}

def SIMT_SignalDropOp : SIMT_SignalOp<"signal_drop", (ins)> {
  let summary = "Makes a signal plain memory again";
}

def SIMT_SignalArriveOp : SIMT_SignalOp<"signal_arrive", (ins I64Attr:$bytes)> {
  let summary = "Arrives at a signal, and announces that `bytes` will follow";
}

def SIMT_SignalWaitOp : SIMT_SignalOp<"signal_wait", (ins Index:$parity)> {
  let summary = "Waits until the parity of a signal's phase is not `parity`";
  let assemblyFormat = "$signals `[` $index `]` `parity` $parity attr-dict `:` type($signals)";
}

def SIMT_BulkCopyOp : SIMT_Op<"bulk_copy"> {
  let summary = "Starts a copy of one box to workgroup memory, which counts towards a signal";
  let description = [{ What lies outside the view reads as zero. }];
  let arguments = (ins SIMT_DescriptorAttr:$descriptor, Variadic<Index>:$corner,
                       SIMT_Buffer:$target, Index:$offset, MemRefRankOf<[I64], [1]>:$signals,
                       Index:$index);
  let assemblyFormat = [{
    qualified($descriptor) `at` `[` $corner `]` `to` $target `[` $offset `]` `signal` $signals `[`
    $index `]` attr-dict `:` type($target) `,` type($signals)
  }];
}

def SIMT_ClusterBarrierOp : SIMT_Op<"cluster_barrier"> {
  let summary = "A barrier for all the workgroups of a cluster, which orders their memory";
  let assemblyFormat = "attr-dict";
}

def SIMT_ClusterLoadOp : SIMT_Op<"cluster_load"> {
  let summary = "Loads an aligned vector from the memory of one of the cluster's workgroups";
  let arguments = (ins Arg<SIMT_Buffer, "", [MemRead]>:$buffer, Index:$offset, Index:$member);
  let results = (outs SIMT_Fragment:$result);
  let assemblyFormat = [{
    $buffer `[` $offset `]` `of` $member attr-dict `:` type($buffer) `->` type($result)
  }];
}

def SIMT_CountOp : SIMT_Op<"count"> {
  let summary = "Returns a counter in global memory, and steps it round from 0 to `last`";
  let description = [{
    What the workgroup wrote before its last barrier is visible, after their next, to the workgroups
    that count later.
  }];
  let arguments = (ins MemRefRankOf<[I32], [1]>:$counters, Index:$index, I64Attr:$last);
  let results = (outs I32:$result);
  let assemblyFormat = "$counters `[` $index `]` attr-dict `:` type($counters)";
}
