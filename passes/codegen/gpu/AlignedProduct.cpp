#include "passes/codegen/gpu/AlignedProduct.h"

#include "passes/codegen/gpu/Probes.h"
#include "passes/codegen/gpu/Product.h"
#include "passes/structure/KernelKind.h"

using namespace mlir;

namespace ingot::codegen {

std::optional<AlignedProduct> AlignedProduct::create(GpuDrafts &original) {
  KernelRoot root = findRoot(original.kernel, original.shapes);
  std::optional<Contraction> contraction = Contraction::match(root.op, original.shapes);
  if (root.kind != KernelKind::Contraction || !contraction)
    return std::nullopt;
  Product product(*contraction, original.gpu);
  int64_t multiple = getAccessWidth(getElementTypeOrSelf(contraction->lhs->get()));
  SmallVector<unsigned> numbers;
  for (const Polynomial &extent : {product.depth, product.columns})
    if (const Atom *leaf = extent.getAtom())
      if (auto scalar = dyn_cast_or_null<BlockArgument>(leaf->value))
        if (!llvm::is_contained(numbers, scalar.getArgNumber()))
          numbers.push_back(scalar.getArgNumber());
  if (numbers.empty() || !product.findUnit(original.gpu))
    return std::nullopt;

  AlignedProduct aligned{original.kernel.clone(), multiple, {}};
  auto builder = ImplicitLocOpBuilder::atBlockBegin(root.op->getLoc(), &aligned.kernel->front());
  Value step = arith::ConstantIndexOp::create(builder, multiple);
  for (unsigned number : numbers) {
    Value scalar = aligned.scalars.emplace_back(aligned.kernel->getArgument(number));
    auto vectors = arith::DivUIOp::create(builder, scalar, step);
    scalar.replaceAllUsesExcept(arith::MulIOp::create(builder, vectors, step), vectors);
  }
  return aligned;
}

void AlignedProduct::guard(GpuExport &code) const {
  code.schedule += "_aligned";
  for (Value scalar : scalars)
    code.require(-mod(code.shapes.getValue(scalar), multiple));
}

} // namespace ingot::codegen
