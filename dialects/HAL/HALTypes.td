// Included by HALBase.td. Values of these types are counted references.

class HAL_Type<string name, string typeMnemonic> : TypeDef<HAL_Dialect, name> {
  let mnemonic = typeMnemonic;
}

def HAL_Buffer : HAL_Type<"Buffer", "buffer"> {
  let summary = "bytes in one device's memory";
}

def HAL_Tensor : HAL_Type<"Tensor", "tensor"> {
  let summary = "an argument or result: a buffer, an offset, an element type and a shape";
}

def HAL_CommandBuffer : HAL_Type<"CommandBuffer", "command_buffer"> {
  let summary = "commands recorded for one submission; it keeps their buffers alive";
}

def HAL_Fence : HAL_Type<"Fence", "fence"> {
  let summary = "an event that is signalled once, with success or with the first failure";
}
