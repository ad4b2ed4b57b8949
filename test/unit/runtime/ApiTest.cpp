// Modules and calls, through the C API alone.
#include "ingot/runtime.h"
#include "runtime/format/FileLayout.h"
#include "test/unit/runtime/Support.h"
#include "test/unit/runtime/TestModule.h"

#include <array>
#include <cstddef>
#include <future>
#include <thread>
#include <vector>

namespace ingot::runtime::test {
namespace {

using namespace std::string_literals;
using Values = std::vector<int32_t>;

enum Function : size_t { Eager, Main };

/// The message, which is empty for success.
std::string outcome(ingot_status_t *status) {
  std::string message = ingot_status_message(status);
  ingot_status_free(status);
  return message;
}

void must(ingot_status_t *status) {
  if (status)
    throw std::runtime_error(outcome(status));
}

template <typename T, void (*Release)(T *)>
struct Owned {
  Owned() = default;
  Owned(Owned &&other) noexcept : handle(std::exchange(other.handle, nullptr)) {}
  ~Owned() { reset(); }
  void reset() { Release(std::exchange(handle, nullptr)); }
  operator T *() const { return handle; }

  T *handle = nullptr;
};

using OwnedContext = Owned<ingot_context_t, ingot_context_release>;
using OwnedFence = Owned<ingot_fence_t, ingot_fence_release>;
using OwnedModule = Owned<ingot_module_t, ingot_module_release>;
using OwnedProgram = Owned<ingot_program_t, ingot_program_release>;
using OwnedTensor = Owned<ingot_tensor_t, ingot_tensor_release>;

std::string load(std::string_view file, OwnedModule &&module = {}) {
  return outcome(
      ingot_module_load_memory(file.data(), file.size(), nullptr, nullptr, &module.handle));
}

OwnedModule makeModule(const std::string &file = assembleModule()) {
  OwnedModule module;
  must(ingot_module_load_memory(file.data(), file.size(), nullptr, nullptr, &module.handle));
  return module;
}

OwnedTensor makeTensor(const std::vector<int64_t> &shape, const Values &values,
                       ingot_element_type_t type = INGOT_ELEMENT_I32) {
  OwnedTensor tensor;
  must(ingot_tensor_create(nullptr, type, shape.data(), shape.size(), values.data(),
                           values.size() * sizeof(int32_t), &tensor.handle));
  return tensor;
}

OwnedFence makeFence() {
  OwnedFence fence;
  must(ingot_fence_create(&fence.handle));
  return fence;
}

Values read(ingot_tensor_t *tensor) {
  Values values(ingot_tensor_byte_size(tensor) / sizeof(int32_t));
  must(ingot_tensor_read(tensor, values.data(), ingot_tensor_byte_size(tensor)));
  return values;
}

void countRelease(void *count) { ++*static_cast<int *>(count); }

TEST(ModuleFile, NamesForeignFiles) {
  auto says = [](std::string_view file, std::string_view words) {
    return load(file).find(words) != std::string::npos;
  };
  EXPECT_TRUE(says("", "is empty"));
  EXPECT_TRUE(says("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"));
  EXPECT_TRUE(says("\x08\x0a\x12\x07pytorch", "is an ONNX model"));
  EXPECT_TRUE(says("\x10\0\0\0\x20\0\0\0IREE"s, "is an IREE module"));
  EXPECT_TRUE(says("PK\3\4 module.fb", "is an IREE module"));
  EXPECT_TRUE(says("func.func @f() {}", "is MLIR"));
  EXPECT_TRUE(says("\x89INGOT\n and more", "transfer as text"));
  EXPECT_TRUE(says("x", "is not an Ingot module"));
}

TEST(ModuleFile, NoticesEveryTruncation) {
  std::string file = assembleModule();
  for (size_t size = 1; size < file.size(); ++size)
    ASSERT_TRUE(load(std::string_view(file).substr(0, size)).starts_with("the data is truncated"));
}

TEST(ModuleFile, NoticesDamage) {
  std::string file = assembleModule();
  EXPECT_EQ(outcome(ingot_module_verify_constants(makeModule(file))), "");
  std::string damagedWeights = file;
  damagedWeights[file.find("weights")] ^= 1;
  EXPECT_EQ(
      load(damagedWeights),
      "the data is corrupt: the checksum of its constants is wrong; copy or compile it again");
  for (size_t at = 0; at < file.size(); ++at) {
    std::string damaged = file;
    damaged[at] ^= 1;
    EXPECT_NE(load(damaged), "") << at;
  }
  file[200] ^= 1;
  EXPECT_TRUE(load(file).starts_with("the data is corrupt: the checksum of its header"));
  file[offsetof(format::Preamble, version)] = 99;
  EXPECT_TRUE(load(file).starts_with("the data has format version 99, but this runtime reads"));
}

TEST(ModuleFile, ReportsAMissingFile) {
  OwnedModule module;
  ingot_status_t *status = ingot_module_load_file("/absent.ingot", &module.handle);
  EXPECT_EQ(ingot_status_code(status), INGOT_STATUS_NOT_FOUND);
  EXPECT_EQ(outcome(status), "cannot open '/absent.ingot': No such file or directory");
}

TEST(ModuleFile, BorrowsAlignedMemoryAndCopiesTheRest) {
  Ref<Blob> pages = test::must(copyToPages(bytesOf(assembleModule())));
  int releases = 0;
  OwnedModule module;
  must(ingot_module_load_memory(pages->bytes().data(), pages->bytes().size(), countRelease,
                                &releases, &module.handle));
  EXPECT_EQ(releases, 0);
  module.reset();
  EXPECT_EQ(releases, 1);

  std::string shifted = " " + assembleModule();
  must(ingot_module_load_memory(&shifted[1], shifted.size() - 1, countRelease, &releases,
                                &module.handle));
  EXPECT_EQ(releases, 2);
}

TEST(ModuleFile, DescribesItself) {
  OwnedModule module = makeModule();
  const ingot_module_info_t &info = *ingot_module_info(module);
  ASSERT_EQ(info.function_count, 2U);
  const ingot_value_info_t &b = *info.functions[Main]->inputs[1];
  EXPECT_EQ(concat(b.name, ' ', b.shape[0], ' ', b.dimension_names[0], ' ', b.shape[1]),
            "b -1 rows 2");
  const ingot_kernel_info_t &kernel = *info.devices[0]->variants[0]->kernels[0];
  EXPECT_EQ(concat(kernel.name, ' ', kernel.sources[0], ' ', kernel.max_workgroup_count[0]),
            "addScaled /layer/Add 1000");

  size_t index = 0;
  must(ingot_module_find_function(module, nullptr, &index));
  EXPECT_EQ(index, Main);
  EXPECT_EQ(outcome(ingot_module_find_function(module, "mian", &index)),
            "the data has no function 'mian'; name one of 'eager', 'main'");
}

TEST(Variants, TheFirstThatCanRunIsChosen) {
  auto choose = [](const std::vector<TestVariant> &variants) -> std::string {
    OwnedProgram program;
    std::string failure = outcome(
        ingot_program_create(makeModule(assembleModule(variants)), nullptr, 0, 0, &program.handle));
    return program ? ingot_program_variant(program, 0)->target : failure;
  };
  TestVariant gpu = {"gpu9000", "punched-tape"};
  TestVariant future = {"future", "elf-x86_64", {"sse2", "avx4096", "warp"}};
  EXPECT_EQ(choose({gpu, future, {"first"}, {"second"}}), "first");
  EXPECT_EQ(choose({gpu}),
            "device 'cpu' was compiled for gpu9000, but this machine has no device for that");
  EXPECT_TRUE(choose({gpu, future})
                  .starts_with("device 'cpu' was compiled for gpu9000, future, but this processor "
                               "lacks avx4096, warp; compile with --target=cpu=x86-64"));
}

TEST(Tensors, ReleaseWrappedMemoryExactlyOnce) {
  alignas(4) std::array<char, 12> data = {};
  int64_t extent = 2;
  int releases = 0;
  OwnedTensor tensor;
  auto wrap = [&](size_t offset, size_t size) {
    return outcome(ingot_tensor_wrap(INGOT_ELEMENT_F32, &extent, 1, &data[offset], size,
                                     countRelease, &releases, &tensor.handle));
  };
  EXPECT_EQ(wrap(0, 12), "2xf32 takes 8 bytes, but size is 12");
  EXPECT_TRUE(wrap(1, 8).starts_with("data of type f32 must be aligned to 4 bytes"));
  EXPECT_EQ(releases, 2);
  EXPECT_EQ(wrap(4, 8), "");
  const void *mapped = nullptr;
  must(ingot_tensor_map(tensor, &mapped));
  EXPECT_EQ(mapped, &data[4]);
  EXPECT_EQ(ingot_tensor_device(tensor), nullptr);
  EXPECT_EQ(releases, 2);
  tensor.reset();
  EXPECT_EQ(releases, 3);
}

class Calls : public testing::TestWithParam<const char *> {
protected:
  Calls() {
    Owned<ingot_device_t, ingot_device_release> device;
    must(ingot_device_open(GetParam(), 0, &device.handle));
    must(ingot_program_create(makeModule(), &device.handle, 1, 0, &program.handle));
    must(ingot_context_create(program, &context.handle));
  }

