#include "passes/stream/SizeFormula.h"

#include "dialects/Util/UtilDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

#include <algorithm>
#include <cmath>

using namespace mlir;

namespace ingot::stream {

using Product = std::vector<std::string>;

/// Beyond these a formula would tell its reader nothing.
static constexpr size_t kMostTerms = 64;
static constexpr size_t kHighestDegree = 8;
/// A term is left out if another is this many times as large, whatever the dimensions are.
static constexpr double kNegligible = 32;

static std::optional<std::string> findName(tensor::DimOp op) {
  auto argument = dyn_cast<BlockArgument>(op.getSource());
  std::optional<int64_t> axis = op.getConstantIndex();
  if (!argument || !axis)
    return std::nullopt;
  auto function = op->getParentOfType<func::FuncOp>();
  unsigned index = argument.getArgNumber();
  auto dims = function.getArgAttrOfType<ArrayAttr>(index, util::kDimsAttr);
  if (dims && std::cmp_less(*axis, dims.size()))
    if (auto name = dyn_cast<StringAttr>(dims[*axis]); name && !name.empty())
      return name.str();
  auto name = function.getArgAttrOfType<StringAttr>(index, util::kNameAttr);
  return (name ? name.str() : "input" + std::to_string(index)) + "[" + std::to_string(*axis) + "]";
}

SizeFormula::SizeFormula(func::FuncOp function) {
  auto isReadable = [](const Terms &terms) {
    return terms.size() <= kMostTerms && llvm::all_of(terms, [](const auto &term) {
             return term.first.size() <= kHighestDegree && std::isfinite(term.second);
           });
  };
  function.walk([&](Operation *op) {
    if (op->getNumResults() == 1 && op->getResult(0).getType().isIntOrIndex())
      if (std::optional<Terms> terms = evaluate(op); terms && isReadable(*terms))
        formulas[op->getResult(0)] = std::move(*terms);
  });
}

std::optional<SizeFormula::Terms> SizeFormula::evaluate(Operation *op) const {
  if (std::optional<int64_t> constant = getConstantIntValue(op->getResult(0)))
    return Terms{{Product(), static_cast<double>(*constant)}};
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    std::optional<std::string> name = findName(dim);
    return name ? std::optional(Terms{{Product{*name}, 1.0}}) : std::nullopt;
  }
  ValueRange operands = op->getOperands().take_back(2);
  if (operands.empty() || !llvm::all_of(operands, [&](Value v) { return formulas.contains(v); }))
    return std::nullopt;
  Terms lhs = formulas.at(operands.front());
  const Terms &rhs = formulas.at(operands.back());
  std::optional<int64_t> constant = getConstantIntValue(operands.back());

  if (isa<arith::AddIOp, arith::SubIOp>(op)) {
    for (const auto &[product, coefficient] : rhs)
      lhs[product] += isa<arith::AddIOp>(op) ? coefficient : -coefficient;
  } else if (isa<arith::MaxSIOp, arith::MaxUIOp, arith::SelectOp>(op)) {
    for (const auto &[product, coefficient] : rhs)
      lhs[product] = std::max(lhs[product], coefficient);
  } else if (isa<arith::MulIOp>(op)) {
    for (const auto &[left, a] : std::exchange(lhs, {})) {
      for (const auto &[right, b] : rhs) {
        Product product;
        std::ranges::merge(left, right, std::back_inserter(product));
        lhs[product] += a * b;
      }
    }
  } else if (isa<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp, arith::CeilDivSIOp,
                 arith::CeilDivUIOp>(op) &&
             constant > 0) {
    for (auto &[product, coefficient] : lhs)
      coefficient /= static_cast<double>(*constant);
  } else if (isa<arith::MinSIOp, arith::MinUIOp>(op)) {
    return getConstantIntValue(operands.front()) ? rhs : lhs;
  } else if (!isa<arith::IndexCastOp>(op) && !(isa<arith::AndIOp>(op) && constant)) {
    return std::nullopt;
  }
  return lhs;
}

std::string SizeFormula::describeSum(ArrayRef<Value> sizes) const {
  Terms sum;
  for (Value size : sizes) {
    if (!formulas.contains(size))
      return "";
    for (const auto &[product, coefficient] : formulas.at(size))
      sum[product] += coefficient;
  }

  std::string text;
  llvm::raw_string_ostream os(text);
  llvm::ListSeparator plus(" + ");
  for (const auto &[product, coefficient] : sum) {
    auto outweighs = [&](const auto &other) {
      return other.second >= kNegligible * coefficient &&
             std::ranges::includes(other.first, product);
    };
    if (coefficient <= 0 || llvm::any_of(sum, outweighs))
      continue;
    os << plus << llvm::format("%.0f", std::ceil(coefficient));
    for (auto next = product.begin(); next != product.end();) {
      auto power = std::count(next, product.end(), *next);
      os << '*' << *next << (power > 1 ? "^" + std::to_string(power) : "");
      next += power;
    }
  }
  return text;
}

} // namespace ingot::stream
