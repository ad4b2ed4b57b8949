#include "compiler/onnx/Vocabulary.h"

#include <array>
#include <utility>

using namespace mlir;

namespace ingot::onnx {
namespace {

struct DataType {
  const char *name;
  /// Null where the type is not supported.
  Type (*get)(MLIRContext *) = nullptr;
};

template <typename T>
Type floatType(MLIRContext *context) {
  return T::get(context);
}

template <unsigned Width, IntegerType::SignednessSemantics Sign = IntegerType::Signless>
Type integerType(MLIRContext *context) {
  return IntegerType::get(context, Width, Sign);
}

/// Indexed by `TensorProto.DataType`.
constexpr auto dataTypes = std::to_array<DataType>({
    {"undefined"},
    {"float", floatType<Float32Type>},
    {"uint8", integerType<8, IntegerType::Unsigned>},
    {"int8", integerType<8>},
    {"uint16", integerType<16, IntegerType::Unsigned>},
    {"int16", integerType<16>},
    {"int32", integerType<32>},
    {"int64", integerType<64>},
    {"string"},
    {"bool", integerType<1>},
    {"float16", floatType<Float16Type>},
    {"double", floatType<Float64Type>},
    {"uint32", integerType<32, IntegerType::Unsigned>},
    {"uint64", integerType<64, IntegerType::Unsigned>},
    {"complex64"},
    {"complex128"},
    {"bfloat16", floatType<BFloat16Type>},
    {"float8e4m3fn", floatType<Float8E4M3FNType>},
    {"float8e4m3fnuz", floatType<Float8E4M3FNUZType>},
    {"float8e5m2", floatType<Float8E5M2Type>},
    {"float8e5m2fnuz", floatType<Float8E5M2FNUZType>},
    {"uint4", integerType<4, IntegerType::Unsigned>},
    {"int4", integerType<4>},
    {"float4e2m1", floatType<Float4E2M1FNType>},
    {"float8e8m0", floatType<Float8E8M0FNUType>},
    {"uint2", integerType<2, IntegerType::Unsigned>},
    {"int2", integerType<2>},
    {"float6e2m3"},
    {"float6e3m2"},
});

} // namespace

Type getElementType(int64_t dataType, MLIRContext *context) {
  if (dataType < 0 || std::cmp_greater_equal(dataType, dataTypes.size()))
    refuse("element type {0} is unknown; export the model with an older opset", dataType);
  const DataType &entry = dataTypes[dataType];
  if (!entry.get)
    refuse("element type {0} is not supported; use booleans, integers or real floats", entry.name);
  return entry.get(context);
}

} // namespace ingot::onnx
