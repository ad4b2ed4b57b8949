#include "runtime/drivers/gpu/GpuDevice.h"

#include "runtime/drivers/gpu/GpuExecutable.h"
#include "runtime/drivers/gpu/GpuQueue.h"
#include "runtime/drivers/gpu/MappedMemoryPool.h"
#include "runtime/hal/CachedBuffer.h"
#include "runtime/hal/CachingAllocator.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace ingot::runtime {
namespace {

std::atomic<uint64_t> frees = 0;

class GpuMemory final : public CachingAllocator::Source {
public:
  explicit GpuMemory(Gpu &gpu) : gpu(gpu) {}

  std::byte *acquire(uint64_t size) override {
    StatusOr<Gpu::Owned<Gpu::Memory>> memory = gpu.allocate(size);
    return memory.ok() ? reinterpret_cast<std::byte *>(memory->release()) : nullptr;
  }

  void release(std::byte *address, uint64_t size) override {
    ++frees;
    if (checkGpuUsableAfterFork().ok())
      gpu.destroy(reinterpret_cast<Gpu::Memory *>(address));
  }

private:
  Gpu &gpu;
};

/// Memory of just the size that was asked for, which bypasses the cache.
class ExactBuffer final : public Buffer {
public:
  ExactBuffer(Device &device, Gpu::Owned<Gpu::Memory> memory, uint64_t size)
      : Buffer(device, reinterpret_cast<std::byte *>(memory.get()), size),
        memory(std::move(memory)) {}
  ~ExactBuffer() override { ++frees; }

private:
  Gpu::Owned<Gpu::Memory> memory;
};

class GpuDevice final : public Device {
public:
  GpuDevice(Gpu &gpu, Gpu::Owned<Gpu::Stream> hostStream, Ref<GpuQueue> queue)
      : Device(gpu.info().device), gpu(&gpu), hostStream(std::move(hostStream)),
        queue(std::move(queue)) {}
  ~GpuDevice() override { queue->close(); }

  bool isHost() const override { return false; }
  const Gpu &hardware() const { return *gpu; }

  StatusOr<Ref<Buffer>> allocate(uint64_t size) override {
    INGOT_TRY(checkAllocation(size));
    CachingAllocator::Block block = allocator.allocate(size);
    // Work that is under way gives its buffers back when it ends.
    if (Ref<Fence> last = block.address ? nullptr : queue->lastReady()) {
      (void)last->wait();
      block = allocator.allocate(size);
    }
    // The cache rounds up, so the exact size may yet fit. If not, this tells why.
    if (!block.address)
      return allocateExactly(size);
    return makeRef<CachedBuffer>(*this, allocator, block, size);
  }

  StatusOr<MappedBuffer> allocateMapped(uint64_t size) override {
    INGOT_TRY(queue->health());
    return mappedMemory.allocate(*this, size);
  }

  StatusOr<Ref<Buffer>> import(Bytes bytes, Ref<RefCounted> owner) override {
    StatusOr<Ref<Buffer>> buffer = allocateExactly(bytes.size());
    if (buffer.status().code() == StatusCode::OutOfMemory && allocator.releaseSpare())
      buffer = allocateExactly(bytes.size());
    INGOT_TRY(buffer.status());
    INGOT_TRY(write(bytes.data(), {buffer->get(), 0, bytes.size()}));
    return buffer;
  }

  Status read(BufferRange source, void *target) override {
    return copyNow(placeOf(source), {static_cast<std::byte *>(target), nullptr}, source.length);
  }

  Status write(const void *source, BufferRange target) override {
    return copyNow({static_cast<std::byte *>(const_cast<void *>(source)), nullptr}, placeOf(target),
                   target.length);
  }

  Status checkSupport(const ExecutableSpec &spec) const override {
    INGOT_TRY(gpu->checkSupport(spec));
    // PTX for an earlier architecture may use more workgroup memory than a later GPU has.
    uint64_t limit = gpu->info().limits.workgroupMemoryBytes;
    for (const ExportInfo &kernel : spec.exports)
      if (kernel.workgroupMemoryBytes > limit)
        return error(StatusCode::Unavailable, "kernel ", quote(kernel.name), " needs ",
                     kernel.workgroupMemoryBytes, " bytes of workgroup memory and ", gpu->uri(),
                     " allows ", limit);
    return {};
  }

  StatusOr<Ref<Executable>> load(ExecutableSpec spec) override {
    INGOT_TRY(queue->health());
    return GpuExecutable::load(*gpu, std::move(spec));
  }

  void submit(Ref<CommandBuffer> commands, std::span<Fence *const> waits,
              Ref<Fence> signal) override {
    queue->submit(*this, std::move(commands), waits, std::move(signal));
  }

  Ref<Fence> joinWaits(std::span<Fence *const> fences) override { return queue->joinWaits(fences); }

private:
  Status checkAllocation(uint64_t size) const {
    if (size > gpu->info().memoryBytes)
      return error(StatusCode::OutOfMemory, "cannot allocate ", size, " bytes on ", gpu->uri(),
                   ", which has ", gpu->info().memoryBytes);
    return queue->health();
  }

  StatusOr<Ref<Buffer>> allocateExactly(uint64_t size) {
    INGOT_TRY(checkAllocation(size));
    INGOT_TRY_ASSIGN(Gpu::Owned<Gpu::Memory> memory,
                     gpu->allocate(std::max<uint64_t>(size, 1))
                         .within("cannot allocate ", countOf(size, "byte"), " on ", gpu->uri()));
    return makeRef<ExactBuffer>(*this, std::move(memory), size);
  }

  Status copyNow(Gpu::Place source, Gpu::Place target, uint64_t length) {
    INGOT_TRY(queue->health());
    if (length == 0)
      return {};
    TraceScope scope(TraceKind::Transfer, source.gpu ? "download" : "upload", gpu->uri(), length);
    Status issued = gpu->copy(hostStream.get(), source, target, length);
    if (Status ran = gpu->synchronize(hostStream.get()); !ran.ok())
      return queue->lose(ran.within(gpu->uri(), " failed"));
    return issued;
  }

  Ref<Gpu> gpu;
  /// For the blocking copies, which must not queue behind submissions.
  Gpu::Owned<Gpu::Stream> hostStream;
  Ref<GpuQueue> queue;
  GpuMemory memory{*gpu};
  /// A captured graph has its addresses built in.
  CachingAllocator allocator{memory, CachingAllocator::ReuseOrder::FirstAcquired};
  MappedMemoryPool mappedMemory{*gpu};
};

} // namespace

StatusOr<Ref<Device>> openGpuDevice(Gpu &gpu) {
  INGOT_TRY_ASSIGN(Gpu::Owned<Gpu::Stream> hostStream, gpu.createStream());
  INGOT_TRY_ASSIGN(Ref<GpuQueue> queue, GpuQueue::create(gpu));
  return makeRef<GpuDevice>(gpu, std::move(hostStream), std::move(queue));
}

uint64_t countGpuFrees() { return frees; }

Gpu::Place placeOf(const BufferRange &range) {
  const auto *device = dynamic_cast<const GpuDevice *>(&range.buffer->device());
  return {range.address(), device ? &device->hardware() : nullptr};
}

} // namespace ingot::runtime
