#include "compiler/stablehlo/ops/Accuracy.h"

#include "compiler/stablehlo/ops/Conversions.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <cmath>

using namespace mlir;

namespace ingot::stablehlo {

/// The largest error bound of the math library's functions; see docs/numerics.md.
constexpr double kMaxLibraryErrorUlps = 5;

static double readTolerance(const Attributes &accuracy, StringRef name) {
  double tolerance = 0;
  if (accuracy.find(name) && !llvm::to_float(accuracy.getString(name), tolerance))
    refuse("attribute 'result_accuracy.{0}' is '{1}'; expected a number", name,
           accuracy.getString(name));
  return tolerance;
}

bool needsDoublePrecision(const Op &op, Type type) {
  if (!op.find("result_accuracy"))
    return false;
  Attributes accuracy = op.getStruct("result_accuracy");
  double absolute = readTolerance(accuracy, "atol"), relative = readTolerance(accuracy, "rtol");
  auto ulps = static_cast<double>(accuracy.getInt("ulps", 0));
  // Each function has one implementation, which serves both of these modes.
  StringRef mode = accuracy.getString("mode").split('<').second.split('>').first;
  if (mode == "DEFAULT" || mode == "HIGHEST")
    return false;
  if (mode != "TOLERANCE")
    refuse("attribute 'result_accuracy.mode' is '{0}'; expected DEFAULT, HIGHEST or TOLERANCE",
           mode);

  // An absolute tolerance implies a relative one only for a result of magnitude at most 1.
  if (llvm::is_contained(
          {"stablehlo.cosine", "stablehlo.logistic", "stablehlo.sine", "stablehlo.tanh"},
          op.getName()))
    relative += absolute;
  auto fractionBits = static_cast<int>(cast<FloatType>(type).getFPMantissaWidth()) - 1;
  double allowedUlps = std::max(ulps, std::ldexp(relative, fractionBits));
  double guaranteedUlps = type.isF64() ? kMaxLibraryErrorUlps : 1;
  if (allowedUlps < guaranteedUlps)
    refuse("attribute 'result_accuracy' allows an error of {0} ulp, but {1} results are only "
           "guaranteed to {2}; raise 'ulps' or 'rtol'",
           allowedUlps, type, guaranteedUlps);
  // Narrower types are computed in f32 and rounded, which is already within 1 ulp.
  return type.isF32() && allowedUlps < kMaxLibraryErrorUlps;
}

static Type readPrecisionType(const Op &op, const Attributes &algorithm, StringRef name) {
  mlir::Builder builder(op.getOperation().getContext());
  StringRef text = algorithm.getString(name);
  Type type = llvm::StringSwitch<Type>(text)
                  .Case("f8E4M3FN", builder.getType<Float8E4M3FNType>())
                  .Case("f8E4M3FNUZ", builder.getType<Float8E4M3FNUZType>())
                  .Case("f8E5M2", builder.getType<Float8E5M2Type>())
                  .Case("f8E5M2FNUZ", builder.getType<Float8E5M2FNUZType>())
                  .Case("bf16", builder.getBF16Type())
                  .Case("f16", builder.getF16Type())
                  .Case("tf32", builder.getTF32Type())
                  .Case("f32", builder.getF32Type())
                  .Case("f64", builder.getF64Type())
                  .Default({});
  if (!type)
    refuse("attribute 'algorithm.{0}' has the unsupported type '{1}'", name, text);
  return type;
}

DotAlgorithm readDotAlgorithm(const Op &op) {
  if (!op.find("algorithm"))
    return {};
  Attributes fields = op.getStruct("algorithm");
  DotAlgorithm algorithm{readPrecisionType(op, fields, "lhs_precision_type"),
                         readPrecisionType(op, fields, "rhs_precision_type"),
                         readPrecisionType(op, fields, "accumulation_type").isF64()};
  // This permits a less precise sum, and does not require one.
  fields.find("allow_imprecise_accumulation");
  // A product of several components approximates that of the unrounded operands.
  for (StringRef name : {"lhs_component_count", "rhs_component_count", "num_primitive_operations"})
    if (fields.getInt(name) != 1)
      algorithm.lhsType = algorithm.rhsType = {};
  return algorithm;
}

Tensor roundOperand(Builder &b, const Tensor &operand, Type precisionType) {
  if (!precisionType)
    return operand;
  if (!precisionType.isTF32())
    return convertExactly(b, operand, precisionType);
  return b.map({convertExactly(b, operand, b.host.getF32Type())}, [](Scalar element) {
    return reducePrecision(element, /*exponent=*/8, /*mantissa=*/10);
  });
}

} // namespace ingot::stablehlo
