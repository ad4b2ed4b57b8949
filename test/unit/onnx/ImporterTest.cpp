// The parts of the importer's interface that ingot-compile's flags do not reach.
#include "compiler/onnx/Importer.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Diagnostics.h"

#include <gtest/gtest.h>
#include <protozero/pbf_writer.hpp>

#include <string>

using namespace mlir;

namespace ingot::onnx {
namespace {

std::string field(uint32_t number, const std::string &bytes) {
  std::string encoded;
  protozero::pbf_writer(encoded).add_bytes(number, bytes);
  return encoded;
}

std::string field(uint32_t number, int64_t value) {
  std::string encoded;
  protozero::pbf_writer(encoded).add_int64(number, value);
  return encoded;
}

/// `y = ConstantOfShape(shape)`, where `shape` is an input of two int64.
std::unique_ptr<llvm::MemoryBuffer> makeModel() {
  std::string tensorType = field(1, 7) + field(2, field(1, field(1, 2)));
  std::string input = field(1, "shape") + field(2, field(1, tensorType));
  std::string node = field(1, "shape") + field(2, "y") + field(4, "ConstantOfShape");
  std::string graph = field(1, node) + field(11, input) + field(12, field(1, "y"));
  return llvm::MemoryBuffer::getMemBufferCopy(field(7, graph) + field(8, field(2, 21)), "model");
}

class ImporterTest : public testing::Test {
protected:
  OwningOpRef<ModuleOp> importWithShape(DenseElementsAttr shape) {
    return importBuffer(makeModel(), "", &context, {.boundInputs = {{"shape", shape}}});
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  Builder builder{&context};
  std::string errors;
  ScopedDiagnosticHandler handler{&context, [this](Diagnostic &error) { errors += error.str(); }};
};

TEST_F(ImporterTest, BoundInputBecomesAConstant) {
  OwningOpRef<ModuleOp> module = importWithShape(builder.getI64TensorAttr({30, 50}));
  ASSERT_TRUE(module) << errors;
  EXPECT_EQ(module->lookupSymbol<func::FuncOp>("main").getFunctionType(),
            builder.getFunctionType({}, RankedTensorType::get({30, 50}, builder.getF32Type())));
}

TEST_F(ImporterTest, BoundInputMustHaveItsType) {
  EXPECT_FALSE(importWithShape(builder.getI32TensorAttr({3, 5})));
  EXPECT_EQ(errors,
            "model: input 'shape': it has element type i64, but is bound to a value of type i32");
}

TEST_F(ImporterTest, BoundInputMustHaveItsShape) {
  EXPECT_FALSE(importWithShape(builder.getI64TensorAttr({3, 5, 7})));
  EXPECT_EQ(errors, "model: input 'shape': the model fixes axis 0 at 2, so it cannot be 3");
}

TEST_F(ImporterTest, MissingFileIsNamed) {
  EXPECT_FALSE(importFile("absent.onnx", &context));
  EXPECT_EQ(errors, "cannot open 'absent.onnx': No such file or directory");
}

} // namespace
} // namespace ingot::onnx
