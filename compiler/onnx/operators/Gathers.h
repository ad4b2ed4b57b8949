// The gathers that other operators are made of. A negative index counts from the end.
#pragma once

#include "compiler/onnx/Node.h"

namespace ingot::onnx {

/// Input `index`, which must hold int32 or int64.
const Tensor &getIndices(const Node &node, size_t index, int64_t minRank = 0,
                         int64_t maxRank = INT64_MAX);

/// The position that `index` means along `axis` of `data`. The call fails if there is none.
Scalar resolveIndex(Point &point, Scalar index, const Tensor &data, int64_t axis);

/// The integers `values` as i64. The call fails unless they are in `[low, high]`.
Tensor checkRange(Builder &b, const Tensor &values, const Dim &low, const Dim &high,
                  const llvm::Twine &noun);

/// The rows of `table` at `ids`, which may not be negative. Errors call an id `noun`.
Tensor lookUpRows(Builder &b, const Tensor &table, const Tensor &ids, const llvm::Twine &noun);

/// Replaces `axis` of `data` by the axes of `indices`.
Tensor gather(Builder &b, const Tensor &data, const Tensor &indices, int64_t axis);

/// Checks that `indices` is no larger than `data`, except along `axis`.
void requireWithin(Builder &b, const Tensor &indices, const Tensor &data, int64_t axis);

/// Has the shape of `indices`, whose elements replace the position along `axis`.
Tensor gatherElements(Builder &b, const Tensor &data, const Tensor &indices, int64_t axis);

} // namespace ingot::onnx
