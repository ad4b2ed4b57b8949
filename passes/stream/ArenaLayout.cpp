// Packing has two steps. Estimated sizes decide who lies above whom. Each offset is then the
// highest end among the transients below it, worked out symbolically, so that repeated layers get
// the same few expressions and static sizes get constants.

#include "passes/stream/ArenaLayout.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <map>
#include <numeric>

using namespace mlir;

namespace ingot::stream {
namespace {

/// Bounds the pairs to compare, so that packing is linear however wide the graph is.
constexpr size_t maxPackedAtOnce = 128;
constexpr size_t maxAlternatives = 4;
constexpr size_t maxTerms = 8;

/// `count` units. A unit is a non-negative run-time value, except that unit 0 is one byte.
struct Term {
  unsigned unit = 0;
  int64_t count = 0;
};
/// A sum of terms, by unit.
using Sum = std::map<unsigned, int64_t>;
/// The largest of some sums; zero if there are none.
using Bound = SmallVector<Sum, 1>;

struct Slab {
  Term size;
  double estimatedSize = 0;
  double estimatedOffset = 0;
  SmallVector<unsigned> conflicts;
  /// Takes no part in packing, and gets a place of its own above the rest.
  bool isPrivate = false;
};

bool covers(const Sum &high, const Sum &low) {
  return llvm::all_of(low, [&](const auto &term) {
    auto found = high.find(term.first);
    return found != high.end() && found->second >= term.second;
  });
}

void raise(Bound &bound, const Bound &other) {
  for (const Sum &sum : other) {
    if (llvm::any_of(bound, [&](const Sum &known) { return covers(known, sum); }))
      continue;
    llvm::erase_if(bound, [&](const Sum &known) { return covers(sum, known); });
    bound.push_back(sum);
  }
}

class Packer {
public:
  Packer(OpBuilder &builder, Location loc, SizeAnalysis &sizes, ArrayRef<Transient> transients)
      : builder(builder), loc(loc), sizes(sizes), transients(transients), slabs(transients.size()) {
  }

  ArenaLayout run() {
    chooseUnits();
    findConflicts();
    placeByEstimate();
    return stack();
  }

private:
  void chooseUnits();
  void findConflicts();
  void placeByEstimate();
  ArenaLayout stack();

  template <typename Key>
  SmallVector<unsigned> sortedBy(Key key) const {
    auto order = llvm::to_vector(llvm::seq<unsigned>(slabs.size()));
    llvm::sort(order,
               [&](unsigned a, unsigned b) { return std::pair(key(a), a) < std::pair(key(b), b); });
    return order;
  }

  Value constant(int64_t value) { return arith::ConstantIndexOp::create(builder, loc, value); }
  template <typename Op>
  Value apply(Value a, Value b) {
    return builder.createOrFold<Op>(loc, a, b);
  }
  unsigned addUnit(Value value) {
    units.push_back(value);
    return units.size() - 1;
  }
  Value build(const Sum &sum);
  Value build(const Bound &bound);
  void limit(Bound &bound);

