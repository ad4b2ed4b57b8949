// The oracle is MLIR's constant folder, which computes with APInt and APFloat.
#include "dialects/Util/Storage.h"
#include "test/unit/bytecode/Kernel.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/Support/FormatVariadic.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <limits>

using namespace mlir;

namespace ingot::test {
namespace {

constexpr size_t sampleCount = 16;
constexpr size_t pairCount = sampleCount * sampleCount;

TypedAttr getSample(Type type, size_t index) {
  using Real = std::numeric_limits<double>;
  if (auto real = dyn_cast<FloatType>(type)) {
    const std::array<double, sampleCount> samples = {0,
                                                     -0.0,
                                                     1,
                                                     -1,
                                                     0.5,
                                                     2.5,
                                                     -3.5,
                                                     0.1,
                                                     100.75,
                                                     -7e-6,
                                                     3e-40,
                                                     65519,
                                                     1e30,
                                                     1.001,
                                                     Real::infinity(),
                                                     Real::quiet_NaN()};
    return FloatAttr::get(real, samples[index]);
  }
  unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  uint64_t lowest = uint64_t{1} << (width - 1);
  const std::array<uint64_t, sampleCount> samples = {
      0,     1,       2,      3,          7,          100,    -1ULL,      -2ULL,
      -7ULL, -100ULL, lowest, lowest - 1, lowest + 1, 0x8001, 0x12345678, 0x9E3779B97F4A7C15};
  return IntegerAttr::get(type, APInt(width, samples[index], false, /*implicitTrunc=*/true));
}

uint64_t getBits(Attribute value) {
  auto real = dyn_cast<FloatAttr>(value);
  return (real ? real.getValue().bitcastToAPInt() : cast<IntegerAttr>(value).getValue())
      .getZExtValue();
}

/// Whether `bits` is `expected`. Any NaN is another, and `ulps` allows for another libm.
bool isSame(uint64_t bits, TypedAttr expected, uint64_t ulps) {
  if (auto real = dyn_cast<FloatAttr>(expected); real && real.getValue().isNaN())
    return APFloat(real.getValue().getSemantics(),
                   APInt(real.getType().getIntOrFloatBitWidth(), bits))
        .isNaN();
  return llvm::AbsoluteDifference(bits, getBits(expected)) <= ulps;
}

/// Runs `%r = statement` on every pair of samples `%x` and `%y`, as scalars and as strips. In the
/// statement, {0} is the operands' type and {1} that of `%r`.
void compareWithFolder(const std::string &statement, const std::string &from, const std::string &to,
                       uint64_t ulps = 0) {
  auto getKernel = [&](size_t lanes) {
    auto spell = [&](const std::string &type) {
      return lanes == 1 ? type : llvm::formatv("vector<{0}x{1}>", lanes, type).str();
    };
    std::string body = llvm::formatv(false, statement.c_str(), spell(from), spell(to));
    return llvm::formatv(R"(
      func.func @kernel(%xs: memref<?x{0}>, %ys: memref<?x{0}>, %rs: memref<?x{1}>,
                        %scratch: memref<?xi8>, %begin: index, %end: index) {{
        %count = arith.constant {2} : index
        %step = arith.constant {3} : index
        scf.for %i = %begin to %count step %step {{
          %x = {4}.load %xs[%i] : memref<?x{0}>{5}
          %y = {4}.load %ys[%i] : memref<?x{0}>{5}
          {7}
          {4}.store %r, %rs[%i] : memref<?x{1}>{6}
        }
        return
      })",
                         from, to, pairCount, lanes, lanes == 1 ? "memref" : "vector",
                         lanes == 1 ? "" : ", " + spell(from), lanes == 1 ? "" : ", " + spell(to),
                         body)
        .str();
  };
  SCOPED_TRACE(llvm::formatv(false, statement.c_str(), from, to).str());
  OwningOpRef<ModuleOp> module = parseVariant(getKernel(1));
  ASSERT_TRUE(module);
  Operation *store = nullptr;
  module->walk([&](Operation *op) {
    if (op->getName().getStringRef() == "memref.store")
      store = op;
  });
  auto result = cast<OpResult>(store->getOperand(0));
  Operation *op = result.getOwner();
  Type type = op->getOperand(0).getType();
  size_t inBytes = util::getElementBytes(type), outBytes = util::getElementBytes(result.getType());

  std::vector<std::byte> xs(pairCount * inBytes), ys(xs), rs(pairCount * outBytes);
  std::vector<TypedAttr> expected;
  for (size_t pair = 0; pair < pairCount; ++pair) {
    SmallVector<Attribute> operands = {getSample(type, pair / sampleCount),
                                       getSample(type, pair % sampleCount)};
    std::array bits = {getBits(operands[0]), getBits(operands[1])};
    std::memcpy(&xs[pair * inBytes], &bits[0], inBytes);
    std::memcpy(&ys[pair * inBytes], &bits[1], inBytes);
    operands.resize(op->getNumOperands(), operands[0]);

    // What the folder leaves alone, or turns to poison, is undefined.
    OpBuilder b(op);
    auto values = llvm::map_to_vector(operands, [&](Attribute value) -> Value {
      return arith::ConstantOp::create(b, op->getLoc(), cast<TypedAttr>(value));
    });
    Operation *copy = b.clone(*op);
    copy->setOperands(values);
    SmallVector<Value> folded;
    TypedAttr value;
    if (succeeded(b.tryFold(copy, folded)) && !folded.empty())
      matchPattern(folded[result.getResultNumber()], m_Constant(&value));
    expected.push_back(value);
  }
  ASSERT_GE(llvm::count_if(expected, [](TypedAttr value) { return value != nullptr; }), 16);

  for (size_t lanes : {1, 64}) {
    ASSERT_EQ(runKernel(getKernel(lanes), {xs, ys, rs}), "ok");
    for (auto [pair, value] : llvm::enumerate(expected)) {
      uint64_t bits = 0;
      std::memcpy(&bits, &rs[pair * outBytes], outBytes);
      ASSERT_TRUE(!value || isSame(bits, value, ulps))
          << lanes << " lanes, samples " << pair / sampleCount << " and " << pair % sampleCount
          << ": bits " << bits << ", not " << getBits(value);
    }
  }
}

const std::vector<std::string> integers = {"i1", "i8", "i16", "i32", "i64"};
const std::vector<std::string> floats = {"f16", "bf16", "f32", "f64"};

TEST(Arithmetic, Integers) {
  for (const std::string &type : integers) {
    for (std::string name :
         {"addi",      "subi",       "muli",      "divsi", "divui", "remsi", "remui",
          "ceildivui", "floordivsi", "ceildivsi", "minsi", "maxsi", "minui", "maxui",
          "andi",      "ori",        "xori",      "shli",  "shrsi", "shrui"})
      compareWithFolder("%r = arith." + name + " %x, %y : {0}", type, type);
    for (std::string name : {"absi", "ctlz", "cttz", "ctpop"})
      compareWithFolder("%r = math." + name + " %x : {0}", type, type);
    for (std::string name : {"eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"})
      compareWithFolder("%r = arith.cmpi " + name + ", %x, %y : {0}", type, "i1");
    compareWithFolder("%low, %r = arith.addui_extended %x, %y : {0}, {1}", type, "i1");
    compareWithFolder("%low, %r = arith.mului_extended %x, %y : {0}", type, type);
    if (type != "i1") {
      compareWithFolder("%low, %r = arith.mulsi_extended %x, %y : {0}", type, type);
      compareWithFolder("%r = math.ipowi %x, %y : {0}", type, type);
    }
  }
}

TEST(Arithmetic, Floats) {
  for (const std::string &type : floats) {
    for (std::string name : {"addf", "subf", "mulf", "divf", "remf", "minimumf", "maximumf"})
      compareWithFolder("%r = arith." + name + " %x, %y : {0}", type, type);
    compareWithFolder("%r = arith.negf %x : {0}", type, type);
    compareWithFolder("%r = math.copysign %x, %y : {0}", type, type);
    for (std::string name : {"absf", "floor", "ceil"})
      compareWithFolder("%r = math." + name + " %x : {0}", type, type);
    for (std::string name : {"isnan", "isinf", "isfinite", "isnormal"})
      compareWithFolder("%r = math." + name + " %x : {0}", type, "i1");
    for (std::string name : {"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt",
                             "uge", "ult", "ule", "une", "uno", "true"})
      compareWithFolder("%r = arith.cmpf " + name + ", %x, %y : {0}", type, "i1");
  }
}

TEST(Arithmetic, ElementaryFunctions) {
  for (std::string type : {"f32", "f64"}) {
    for (std::string name :
         {"sqrt",  "exp",   "exp2", "expm1", "log",   "log2",      "log10", "log1p", "sin",
          "cos",   "tan",   "asin", "acos",  "atan",  "sinh",      "cosh",  "tanh",  "asinh",
          "acosh", "atanh", "erf",  "erfc",  "round", "roundeven", "trunc"})
      compareWithFolder("%r = math." + name + " %x : {0}", type, type, /*ulps=*/1);
    compareWithFolder("%r = math.powf %x, %y : {0}", type, type, /*ulps=*/1);
  }
}

TEST(Arithmetic, WhatTheFolderCannotJudge) {
  auto evaluate = [](const std::string &statement, float x, float y) {
    std::vector<float> result(1);
    std::string kernel = R"(
      func.func @kernel(%out: memref<?xf32>, %scratch: memref<?xi8>, %x: f32, %y: f32, %n: i32,
                        %begin: index, %end: index) {)" +
                         statement + " memref.store %r, %out[%begin] : memref<?xf32> return }";
    EXPECT_EQ(runKernel(kernel, {asBinding(result)},
                        {llvm::bit_cast<int32_t>(x), llvm::bit_cast<int32_t>(y), -3}),
              "ok");
    return result[0];
  };
  EXPECT_FLOAT_EQ(evaluate("%r = math.atan2 %x, %y : f32", 1, -1), 2.3561945F);
  EXPECT_FLOAT_EQ(evaluate("%r = math.cbrt %x : f32", -27, 0), -3);
  EXPECT_EQ(evaluate("%r = math.rsqrt %x : f32", 16, 0), 0.25F);
  EXPECT_EQ(evaluate("%r = math.fpowi %x, %n : f32, i32", -2, 0), -0.125F);
  EXPECT_EQ(evaluate("%r = math.fma %x, %x, %y : f32", 1 + 0x1p-12F, -1), 0x1p-11F + 0x1p-24F);
  EXPECT_EQ(evaluate("%r = math.clampf %x to [%y, %y] : f32", 9, 2), 2);
  EXPECT_EQ(evaluate("%sin, %r = math.sincos %x : f32", 0, 0), 1);
  EXPECT_EQ(evaluate("%r = arith.minnumf %x, %y : f32", std::nanf(""), 2), 2);
  EXPECT_EQ(evaluate("%r = arith.maxnumf %x, %y : f32", 1, 2), 2);
}

TEST(Arithmetic, Conversions) {
  auto convert = [](const std::string &name, const std::string &from, const std::string &to) {
    compareWithFolder("%r = arith." + name + " %x : {0} to {1}", from, to);
  };
  for (auto [index, narrow] : llvm::enumerate(integers)) {
    for (const std::string &wide : llvm::drop_begin(integers, index + 1)) {
      convert("extsi", narrow, wide);
      convert("extui", narrow, wide);
      convert("trunci", wide, narrow);
    }
    convert("index_cast", narrow, "index");
    convert("index_castui", narrow, "index");
    convert("index_cast", "index", narrow);
    for (const std::string &real : floats) {
      convert("sitofp", narrow, real);
      convert("uitofp", narrow, real);
      convert("fptosi", real, narrow);
      convert("fptoui", real, narrow);
    }
  }
  for (auto [narrow, wide] : {std::pair("f16", "f32"),
                              {"bf16", "f32"},
                              {"f16", "f64"},
                              {"bf16", "f64"},
                              {"f32", "f64"}}) {
    convert("extf", narrow, wide);
    convert("truncf", wide, narrow);
  }
  for (auto [real, integer] :
       {std::pair("f16", "i16"), {"bf16", "i16"}, {"f32", "i32"}, {"f64", "i64"}}) {
    convert("bitcast", real, integer);
    convert("bitcast", integer, real);
  }
}

} // namespace
} // namespace ingot::test