  std::string call(const std::vector<ingot_tensor_t *> &inputs) {
    result.reset();
    return outcome(
        ingot_context_call(context, Main, inputs.data(), inputs.size(), &result.handle, 1));
  }

  std::string submit(Function function, ingot_tensor_t *a, ingot_fence_t *signal,
                     OwnedTensor &output, int64_t timeout = INGOT_NO_TIMEOUT) {
    std::array inputs = {a, pair.handle};
    return outcome(ingot_context_submit(context, function, inputs.data(), 2, &gate.handle, 1,
                                        signal, timeout, &output.handle, 1));
  }

  OwnedProgram program;
  OwnedContext context;
  OwnedTensor pair = makeTensor({1, 2}, {1, 2});
  OwnedTensor result;
  OwnedFence gate = makeFence();
};

TEST_P(Calls, ComputeAtAnySize) {
  ASSERT_EQ(call({makeTensor({2, 2}, {1, 2, 3, 4}), makeTensor({2, 2}, {5, 6, 7, 8})}), "");
  EXPECT_EQ(read(result), Values({51, 62, 73, 84}));
  ASSERT_EQ(call({makeTensor({0, 2}, {}), makeTensor({0, 2}, {})}), "");
  EXPECT_EQ(ingot_tensor_shape(result)[0], 0);
}

TEST_P(Calls, CheckTheirArguments) {
  std::string takes = "; the function takes i32['rows', 2]";
  EXPECT_EQ(call({pair}), "function 'main' has 2 inputs, but was given 1");
  EXPECT_EQ(call({pair, nullptr}), "input 'b' is NULL");
  EXPECT_EQ(call({pair, makeTensor({1, 2}, {0, 0}, INGOT_ELEMENT_U32)}),
            "input 'b' has element type ui32, but must have i32" + takes);
  EXPECT_EQ(call({makeTensor({2}, {0, 0}), pair}),
            "input 'a' has shape 2, but must have rank 2" + takes);
  EXPECT_EQ(call({makeTensor({2, 1}, {0, 0}), pair}),
            "input 'a' has shape 2x1, but dimension 1 must be 2" + takes);
  EXPECT_EQ(call({pair, makeTensor({2, 2}, {0, 0, 0, 0})}),
            "input 'b' has shape 2x2, but 'a' sets dimension 'rows' to 1");
  EXPECT_EQ(result.handle, nullptr);
  EXPECT_EQ(call({pair, pair}), "");
}

TEST_P(Calls, ChainThroughTheirTensorsAndOutliveTheirHandles) {
  OwnedTensor first;
  OwnedFence done = makeFence();
  ASSERT_EQ(submit(Main, pair, nullptr, first), "");
  ASSERT_EQ(submit(Main, first, done, result), "");
  EXPECT_EQ(outcome(ingot_fence_wait(done, 0)), "the work did not finish within the timeout");
  first.reset();
  pair.reset();
  context.reset();
  program.reset();
  must(ingot_fence_signal(gate));
  must(ingot_fence_wait(done, INT64_MAX));
  EXPECT_EQ(read(result), Values({21, 42}));
}

TEST_P(Calls, PassOnTheFailureOfAWait) {
  OwnedFence done = makeFence();
  OwnedTensor poisoned;
  ASSERT_EQ(submit(Main, pair, done, poisoned), "");
  must(ingot_fence_fail(gate, "the camera is unplugged"));
  EXPECT_EQ(outcome(ingot_fence_wait(done, INGOT_NO_TIMEOUT)), "the camera is unplugged");
  const void *data = nullptr;
  EXPECT_EQ(outcome(ingot_tensor_map(poisoned, &data)), "the camera is unplugged");
  EXPECT_EQ(call({poisoned, pair}), "the camera is unplugged");
  EXPECT_EQ(call({pair, pair}), "");
}

TEST_P(Calls, NotifyOfTheirOutcome) {
  ASSERT_EQ(submit(Main, pair, nullptr, result), "");
  OwnedFence made;
  must(ingot_tensor_fence(result, &made.handle));
  std::promise<std::string> heard;
  auto listen = [](void *promise, ingot_status_t *status) {
    static_cast<std::promise<std::string> *>(promise)->set_value(outcome(status));
  };
  must(ingot_fence_notify(made, listen, &heard));
  made.reset();
  std::future<std::string> message = heard.get_future();
  EXPECT_EQ(message.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  must(ingot_fence_fail(gate, "no input"));
  EXPECT_EQ(message.get(), "no input");
}

TEST_P(Calls, TimeOutWhenTheHostMustWait) {
  OwnedFence done = makeFence();
  std::string failure = submit(Eager, pair, done, result, /*timeout=*/1000000);
  EXPECT_TRUE(failure.ends_with("within the timeout")) << failure;
  EXPECT_EQ(outcome(ingot_fence_wait(done, INGOT_NO_TIMEOUT)), failure);
}

TEST_P(Calls, RunOnManyThreads) {
  ingot_program_set_profiling(program, 1);
  auto work = [&](int32_t seed) {
    OwnedContext own;
    must(ingot_context_create(program, &own.handle));
    for (int32_t step = 0; step < 300; ++step) {
      OwnedTensor input = makeTensor({1, 2}, {seed, step});
      OwnedTensor output;
      std::array inputs = {input.handle, pair.handle};
      must(ingot_context_call(step % 2 ? own : context, Main, inputs.data(), 2, &output.handle, 1));
      ASSERT_EQ(read(output), Values({seed + 10, step + 20}));
    }
  };
  {
    std::array threads = {std::jthread(work, 1), std::jthread(work, 2), std::jthread(work, 3)};
  }
  uint64_t calls = 0;
  uint64_t nanoseconds = 0;
  must(ingot_program_kernel_profile(program, 0, 0, &calls, &nanoseconds));
  EXPECT_EQ(calls, 900U);
}

INSTANTIATE_TEST_SUITE_P(Devices, Calls, testing::Values("local-task", "local-sync"));

} // namespace
} // namespace ingot::runtime::test
