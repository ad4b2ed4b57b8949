// The host program's view of the runtime. Each op is one bytecode instruction.
//
// After the hal phase a public function has the form
//
//   func.func @f(%argument: !hal.tensor..., %wait: !hal.fence, %signal: !hal.fence)
//       -> (!hal.tensor...) attributes {hal.signature = (tensor<...>...) -> (tensor<...>...)}
//
// It touches no memory before %wait, and passes %signal to exactly one submission unless it fails
// first. An initializer takes nothing, and waits for its own work.

def HAL_ConstantPoolOp : HAL_Op<"constant_pool", [HasParent<"mlir::ModuleOp">]> {
  let summary = "The layout of the module's constants";
  let description = [{
    Each of `values` is stored at the matching byte offset, a multiple of 64. Offsets ascend and the
    gaps are zeros. `parameters` lists the constants that are kept outside the module. A module has
    at most one pool.
  }];
  let arguments = (ins ArrayAttr:$values, DenseI64ArrayAttr:$offsets, I64Attr:$size,
                       OptionalAttr<ArrayAttr>:$parameters);
  let assemblyFormat = [{
    `size` $size `offsets` $offsets `values` $values (`parameters` $parameters^)? attr-dict
  }];
  let hasVerifier = 1;
}

def HAL_BufferConstantOp : HAL_Op<"buffer.constant"> {
  let summary = "Makes a range of the constant pool readable on a device";
  let description = [{
    A local device wraps the mapped file and any other uploads the range, so this belongs in an
    initializer. The buffer is ready at once and must not be written.
  }];
  let arguments = (ins FlatSymbolRefAttr:$device, I64Attr:$offset, I64Attr:$length);
  let results = (outs Res<HAL_Buffer, "", [MemAlloc]>:$result);
  let assemblyFormat = "$device `[` $offset `for` $length `]` attr-dict";
}

def HAL_BufferParameterOp : HAL_Op<"buffer.parameter"> {
  let summary = "Makes one of the constant pool's `parameters` readable on a device";
  let description = [{ It is like `hal.buffer.constant` in all but where the bytes come from. }];
  let arguments = (ins FlatSymbolRefAttr:$device, I64Attr:$ordinal);
  let results = (outs Res<HAL_Buffer, "", [MemAlloc]>:$result);
  let assemblyFormat = "$device `[` $ordinal `]` attr-dict";
}

def HAL_BufferAllocateOp : HAL_Op<"buffer.allocate"> {
  let summary = "Allocates uninitialised memory, aligned to 64 bytes";
  let description = [{
    `size` may be zero. `persistent` hints that the buffer outlives the call in a global, so it
    gains nothing from a cache.
  }];
  let arguments = (ins FlatSymbolRefAttr:$device, Index:$size, UnitAttr:$persistent);
  let results = (outs Res<HAL_Buffer, "", [MemAlloc]>:$result);
  let assemblyFormat = "(`persistent` $persistent^)? $device `,` $size attr-dict";
}

def HAL_BufferLoadOp : HAL_Op<"buffer.load"> {
  let summary = "Reads one element back to the host";
  let description = [{
    The offset is in bytes, and the call fails if the element lies outside the buffer. An `i1` takes
    one byte and an `index` eight. The program first awaits the work that writes the element.
  }];
  let arguments = (ins HAL_Buffer:$buffer, Index:$offset);
  let results = (outs AnyTypeOf<[Index, AnySignlessInteger, AnyFloat]>:$result);
  let assemblyFormat = "$buffer `[` $offset `]` attr-dict `:` type($result)";
}

def HAL_TensorBufferOp : HAL_Op<"tensor.buffer", [Pure]> {
  let summary = "The buffer that holds a tensor";
  let arguments = (ins HAL_Tensor:$tensor);
  let results = (outs HAL_Buffer:$result);
  let assemblyFormat = "$tensor attr-dict";
}

def HAL_TensorOffsetOp : HAL_Op<"tensor.offset", [Pure]> {
  let summary = "The byte offset of a tensor in its buffer";
  let arguments = (ins HAL_Tensor:$tensor);
  let results = (outs Index:$result);
  let assemblyFormat = "$tensor attr-dict";
}

def HAL_TensorDimOp : HAL_Op<"tensor.dim", [Pure]> {
  let summary = "One extent of a tensor";
  let arguments = (ins HAL_Tensor:$tensor, ConfinedAttr<I64Attr, [IntNonNegative]>:$axis);
  let results = (outs Index:$result);
  let assemblyFormat = "$tensor `[` $axis `]` attr-dict";
}

def HAL_TensorCreateOp : HAL_Op<"tensor.create", [Pure]> {
  let summary = "Makes a result tensor over a buffer";
  let description = [{
    `dims` holds every extent, static ones too. Unlike the rest of the IR, `element_type` says
    whether an integer is unsigned.
  }];
  let arguments = (ins HAL_Buffer:$buffer, Index:$offset, Variadic<Index>:$dims,
                       TypeAttr:$element_type);
  let results = (outs HAL_Tensor:$result);
  let assemblyFormat = "$buffer `[` $offset `]` `dims` `[` $dims `]` `of` $element_type attr-dict";
}

