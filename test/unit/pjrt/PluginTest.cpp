#include "test/unit/pjrt/Framework.h"

#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ingot::pjrt::test {
namespace {

namespace fs = std::filesystem;

constexpr const char *forStandIn = "--target-option=embed-bitcode=true";

const Floats values = {1, 2, 3, 4, 5, 6};
const Floats doubled = {2, 4, 6, 8, 10, 12};

std::string makeProgram(const std::string &op = "addf", const std::string &attributes = "") {
  return "func.func @main(%x: tensor<2x3xf32> " + attributes + ") -> tensor<2x3xf32> {\n" +
         "  %y = arith." + op + " %x, %x : tensor<2x3xf32>\n  return %y : tensor<2x3xf32>\n}";
}

abi::Layout makeLayout(abi::Layout::Kind kind, const Integers &numbers) {
  return {{}, {}, abi::listOf(numbers), nullptr, {}, kind};
}

template <typename Body>
testing::AssertionResult isRefused(Body body, std::string_view reason) {
  try {
    body();
    return testing::AssertionFailure() << "it succeeded";
  } catch (const std::runtime_error &error) {
    return testing::AssertionResult(std::strstr(error.what(), std::string(reason).c_str()) !=
                                    nullptr)
           << error.what();
  }
}

/// The parameter is one of four devices, which all differ.
class PluginTest : public testing::TestWithParam<int> {
protected:
  Buffer *putValues() { return framework.put(GetParam(), values.data(), {2, 3}); }

