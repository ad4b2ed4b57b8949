#pragma once

#include "runtime/base/Blob.h"
#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/hal/Buffer.h"
#include "runtime/hal/CommandBuffer.h"
#include "runtime/hal/Executable.h"
#include "runtime/hal/Fence.h"
#include "runtime/trace/Trace.h"

#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace ingot::runtime {

struct DeviceInfo {
  /// "local-task", "hip://0".
  std::string uri;
  std::string description;
  /// The --target that suits it best, or empty if no target supports it.
  std::string target;
};

/// Memory, and a queue that runs commands on it. Thread-safe.
class Device : public RefCounted {
public:
  const DeviceInfo &info() const { return facts; }
  Track &track() const { return *ownTrack; }
  /// Whether its memory is the host's. All such devices can use each other's buffers.
  virtual bool isHost() const = 0;
  /// Whether it stands for a device of another process, and so has no memory here.
  virtual bool isRemote() const { return false; }
  /// Whether its kernels can bind `buffer`.
  bool canAccess(const Buffer &buffer) const {
    const Device &home = buffer.device();
    return &home == this || (isHost() ? home.isHost() : home.facts.uri == facts.uri);
  }

  /// Uninitialised, at least 64-byte aligned, and from a cache in the steady state.
  virtual StatusOr<Ref<Buffer>> allocate(uint64_t size) = 0;
  /// As `allocate`, for a small buffer whose contents the host can read, without a copy, once the
  /// work that writes them has ended.
  virtual StatusOr<MappedBuffer> allocateMapped(uint64_t size) {
    INGOT_TRY_ASSIGN(Ref<Buffer> buffer, allocate(size));
    return MappedBuffer{buffer, isRemote() ? nullptr : buffer->address()};
  }
  /// A buffer that holds `bytes`, which `owner` keeps valid. A host device uses them in place, and
  /// any other uploads them.
  virtual StatusOr<Ref<Buffer>> import(Bytes bytes, Ref<RefCounted> owner) = 0;
  /// Blocking copies to and from host memory, of a verified range. They wait for no fence.
  virtual Status read(BufferRange source, void *target) = 0;
  virtual Status write(const void *source, BufferRange target) = 0;

  /// Succeeds if it can run the variant. Otherwise says why not, in words that follow "but".
  virtual Status checkSupport(const ExecutableSpec &spec) const = 0;
  virtual StatusOr<Ref<Executable>> load(ExecutableSpec spec) = 0;

  /// Runs `commands` once all of `waits` have succeeded, then signals `signal`. Only fences order
  /// one submission after another. Every failure, that of a wait included, arrives through
  /// `signal`. Does not block for the waits.
  virtual void submit(Ref<CommandBuffer> commands, std::span<Fence *const> waits,
                      Ref<Fence> signal) = 0;
  /// As `Fence::join`, for work that will be submitted here.
  virtual Ref<Fence> joinWaits(std::span<Fence *const> fences) { return Fence::join(fences); }

protected:
  explicit Device(DeviceInfo info) : facts(std::move(info)) {}

private:
  DeviceInfo facts;
  Ref<Track> ownTrack = makeRef<Track>(facts.uri);
};

} // namespace ingot::runtime
