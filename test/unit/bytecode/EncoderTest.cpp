#include "runtime/vm/Disassembler.h"
#include "target/bytecode/ProgramEncoder.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"

#include <gtest/gtest.h>

using namespace mlir;

namespace ingot::test {
namespace {

/// The disassembly of a host program, or the first error.
std::string encode(StringRef text) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<vm::VMDialect>();
  std::string message;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &error) { message = error.str(); });
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(text, &context);
  if (!module)
    return message;
  flatbuffers::FlatBufferBuilder builder;
  auto encoded = vm::encodeProgram(builder, module->getBodyRegion(), {});
  if (failed(encoded))
    return message;
  builder.Finish(*encoded);
  auto program = runtime::vm::Program::verify(
      *flatbuffers::GetRoot<format::Program>(builder.GetBufferPointer()), format::Group::Host);
  return program.ok() ? disassemble(*program) : program.status().message();
}

TEST(Encoder, ReleasesEachReferenceAfterItsLastUse) {
  EXPECT_EQ(encode(R"(
    vm.func @f(%unused: !vm.fence, %either: !vm.fence, %condition: i64) {
      vm.branch %condition, ^use, ^skip
    ^use:
      %first = vm.exec fence.create() : () -> !vm.fence
      vm.exec fence.join(%first, %either) : (!vm.fence, !vm.fence) -> ()
      vm.return
    ^skip:
      %second = vm.exec fence.create() : () -> !vm.fence
      vm.return
    })"),
            R"(function 'f': 1 slot, 3 references
  0: ref.release r0
  2: branch %0 ^6 ^19
  6: r2 = fence.create
  8: fence.join r2 r1
  12: ref.release r2
  14: ref.release r1
  16: return
  19: ref.release r1
  21: r2 = fence.create
  23: ref.release r2
  25: return
)");
}

TEST(Encoder, KeepsAReferenceThatALoopNeedsAgain) {
  EXPECT_EQ(encode(R"(
    vm.func @f(%fence: !vm.fence, %condition: i64) {
      vm.jump ^test
    ^test:
      vm.exec fence.await(%fence) : (!vm.fence) -> ()
      vm.branch %condition, ^again, ^exit
    ^again:
      vm.jump ^test
    ^exit:
      vm.return
    })"),
            R"(function 'f': 1 slot, 1 reference
  0: fence.await r0
  2: branch %0 ^6 ^8
  6: jump ^0
  8: ref.release r0
  10: return
)");
}

TEST(Encoder, ReusesTheFrameAlongAChain) {
  std::string text = "vm.func @f(%v0: i64) -> i64 {";
  for (int index = 0; index < 1000; ++index)
    text += llvm::formatv("%v{0} = vm.compute clz.i64(%v{1}) : (i64) -> i64\n", index + 1, index);
  EXPECT_TRUE(encode(text + "vm.return %v1000 : i64 }").starts_with("function 'f': 3 slots"));
}

TEST(Encoder, RefusesRecursion) {
  EXPECT_EQ(encode("vm.func @f() { vm.exec call() [@f] : () -> () vm.return }"),
            "'vm.func' op is reached by recursion, which the machine cannot run");
}

} // namespace
} // namespace ingot::test