  Framework framework{{{"devices", "hip://0,hip://1,local-task,cuda://0"},
                       {"flags", GetParam() == 2 ? "" : forStandIn}}};
};

INSTANTIATE_TEST_SUITE_P(Devices, PluginTest, testing::Range(0, 4));

TEST_P(PluginTest, RunsOnTheAssignedDevice) {
  Buffer *sum = framework.run(framework.compile(makeProgram(), {GetParam()}), {putValues()})[0];
  EXPECT_EQ(ask<Device *>("Buffer_Device", sum), framework.devices.data[GetParam()]);
  EXPECT_EQ(ask<bool>("Buffer_IsOnCpu", sum), GetParam() == 2);

  std::promise<Error *> outcome;
  auto report = [](Error *error, void *promise) {
    static_cast<std::promise<Error *> *>(promise)->set_value(error);
  };
  Event *ready = framework.own("Event", ask<Event *>("Buffer_ReadyEvent", sum));
  call("Event_OnReady", abi::OnReady{{{}, ready}, report, &outcome});
  EXPECT_EQ(outcome.get_future().get(), nullptr);
  EXPECT_TRUE(ask<bool>("Event_IsReady", ready));
  EXPECT_EQ(framework.get(sum), doubled);
}

TEST_P(PluginTest, CopiesFromAnyStrides) {
  auto gather = [&](size_t first, const Integers &shape, const Integers &strides) {
    return framework.get(framework.put(GetParam(), &values[first], shape, strides));
  };
  EXPECT_EQ(gather(0, {3, 2}, {4, 12}), (Floats{1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(gather(3, {2, 3}, {-12, 4}), (Floats{4, 5, 6, 1, 2, 3}));
  EXPECT_EQ(gather(5, {2, 1, 2}, {0, 99, -8}), (Floats{6, 4, 6, 4}));
  EXPECT_EQ(gather(1, {}, {}), Floats{2});
}

TEST_P(PluginTest, CopiesToAnyHostMemory) {
  Buffer *buffer = putValues();
  Integers columnMajor = {0, 1}, padded = {20, 8}, reversed = {-12, -4};
  abi::Layout layout = makeLayout(abi::Layout::Kind::Tiled, columnMajor);
  EXPECT_EQ(framework.get(buffer, &layout), (Floats{1, 4, 2, 5, 3, 6}));
  layout = makeLayout(abi::Layout::Kind::Strides, padded);
  EXPECT_EQ(framework.get(buffer, &layout), (Floats{1, -1, 2, -1, 3, 4, -1, 5, -1, 6}));

  Floats target(6);
  layout = makeLayout(abi::Layout::Kind::Strides, reversed);
  framework.read(buffer, &target.back(), 24, &layout);
  EXPECT_EQ(target, (Floats{6, 5, 4, 3, 2, 1}));

  std::vector<char> unaligned(25);
  framework.read(buffer, &unaligned[1], 24);
  std::memcpy(target.data(), &unaligned[1], 24);
  EXPECT_EQ(target, values);
  EXPECT_TRUE(isRefused([&] { framework.read(buffer, target.data(), 23); }, "needs 24 bytes"));

  framework.own("Event",
                call("Buffer_CopyRawToHost", abi::RawToHost{{{}, buffer}, &target[0], 16, 8}).done);
  EXPECT_EQ(target, (Floats{5, 6, 3, 4, 5, 6}));
}

TEST_P(PluginTest, CopiesToEveryDevice) {
  Buffer *buffer = putValues();
  for (Device *device : framework.devices) {
    Buffer *copy = call("Buffer_CopyToDevice", abi::CopyTo<Device>{{{}, buffer}, device}).copy;
    EXPECT_EQ(ask<Device *>("Buffer_Device", framework.own("Buffer", copy)), device);
    EXPECT_EQ(framework.get(copy), values);
  }
}

TEST_P(PluginTest, DonationDeletesTheInputAndSparesItsEarlierReaders) {
  LoadedExecutable *reader = framework.compile(makeProgram(), {GetParam()});
  LoadedExecutable *writer =
      framework.compile(makeProgram("mulf", "{ingot.donated}"), {GetParam()});
  Buffer *input = putValues();
  Buffer *sum = framework.run(reader, {input})[0];
  Buffer *square = framework.run(writer, {input})[0];
  EXPECT_EQ(framework.get(square), (Floats{1, 4, 9, 16, 25, 36}));
  EXPECT_EQ(framework.get(sum), doubled);
  EXPECT_TRUE(isRefused([&] { framework.run(reader, {input}); }, "deleted or donated"));
}

TEST(PluginErrorTest, SaysWhatIsWrong) {
  Framework framework({{"devices", "local-task"}});
  EXPECT_TRUE(isRefused([&] { framework.compile(makeProgram(), {3}); }, "there is no device 3"));
  EXPECT_TRUE(isRefused([&] { framework.compile(makeProgram("nop"), {0}); }, "arith.nop"));
  EXPECT_TRUE(isRefused([&] { framework.compile("ML\xefR", {0}); }, "only jaxlib can decode"));
  EXPECT_TRUE(isRefused([&] { tell("Client_DmaMap", framework.client); }, "PJRT_Client_DmaMap"));
  EXPECT_TRUE(isRefused([] { call("Client_Compile", abi::Compile(), 24); }, "too old"));
  EXPECT_TRUE(isRefused([] { Framework({{"devices", "vulkan://0"}}); }, "no vulkan driver"));
  EXPECT_TRUE(isRefused([] { Framework({{"flags", "--target=vmvx"}}); }, "is not for JAX"));
}

class CacheTest : public testing::Test {
protected:
  ~CacheTest() override { fs::remove_all(folder); }

  /// As a new process would.
  Floats compileAndRun(const std::string &program, const std::string &device = "local-task") {
    Framework framework({{"devices", device},
                         {"flags", device == "local-task" ? "" : forStandIn},
                         {"cache", folder.string()},
                         {"cache_bytes", limit}});
    LoadedExecutable *executable = framework.compile(program, {0});
    entry =
        folder / (std::string(viewOf(ask<abi::Text>("LoadedExecutable_Fingerprint", executable))) +
                  ".ingot");
    return framework.get(framework.run(executable, {framework.put(0, values.data(), {2, 3})})[0]);
  }

  /// Changes when the entry is written anew.
  ino_t identifyEntry() const {
    struct stat facts = {};
    EXPECT_EQ(stat(entry.c_str(), &facts), 0);
    return facts.st_ino;
  }

  auto countFiles() const { return std::distance(fs::directory_iterator(folder), {}); }

  fs::path folder = fs::path(testing::TempDir()) / ("ingot-cache-" + std::to_string(getpid()));
  fs::path entry;
  int64_t limit = 1 << 20;
};

TEST_F(CacheTest, KeepsOneEntryForEachProgramAndTarget) {
  EXPECT_EQ(compileAndRun(makeProgram()), doubled);
  ino_t first = identifyEntry();
  EXPECT_EQ(compileAndRun(makeProgram()), doubled);
  EXPECT_EQ(identifyEntry(), first);
  EXPECT_EQ(compileAndRun(makeProgram("subf")), Floats(6, 0));
  EXPECT_EQ(compileAndRun(makeProgram(), "hip://0"), doubled);
  EXPECT_EQ(compileAndRun(makeProgram(), "hip://1"), doubled);
  EXPECT_EQ(countFiles(), 4);
}

TEST_F(CacheTest, ReplacesADamagedEntry) {
  compileAndRun(makeProgram());
  uintmax_t size = fs::file_size(entry);
  for (uintmax_t kept : {size / 2, size - 8}) {
    fs::resize_file(entry, kept);
    fs::resize_file(entry, size);
    ino_t damaged = identifyEntry();
    EXPECT_EQ(compileAndRun(makeProgram()), doubled);
    EXPECT_NE(identifyEntry(), damaged);
  }
}

TEST_F(CacheTest, DropsWhatWasUsedLongestAgo) {
  limit = 2 * (64 << 10);
  compileAndRun(makeProgram());
  fs::path favourite = entry;
  std::ofstream(folder / "notes.txt") << "not an entry";
  compileAndRun(makeProgram("subf"));
  compileAndRun(makeProgram());
  compileAndRun(makeProgram("mulf"));
  EXPECT_TRUE(fs::exists(favourite) && fs::exists(entry) && fs::exists(folder / "notes.txt"));
  EXPECT_EQ(countFiles(), 3);
}

TEST_F(CacheTest, DoesWithoutAFolderThatCannotBeMade) {
  std::ofstream(folder) << "a file";
  EXPECT_EQ(compileAndRun(makeProgram()), doubled);
}

} // namespace
} // namespace ingot::pjrt::test
