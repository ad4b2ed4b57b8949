// Einstein summation, as a chain of products from left to right.
#include "compiler/onnx/Operators.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

#include <array>
#include <map>
#include <string>
#include <vector>

using namespace mlir;

namespace ingot::onnx {
namespace {

/// A letter, or for an axis under the ellipsis its negative position from the end of that.
using Label = int;
using Labels = SmallVector<Label>;

/// `hidden` is the number of axes that an ellipsis stands for.
Labels parseTerm(StringRef term, int64_t hidden) {
  auto [before, after] = term.split("...");
  if (!llvm::all_of(before, llvm::isAlpha) || !llvm::all_of(after, llvm::isAlpha))
    refuse("the term '{0}' of its equation must be letters with at most one '...'", term);
  Labels labels(before.begin(), before.end());
  if (term.contains("..."))
    llvm::append_range(labels, llvm::seq<Label>(static_cast<Label>(-hidden), 0));
  llvm::append_range(labels, after);
  return labels;
}

struct Equation {
  std::vector<Labels> inputs;
  Labels output;
};

Equation parseEquation(const Node &node, ArrayRef<Tensor> tensors) {
  const AttributeProto *attribute = node.findAttribute("equation");
  if (!attribute || attribute->strings.empty())
    refuse("it has no equation");
  std::string text = attribute->strings.front().str();
  std::erase(text, ' ');
  auto [left, right] = StringRef(text).split("->");
  auto terms = llvm::to_vector(llvm::split(left, ','));
  if (terms.size() != tensors.size())
    refuse("its equation '{0}' has {1} terms for {2} inputs", text, terms.size(), tensors.size());

  Equation equation;
  std::map<Label, int> uses;
  int64_t mostHidden = 0;
  for (auto [term, tensor] : llvm::zip_equal(terms, tensors)) {
    int64_t hidden = std::max<int64_t>(tensor.getRank() - llvm::count_if(term, llvm::isAlpha), 0);
    mostHidden = std::max(mostHidden, hidden);
    equation.inputs.push_back(parseTerm(term, hidden));
    if (std::ssize(equation.inputs.back()) != tensor.getRank())
      refuse("the term '{0}' of its equation does not fit the shape {1}", term,
             describe(tensor.shape));
    for (Label label : equation.inputs.back())
      ++uses[label];
  }

  if (!StringRef(text).contains("->")) {
    for (auto [label, count] : uses)
      if (label < 0 || count == 1)
        equation.output.push_back(label);
    return equation;
  }
  equation.output = parseTerm(right, mostHidden);
  for (Label label : equation.output)
    if (!uses.erase(label))
      refuse("the output of its equation '{0}' has a letter twice, or one that no input has", text);
  return equation;
}

struct Factor {
  Tensor tensor;
  Labels labels;
};

/// Multiplies one or two factors, and sums over the labels that are not `kept`.
Tensor sumProducts(Builder &b, ArrayRef<Factor> factors, ArrayRef<Label> kept) {
  llvm::SmallSetVector<Label, 8> loops(kept.begin(), kept.end());
  for (const Factor &factor : factors)
    loops.insert_range(factor.labels);
  auto findLoop = [&](Label label) { return llvm::find(loops, label) - loops.begin(); };

  Shape extents(loops.size(), 1);
  std::vector<Access> reads;
  for (const Factor &factor : factors)
    for (auto [label, extent] : llvm::zip_equal(factor.labels, factor.tensor.shape))
      extents[findLoop(label)] = b.broadcast(extents[findLoop(label)], extent);
  for (const Factor &factor : factors) {
    auto own = llvm::map_to_vector(factor.labels, findLoop);
    Access &read = reads.emplace_back(b.broadcastTo(
        factor.tensor, llvm::map_to_vector(own, [&](int64_t loop) { return extents[loop]; })));
    for (auto [index, loop] : llvm::zip_equal(read.indices, own))
      if (isa<AffineDimExpr>(index))
        index = b.loop(loop);
  }
  if (reads.size() == 2)
    return b.contract(extents, std::ssize(kept), reads[0], reads[1]);
  Axes summed = getAxisRange(std::ssize(extents), std::ssize(kept), std::ssize(extents));
  return b.reduce(extents, summed, reads, Combiner::sum,
                  [](Point &point) { return widen(point[0]); });
}

Results importEinsum(const Node &node, Builder &b) {
  std::vector<Tensor> tensors = node.getInputs();
  Equation equation = parseEquation(node, tensors);
  std::vector<Factor> factors{{tensors[0], equation.inputs[0]}};
  for (size_t next = 1; next < tensors.size(); ++next) {
    factors.push_back({tensors[next], equation.inputs[next]});
    if (next + 1 == tensors.size())
      break;
    llvm::SmallSetVector<Label, 8> needed(equation.output.begin(), equation.output.end());
    for (const Labels &later : ArrayRef(equation.inputs).drop_front(next + 1))
      needed.insert_range(later);
    needed.remove_if([&](Label label) {
      return !llvm::is_contained(factors[0].labels, label) &&
             !llvm::is_contained(factors[1].labels, label);
    });
    factors = {{sumProducts(b, factors, needed.getArrayRef()), Labels(needed.getArrayRef())}};
  }
  return {b.cast(sumProducts(b, factors, equation.output), tensors[0].elementType)};
}

} // namespace

ArrayRef<Operator> getEinsumOperators() {
  using enum Operator::Types;
  static constexpr auto rows = std::to_array<Operator>({
      {"Einsum", importEinsum, Numbers, 12},
  });
  return rows;
}

} // namespace ingot::onnx
