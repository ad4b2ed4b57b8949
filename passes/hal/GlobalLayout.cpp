#include "passes/hal/GlobalLayout.h"

#include "dialects/HAL/HALDialect.h"
#include "dialects/Stream/StreamDialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

#include <array>

using namespace mlir;

namespace ingot::hal {

SmallVector<Type, 3> lowerType(Type type) {
  MLIRContext *context = type.getContext();
  if (isa<stream::ResourceType>(type))
    return {BufferType::get(context), IndexType::get(context), IndexType::get(context)};
  if (isa<stream::TimepointType>(type))
    return {FenceType::get(context)};
  return {type};
}

const GlobalLayout::Parts &GlobalLayout::getParts(FlatSymbolRefAttr name, ValueRange stored) {
  Parts &parts = layouts[name];
  if (!parts.empty())
    return parts;

  constexpr std::array<StringRef, 3> suffixes = {"", ".offset", ".length"};
  auto global = symbols.lookup<util::GlobalOp>(name.getAttr());
  SmallVector<Type, 3> types = lowerType(global.getType());
  global.setType(types.front());
  parts.push_back(name);
  OpBuilder builder(global.getContext());
  for (size_t index : llvm::seq<size_t>(1, types.size())) {
    Attribute &part = parts.emplace_back();
    if (!global.getIsMutable() && !stored.empty() && matchPattern(stored[index], m_Constant(&part)))
      continue;
    auto extra =
        util::GlobalOp::create(builder, global.getLoc(), (name.getValue() + suffixes[index]).str(),
                               types[index], global.getIsMutable());
    part = FlatSymbolRefAttr::get(symbols.insert(extra, global->getIterator()));
  }
  return parts;
}

void GlobalLayout::store(OpBuilder &builder, util::GlobalStoreOp op, ValueRange parts) {
  for (auto [value, part] : llvm::zip(parts, getParts(op.getGlobalAttr(), parts)))
    if (auto global = dyn_cast<FlatSymbolRefAttr>(part))
      util::GlobalStoreOp::create(builder, op.getLoc(), value, global);
}

SmallVector<Value, 3> GlobalLayout::load(OpBuilder &builder, util::GlobalLoadOp op) {
  SmallVector<Value, 3> values;
  for (auto [type, part] : llvm::zip(lowerType(op.getType()), getParts(op.getGlobalAttr(), {}))) {
    if (auto global = dyn_cast<FlatSymbolRefAttr>(part))
      values.push_back(util::GlobalLoadOp::create(builder, op.getLoc(), type, global));
    else
      values.push_back(arith::ConstantOp::create(builder, op.getLoc(), cast<TypedAttr>(part)));
  }
  return values;
}

} // namespace ingot::hal
