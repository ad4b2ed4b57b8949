// One row against weights that come from memory.
//
// Nothing is used twice, so the speed is that of the reads. A core keeps more of them in flight if
// it follows several streams, and a software prefetch only takes the place of one.
#include "passes/codegen/cpu/Arithmetic.h"
#include "passes/codegen/cpu/TileLibrary.h"

using namespace mlir;

namespace ingot::codegen {

/// Each of the panels is a stream, or several if they are few.
static void writeRowProduct(KernelBuilder &builder, const PanelProduct &product, int64_t panels,
                            int64_t lanes) {
  constexpr int64_t kStreams = 4;
  Type type = getElementTypeOrSelf(product.c.buffer);
  int64_t parts = std::max<int64_t>(kStreams / panels, 1);
  int64_t vectors = product.width / lanes;
  int64_t slots = panels * vectors;
  builder.withLanes(lanes, lanes, [&](const Polynomial &lane) {
    auto addProducts = [&](MutableArrayRef<Value> sums, const Polynomial &k) {
      Value a = builder.spread(builder.load({product.a.buffer, product.a.offset + k}, type));
      for (int64_t slot : llvm::seq(slots)) {
        Polynomial row = slot / vectors * product.depth + k;
        Polynomial offset = product.b.offset + row * product.width + slot % vectors * lanes + lane;
        Value b = builder.load({product.b.buffer, offset}, getElementTypeOrSelf(product.b.buffer));
        b = widenFactor(builder, b, product.bCast, type);
        sums[slot] = add(builder, sums[slot], multiply(builder, a, b));
      }
    };
    Polynomial length = floorDiv(product.depth, parts);
    Values sums(parts * slots, builder.getZero(builder.getLaneType(type)));
    sums = builder.loop(0, length, sums, [&](const Polynomial &k, ValueRange before) {
      Values after(before);
      for (int64_t part : llvm::seq(parts))
        addProducts(MutableArrayRef(after).slice(part * slots, slots), part * length + k);
      return after;
    });
    for (int64_t slot = slots; slot < parts * slots; ++slot)
      sums[slot % slots] = add(builder, sums[slot % slots], sums[slot]);
    sums.truncate(slots);
    sums = builder.loop(parts * length, product.depth, sums,
                        [&](const Polynomial &k, ValueRange before) {
                          Values after(before);
                          addProducts(after, k);
                          return after;
                        });
    for (int64_t slot : llvm::seq(slots))
      builder.store({product.c.buffer, product.c.offset + slot * lanes + lane}, sums[slot]);
    return Values();
  });
}

void TileLibrary::callForRow(KernelBuilder &builder, const PanelProduct &product, int64_t panels) {
  SmallVector<Value> arguments;
  for (const Address &address : {product.a, product.b, product.c})
    arguments.append({address.buffer, builder.get(address.offset)});
  arguments.push_back(builder.get(product.depth));

  std::string name = llvm::formatv("row_product_{0}x{1}x{2}", panels, product.width,
                                   getElementTypeOrSelf(product.b.buffer));
  func::FuncOp &function = functions[name];
  if (!function) {
    AtomPool pool;
    KernelBuilder inner(variant.getLoc(), pool);
    inner.setInsertionPointToStart(variant.getBody());
    function = func::FuncOp::create(inner, name,
                                    inner.getFunctionType(ValueRange(arguments).getTypes(), {}));
    function.setPrivate();
    inner.setInsertionPointToStart(function.addEntryBlock());
    PanelProduct general = product;
    for (auto [index, address] : llvm::enumerate(std::array{&general.a, &general.b, &general.c}))
      *address = {function.getArgument(2 * index),
                  pool.getExtent(function.getArgument(2 * index + 1))};
    general.depth = pool.getExtent(function.getArguments().back());
    writeRowProduct(inner, general, panels, std::min(product.width, cpu.lanes));
    func::ReturnOp::create(inner);
  }
  func::CallOp::create(builder, function, arguments);
}

} // namespace ingot::codegen
