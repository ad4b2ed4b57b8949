#include "runtime/drivers/local/LocalDriver.h"

#include "runtime/drivers/local/CpuFeatures.h"
#include "runtime/drivers/local/HostMemory.h"
#include "runtime/drivers/local/LocalQueue.h"
#include "runtime/drivers/local/NativeExecutable.h"
#include "runtime/drivers/local/UsableCores.h"
#include "runtime/hal/CachedBuffer.h"
#include "runtime/hal/CachingAllocator.h"
#include "runtime/vmvx/Executable.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>
#include <vector>

namespace ingot::runtime {
namespace {

using FormatLoader = StatusOr<Ref<Executable>> (*)(ExecutableSpec);

/// Null for a format that this processor cannot run.
FormatLoader findLoader(std::string_view format) {
  if (format == "vmvx")
    return vmvx::load;
  return format == nativeFormat() ? loadNativeExecutable : nullptr;
}

class ImportedBuffer final : public Buffer {
public:
  // The compiler never writes to an argument or a constant.
  ImportedBuffer(Device &device, Bytes bytes, Ref<RefCounted> owner)
      : Buffer(device, const_cast<std::byte *>(bytes.data()), bytes.size()),
        owner(std::move(owner)) {}

private:
  Ref<RefCounted> owner;
};

class LocalDevice final : public Device {
public:
  LocalDevice(DeviceInfo info, LocalQueue queue) : Device(std::move(info)), queue(queue) {}

  bool isHost() const override { return true; }

  StatusOr<Ref<Buffer>> allocate(uint64_t size) override {
    CachingAllocator::Block block = allocator.allocate(size);
    if (!block.address)
      return error(StatusCode::OutOfMemory, "cannot allocate ", size, " bytes on ", info().uri);
    return makeRef<CachedBuffer>(*this, allocator, block, size);
  }

  StatusOr<Ref<Buffer>> import(Bytes bytes, Ref<RefCounted> owner) override {
    return makeRef<ImportedBuffer>(*this, bytes, std::move(owner));
  }

  Status read(BufferRange source, void *target) override {
    std::copy_n(source.address(), source.length, static_cast<std::byte *>(target));
    return {};
  }

  Status write(const void *source, BufferRange target) override {
    std::copy_n(static_cast<const std::byte *>(source), target.length, target.address());
    return {};
  }

  Status checkSupport(const ExecutableSpec &spec) const override {
    if (!findLoader(spec.format))
      return error(StatusCode::Unavailable, info().uri, " cannot run code of format ",
                   quote(spec.format));
    std::vector<std::string_view> missing;
    std::ranges::remove_copy_if(spec.features, std::back_inserter(missing), hasCpuFeature);
    if (!missing.empty())
      return error(StatusCode::Unavailable, "this processor lacks ", join(missing, ", "));
    return {};
  }

  StatusOr<Ref<Executable>> load(ExecutableSpec spec) override {
    INGOT_TRY(checkSupport(spec));
    FormatLoader loader = findLoader(spec.format);
    return loader(std::move(spec));
  }

  void submit(Ref<CommandBuffer> commands, std::span<Fence *const> waits,
              Ref<Fence> signal) override {
    queue.submit(track(), std::move(commands), waits, std::move(signal));
  }

private:
  LocalQueue queue;
  CachingAllocator allocator{hostMemory()};
};

class LocalDriver final : public Driver {
public:
  explicit LocalDriver(bool isSynchronous) : isSynchronous(isSynchronous) {}

  std::string_view name() const override { return isSynchronous ? "local-sync" : "local-task"; }

  bool handlesFormat(std::string_view format) const override {
    return format == "vmvx" || format.starts_with("elf-");
  }

  StatusOr<std::vector<DeviceInfo>> listDevices() const override {
    return std::vector{describe(threadsFor({}))};
  }

  /// Every ordinal means the same processor, so a module may ask for any number of host devices.
  StatusOr<Ref<Device>> open(unsigned ordinal, const DeviceOptions &options) const override {
    unsigned threads = threadsFor(options);
    return makeRef<LocalDevice>(describe(threads), LocalQueue{threads, isSynchronous});
  }

private:
  unsigned threadsFor(const DeviceOptions &options) const {
    if (isSynchronous)
      return 1;
    return options.threads != 0 ? options.threads : usableCores();
  }

  DeviceInfo describe(unsigned threads) const {
    return {std::string(name()),
            concat(cpuName(), ", ",
                   isSynchronous ? "on the calling thread" : countOf(threads, "thread")),
            std::string(bestCpuTarget())};
  }

  bool isSynchronous;
};

} // namespace

const Driver &localTaskDriver() {
  static const auto *driver = new LocalDriver(/*isSynchronous=*/false);
  return *driver;
}

const Driver &localSyncDriver() {
  static const auto *driver = new LocalDriver(/*isSynchronous=*/true);
  return *driver;
}

Device &hostDevice() {
  static Device *device = [] {
    Device *opened = localSyncDriver().open(0, {})->detach();
    opened->track().label("host");
    return opened;
  }();
  return *device;
}

} // namespace ingot::runtime