def HAL_DeviceVariantOp : HAL_Op<"device.variant", [Pure]> {
  let summary = "The position, among a device's targets, of the one chosen at load";
  let arguments = (ins FlatSymbolRefAttr:$device);
  let results = (outs Index:$result);
  let assemblyFormat = "$device attr-dict";
}

def HAL_CommandBeginOp : HAL_Op<"command.begin"> {
  let summary = "Starts a command buffer, to be submitted once";
  let arguments = (ins FlatSymbolRefAttr:$device);
  let results = (outs Res<HAL_CommandBuffer, "", [MemAlloc]>:$result);
  let assemblyFormat = "$device attr-dict";
}

def HAL_CommandChecksOp : HAL_Op<"command.checks"> {
  let summary = "Gives a command buffer a zeroed error record for each of `messages`";
  let description = [{
    The result holds the records, laid out as in `runtime/format/ErrorRecord.h`, for dispatches to
    bind. If a kernel sets a record, the submission fails with the first such record's message.
  }];
  let arguments = (ins HAL_CommandBuffer:$commands, StrArrayAttr:$messages);
  let results = (outs HAL_Buffer:$result);
  let assemblyFormat = "$commands `,` $messages attr-dict";
}

def HAL_CommandDispatchOp : HAL_Op<"command.dispatch", [AttrSizedOperandSegments]> {
  let summary = "Records a launch of one export of the device's chosen variant";
  let description = [{
    `scratch` is the bytes that each worker needs. Binding N is `lengths[N]` bytes of `buffers[N]`
    from `offsets[N]`. Nothing runs if a workgroup count is zero.
  }];
  let arguments = (ins HAL_CommandBuffer:$commands, Index:$ordinal,
                       Index:$x, Index:$y, Index:$z, Index:$scratch,
                       Variadic<AnyTypeOf<[Index, AnySignlessInteger, AnyFloat]>>:$scalars,
                       Variadic<HAL_Buffer>:$buffers, Variadic<Index>:$offsets,
                       Variadic<Index>:$lengths);
  let assemblyFormat = [{
    $commands `export` $ordinal `workgroups` `[` $x `,` $y `,` $z `]` `scratch` $scratch
    (`scalars` `(` $scalars^ `:` type($scalars) `)`)?
    `bindings` custom<Bindings>($buffers, $offsets, $lengths) attr-dict
  }];
  let hasVerifier = 1;
}

def HAL_CommandCopyOp : HAL_Op<"command.copy"> {
  let summary = "Records a copy between ranges that do not overlap";
  let description = [{
    The target is on the command buffer's device. The source may be on another, which makes this a
    transfer; a transfer is the only command in its command buffer, so the runtime may give it to
    whichever of the two devices can do it.
  }];
  let arguments = (ins HAL_CommandBuffer:$commands, HAL_Buffer:$source, Index:$source_offset,
                       HAL_Buffer:$target, Index:$target_offset, Index:$length);
  let assemblyFormat = [{
    $commands `,` $source `[` $source_offset `]` `to` $target `[` $target_offset `]` `for` $length
    attr-dict
  }];
}

def HAL_CommandBarrierOp : HAL_Op<"command.barrier"> {
  let summary = "Makes later commands wait for earlier ones";
  let arguments = (ins HAL_CommandBuffer:$commands);
  let assemblyFormat = "$commands attr-dict";
}

def HAL_FenceCreateOp : HAL_Op<"fence.create"> {
  let summary = "Makes a fence for a submission to signal";
  let results = (outs Res<HAL_Fence, "", [MemAlloc]>:$result);
  let assemblyFormat = "attr-dict";
}

def HAL_FenceAwaitOp : HAL_Op<"fence.await"> {
  let summary = "Blocks the host until a fence is signalled, and fails the call if it failed";
  let arguments = (ins HAL_Fence:$fence);
  let assemblyFormat = "$fence attr-dict";
}

def HAL_QueueSubmitOp : HAL_Op<"queue.submit", [AttrSizedOperandSegments]> {
  let summary = "Runs a command buffer after some fences, then signals another";
  let description = [{
    The host does not wait. If one of `waits` fails, nothing runs and `signal` takes that failure.
    Without commands this only joins fences.
  }];
  let arguments = (ins FlatSymbolRefAttr:$device, Optional<HAL_CommandBuffer>:$commands,
                       Variadic<HAL_Fence>:$waits, HAL_Fence:$signal);
  let assemblyFormat = [{
    $device (`,` $commands^)? `wait` `(` $waits `)` `signal` `(` $signal `)` attr-dict
  }];
}
