def SIMT_MultiplyOp : SIMT_Op<"multiply", [
    NoMemoryEffect, AllTypesMatch<["lhs", "rhs"]>, AllTypesMatch<["sums", "result"]>]> {
  let summary = "Adds the product of two blocks to 16x16 sums, across a subgroup";
  let description = [{
    Each lane brings its fragment of each block, as passes/codegen/gpu/MatrixUnit.cpp lays them out.
    Integers are signed, and floats of eight bits are held as i8. A back end may need several
    instructions.
  }];
  let arguments = (ins SIMT_Fragment:$lhs, SIMT_Fragment:$rhs, SIMT_Fragment:$sums,
                       TypeAttr:$element_type);
  let results = (outs SIMT_Fragment:$result);
  let assemblyFormat = "$lhs `,` $rhs `,` $sums attr-dict `:` type($lhs) `into` type($sums)";
}

def SIMT_LoadFragmentOp : SIMT_Op<"load_fragment"> {
  let summary = "Deals four matrices of 8 rows of 16 bytes from workgroup memory to a subgroup";
  let description = [{
    Lane `l` gives the offset of row `l % 8` of matrix `l / 8`. It receives, from each matrix, word
    `l % 4` of row `l / 4`. Matrices of 16-bit elements may be transposed on the way.
  }];
  let arguments = (ins Arg<SIMT_Buffer, "", [MemRead]>:$buffer, Index:$offset,
                       UnitAttr:$transposed);
  let results = (outs SIMT_Fragment:$result);
  let assemblyFormat = [{
    $buffer `[` $offset `]` (`transposed` $transposed^)? attr-dict `:` type($buffer) `->`
    type($result)
  }];
}

def SIMT_TileHandleOp : SIMT_Op<"tile_handle", [Pure]> {
  let summary = "Names a swizzled tile of workgroup memory for `simt.team_multiply`";
  let description = [{
    The tile is cut into strips whose rows have `row_bytes`, and which are `strip_bytes` apart.
    Adding one to the handle moves it on by 16 bytes.
  }];
  let arguments = (ins SIMT_Buffer:$buffer, Index:$offset, I64Attr:$row_bytes,
                       I64Attr:$strip_bytes);
  let results = (outs I64:$result);
  let assemblyFormat = "$buffer `[` $offset `]` attr-dict `:` type($buffer)";
}

def SIMT_TeamMultiplyOp : SIMT_Op<"team_multiply"> {
  let summary = "Starts a product across a team of four subgroups";
  let description = [{
    Each subgroup has a row of 16x16 blocks of sums. The right operand is a tile handle, and the left
    is a handle or a fragment. A transposed tile has the depth down its rows. Nothing but another
    such op may use the results until `simt.team_wait` has returned them.
  }];
  let arguments = (ins AnyTypeOf<[I64, SIMT_Fragment]>:$lhs, I64:$rhs,
                       Variadic<SIMT_Fragment>:$sums, TypeAttr:$element_type,
                       UnitAttr:$lhs_transposed, UnitAttr:$rhs_transposed, UnitAttr:$overwrites);
  let results = (outs Variadic<SIMT_Fragment>:$results);
  let assemblyFormat = [{
    $lhs `,` $rhs `[` $sums `]` attr-dict `:` type($lhs) `into` type($sums) `->` type($results)
  }];
}

class SIMT_OrderingOp<string mnemonic, dag attributes = (ins)> : SIMT_Op<mnemonic> {
  let arguments = !con((ins Variadic<SIMT_Fragment>:$fragments), attributes);
  let results = (outs Variadic<SIMT_Fragment>:$results);
  let assemblyFormat = "`(` $fragments `)` attr-dict `:` functional-type($fragments, $results)";
}

def SIMT_TeamBeginOp : SIMT_OrderingOp<"team_begin"> {
  let summary = "Opens a batch of team products, and returns the fragments that they may use";
}

def SIMT_TeamCommitOp : SIMT_Op<"team_commit"> {
  let summary = "Closes a batch of team products";
  let assemblyFormat = "attr-dict";
}

def SIMT_TeamWaitOp : SIMT_OrderingOp<"team_wait", (ins I64Attr:$pending)> {
  let summary = "Returns the fragments once all but the last `pending` batches have finished";
}