  OpBuilder &builder;
  Location loc;
  SizeAnalysis &sizes;
  ArrayRef<Transient> transients;
  SmallVector<Slab, 0> slabs;
  SmallVector<Value> units;
  std::map<Sum, Value> builtSums;
  std::map<Bound, Value> builtBounds;
  std::map<Bound, unsigned> collapsedBounds;
};

/// States each size as an aligned term. Sizes with the same run-time factors share a unit.
void Packer::chooseUnits() {
  struct Family {
    int64_t divisor = 0;
    int64_t largest = 0;
    std::optional<unsigned> unit;
  };
  std::map<SmallVector<unsigned, 4>, Family> families;
  families[{}].unit = addUnit(constant(1));
  auto monomials = llvm::map_to_vector(
      transients, [&](const Transient &transient) { return sizes.factorize(transient.size); });
  for (const Monomial &size : monomials) {
    Family &family = families[size.factors];
    family.divisor = std::gcd(family.divisor, size.coefficient);
    family.largest = std::max(family.largest, size.coefficient);
  }

  for (auto [slab, size] : llvm::zip(slabs, monomials)) {
    if (size.coefficient == 0)
      continue;
    // Aligning the coefficient is free at run time, and wastes little beside a large one. A family
    // of small ones, such as 4*n, has its unit aligned instead.
    Family &family = families[size.factors];
    bool alignsUnit = !size.factors.empty() && family.divisor % kAlignment != 0 &&
                      family.largest < 16 * kAlignment;
    if (!family.unit) {
      Value unit = constant(alignsUnit ? family.divisor : 1);
      for (unsigned factor : size.factors)
        unit = apply<arith::MulIOp>(sizes.getFactor(factor), unit);
      if (alignsUnit)
        unit = apply<arith::AndIOp>(apply<arith::AddIOp>(unit, constant(kAlignment - 1)),
                                    constant(-kAlignment));
      family.unit = addUnit(unit);
    }
    int64_t count = alignsUnit ? size.coefficient / family.divisor
                               : static_cast<int64_t>(llvm::alignTo(size.coefficient, kAlignment));
    slab.size = {*family.unit, count};
    slab.estimatedSize = static_cast<double>(alignsUnit ? size.coefficient : count);
    for (unsigned factor : size.factors)
      slab.estimatedSize *= std::max(1.0, std::abs(sizes.estimate(sizes.getFactor(factor))));
  }
}

void Packer::findConflicts() {
  SmallVector<unsigned> live;
  for (unsigned index : sortedBy([&](unsigned i) { return transients[i].first; })) {
    llvm::erase_if(live, [&](unsigned i) { return transients[i].last < transients[index].first; });
    for (unsigned other : live) {
      slabs[index].conflicts.push_back(other);
      slabs[other].conflicts.push_back(index);
    }
    live.push_back(index);
    if (live.size() > maxPackedAtOnce) {
      auto *smallest = llvm::min_element(live, [&](unsigned a, unsigned b) {
        return slabs[a].estimatedSize < slabs[b].estimatedSize;
      });
      slabs[*smallest].isPrivate = true;
      live.erase(smallest);
    }
  }
}

/// Largest first, each in the lowest gap that fits. Low addresses are thereby used again and again,
/// and stay in cache.
void Packer::placeByEstimate() {
  SmallVector<bool> isPlaced(slabs.size());
  for (unsigned index : sortedBy([&](unsigned i) { return -slabs[i].estimatedSize; })) {
    Slab &slab = slabs[index];
    if (slab.isPrivate)
      continue;
    SmallVector<std::pair<double, double>> taken;
    for (unsigned other : slab.conflicts)
      if (isPlaced[other])
        taken.emplace_back(slabs[other].estimatedOffset, slabs[other].estimatedSize);
    llvm::sort(taken);
    for (auto [offset, size] : taken) {
      if (slab.estimatedOffset + slab.estimatedSize <= offset)
        break;
      slab.estimatedOffset = std::max(slab.estimatedOffset, offset + size);
    }
    isPlaced[index] = true;
  }
}

Value Packer::build(const Sum &sum) {
  Value &value = builtSums[sum];
  if (!value) {
    value = constant(0);
    for (auto [unit, count] : sum)
      value = apply<arith::AddIOp>(apply<arith::MulIOp>(units[unit], constant(count)), value);
  }
  return value;
}

Value Packer::build(const Bound &bound) {
  if (bound.empty())
    return build(Sum());
  Value &value = builtBounds[bound];
  if (!value) {
    value = build(bound.front());
    for (const Sum &sum : llvm::drop_begin(bound))
      value = apply<arith::MaxSIOp>(value, build(sum));
  }
  return value;
}

/// Turns a bound that has grown long into a unit of its own.
void Packer::limit(Bound &bound) {
  llvm::sort(bound);
  if (bound.size() <= maxAlternatives &&
      llvm::all_of(bound, [](const Sum &sum) { return sum.size() <= maxTerms; }))
    return;
  auto [entry, isNew] = collapsedBounds.try_emplace(bound);
  if (isNew)
    entry->second = addUnit(build(bound));
  bound = {Sum{{entry->second, 1}}};
}

ArenaLayout Packer::stack() {
  ArenaLayout layout;
  layout.offsets.resize(slabs.size());
  SmallVector<Bound, 0> ends(slabs.size());
  Bound top;
  for (unsigned index : sortedBy(
           [&](unsigned i) { return std::pair(slabs[i].isPrivate, slabs[i].estimatedOffset); })) {
    const Slab &slab = slabs[index];
    Bound bound;
    if (slab.isPrivate)
      bound = top;
    // Those that come later in this order have no end yet.
    for (unsigned other : slab.conflicts)
      raise(bound, ends[other]);
    limit(bound);
    layout.offsets[index] = build(bound);

    if (bound.empty())
      bound.emplace_back();
    if (slab.size.count != 0)
      for (Sum &sum : bound)
        sum[slab.size.unit] += slab.size.count;
    raise(top, bound);
    limit(top);
    ends[index] = std::move(bound);
  }
  layout.size = build(top);
  return layout;
}

} // namespace

ArenaLayout layOutArena(OpBuilder &builder, Location loc, SizeAnalysis &sizes,
                        ArrayRef<Transient> transients) {
  return Packer(builder, loc, sizes, transients).run();
}

} // namespace ingot::stream
