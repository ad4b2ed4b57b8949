#include "runtime/vm/Context.h"
#include "runtime/vm/Instance.h"
#include "test/unit/vm/Assembler.h"

#include <gtest/gtest.h>

namespace ingot::test {
namespace {

using enum format::Opcode;
using format::RefType;
using namespace runtime;

/// An entry point without tensors. Its registers are the two fences, then one of each other type.
FunctionSource entryPoint(std::vector<uint32_t> code, std::vector<uint64_t> constants = {}) {
  code.insert(code.end(), {op(Return), 0, 0});
  return {.code = code,
          .constants = std::move(constants),
          .refs = {RefType::Fence, RefType::Fence, RefType::Buffer, RefType::Tensor,
                   RefType::CommandBuffer},
          .refParameters = 2};
}

class ContextTest : public testing::Test {
protected:
  Ref<vm::Instance> load(const ProgramSource &source) {
    builder.Clear();
    StatusOr<Ref<vm::Instance>> instance = vm::Instance::create(source.assemble(builder), {});
    EXPECT_TRUE(instance.ok()) << instance.status().message();
    return *instance;
  }

  static std::string call(vm::Context &context) {
    Status status = context.invoke(0, {}, nullptr, nullptr, {});
    return status.ok() ? "ok" : status.message();
  }

  std::string callOnce(const ProgramSource &source) {
    vm::Context context(load(source));
    return call(context);
  }

  flatbuffers::FlatBufferBuilder builder;
};

TEST_F(ContextTest, FormatsTheMessageOfAFailedCheck) {
  auto check = [&](uint64_t condition) {
    return callOnce({.functions = {entryPoint({op(Check), 0, 0, 2, 8, 16}, {condition, 3, ~0ULL})},
                     .strings = {"{1} and {0}, not {2}, {x}, {} or {0"}});
  };
  EXPECT_EQ(check(1), "ok");
  EXPECT_EQ(check(0), "-1 and 3, not {2}, {x}, {} or {0");
}

TEST_F(ContextTest, SurvivesEveryDivision) {
  constexpr uint64_t lowest = 1ULL << 63;
  auto divide = [&](format::Opcode opcode, uint64_t divisor) {
    return callOnce({.functions = {entryPoint({op(opcode), 24, 8, 16, op(Check), 0, 0, 1, 24},
                                              {0, lowest, divisor})},
                     .strings = {"{0}"}});
  };
  for (format::Opcode opcode : {DivI64, FloorDivI64, CeilDivI64, DivU64, RemI64, RemU64})
    EXPECT_EQ(divide(opcode, 0), "0");
  EXPECT_EQ(divide(DivI64, ~0ULL), "-9223372036854775808");
  EXPECT_EQ(divide(RemI64, ~0ULL), "0");
}

TEST_F(ContextTest, GivesEachContextItsOwnMutableGlobals) {
  FunctionSource count = entryPoint({op(GlobalLoad), 16, 0, op(AddI64), 24, 16, 8, op(GlobalStore),
                                     0, 24, op(Check), 0, 0, 1, 24},
                                    {0, 1});
  FunctionSource initialize{.code = {op(GlobalStore), 0, 0, op(Return), 0, 0}, .constants = {10}};
  Ref<vm::Instance> instance = load({.functions = {count, initialize},
                                     .initializers = {1},
                                     .globals = {{false, RefType::Buffer, true}},
                                     .strings = {"{0}"}});
  vm::Context first(instance), second(instance);
  EXPECT_EQ(call(first), "11");
  EXPECT_EQ(call(first), "12");
  EXPECT_EQ(call(second), "11");
}

TEST_F(ContextTest, RefusesNullReferences) {
  for (const std::vector<uint32_t> &code : {std::vector<uint32_t>{op(TensorDim), 0, 3, 0},
                                            {op(TensorCreate), 3, 2, 0, 0, 0},
                                            {op(CommandBarrier), 4},
                                            {op(FenceJoin), 1, 0},
                                            {op(QueueSubmit), 4, 1, 0}})
    EXPECT_EQ(callOnce({.functions = {entryPoint(code)}}), "the program uses a null reference");
}

TEST_F(ContextTest, RefusesAFunctionThatIsNoEntryPoint) {
  EXPECT_EQ(callOnce({.functions = {{.code = {op(Return), 0, 0}}}}),
            "function 0 does not match the signature of its entry point");
}

TEST_F(ContextTest, PassesAFailureFromFenceToFence) {
  vm::Context context(load({.functions = {entryPoint({op(FenceJoin), 1, 1, 0})}}));
  Ref<Fence> wait = makeRef<Fence>(), signal = makeRef<Fence>();
  ASSERT_TRUE(context.invoke(0, {}, wait.get(), signal.get(), {}).ok());
  EXPECT_FALSE(signal->isDone());
  wait->signal(error(StatusCode::DeviceError, "lost"));
  EXPECT_EQ(signal->wait().message(), "lost");
}

} // namespace
} // namespace ingot::test
