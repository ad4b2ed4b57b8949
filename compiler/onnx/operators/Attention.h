// The steps of attention, on tensors laid out as [batch, head, position, feature].
#pragma once

#include "compiler/onnx/Node.h"

namespace ingot::onnx {

/// From [batch, position, head * feature] to the layout above, and back.
Tensor splitHeads(Builder &b, const Tensor &x, const Dim &heads);
Tensor joinHeads(Builder &b, const Tensor &x);

/// Puts the node's optional input `past` before the positions of `x`.
Tensor prependPast(const Node &node, Builder &b, size_t past, const Tensor &x);
Tensor prependPast(Builder &b, Tensor past, const Tensor &x);

/// The products of queries and keys, in the compute type, times the node's `scale` or its default.
/// The keys may have fewer heads, each of which serves a group.
Tensor score(const Node &node, Builder &b, const Tensor &queries, const Tensor &keys);
Tensor addToScores(Builder &b, const Tensor &scores, const Tensor &bias);
/// Applies the node's `softcap`, if it has one.
Tensor capScores(const Node &node, Builder &b, const Tensor &scores);
/// Sets to negative infinity the scores where `isSeen` does not hold. It gets the elements of
/// `inputs` from 1 on.
Tensor hideScores(Builder &b, const Tensor &scores, llvm::ArrayRef<Access> inputs,
                  Builder::Body isSeen);
/// The softmax over the keys, with zeros for a row in which every score is negative infinity.
Tensor softmaxOrZeros(Builder &b, const Tensor &scores);
/// The weighted sums of `values`, in their type.
Tensor mixValues(Builder &b, const Tensor &weights, const Tensor &values);

/// Rotates pairs among the first features of `x` by angles whose cosines and sines are given as
/// [batch, position, pair].
Tensor rotate(Builder &b, const Tensor &x, const Tensor &cosines, const Tensor &sines,
              bool interleaved);

} // namespace ingot::onnx
