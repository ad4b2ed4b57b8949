#include "tools/ingot-pjrt/Buffer.h"

#include "tools/ingot-pjrt/Strides.h"
#include "tools/ingot-pjrt/Types.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace ingot::pjrt {

static std::vector<int64_t> getShape(const ingot_tensor_t *tensor) {
  const int64_t *shape = ingot_tensor_shape(tensor);
  return {shape, shape + ingot_tensor_rank(tensor)};
}

static Status refuseDeleted() { return invalidArgument("the array has been deleted or donated"); }

Buffer::Buffer(Handle<ingot_tensor_t> tensor, abi::Type type, Memory &memory, Fence ready)
    : type(type), shape(getShape(tensor.get())), byteSize(ingot_tensor_byte_size(tensor.get())),
      isOnHost(!ingot_tensor_device(tensor.get())), memory(memory), ready(std::move(ready)),
      tensor(std::move(tensor)) {}

StatusOr<Handle<ingot_tensor_t>> Buffer::share() {
  std::lock_guard lock(mutex);
  if (!tensor)
    return refuseDeleted();
  ingot_tensor_retain(tensor.get());
  return Handle<ingot_tensor_t>(tensor.get());
}

Handle<ingot_tensor_t> Buffer::take() {
  std::lock_guard lock(mutex);
  return std::move(tensor);
}

bool Buffer::isDeleted() {
  std::lock_guard lock(mutex);
  return !tensor;
}

Status Buffer::lend() {
  INGOT_TRY_ASSIGN(auto loan, share());
  std::lock_guard lock(mutex);
  loans.push_back(std::move(loan));
  return {};
}

Status Buffer::endLoan() {
  std::lock_guard lock(mutex);
  if (loans.empty())
    return invalidArgument("the array has no external reference to give up");
  loans.pop_back();
  return {};
}

bool Buffer::isLent() {
  std::lock_guard lock(mutex);
  return !loans.empty();
}

static std::unique_ptr<std::byte[]> allocate(size_t size) {
  return std::make_unique_for_overwrite<std::byte[]>(size);
}

/// Always copies, so the caller has its memory back at once.
static Status copyFromHost(abi::FromHost &call) {
  INGOT_TRY_ASSIGN(ingot_element_type_t storage, getStorage(call.type));
  Extents extents{call.shape, ingot_element_type_size(storage)};
  Strides dense = extents.getRowMajor();
  size_t size = extents.getSpan(dense);

  const auto *data = static_cast<const std::byte *>(call.data);
  std::unique_ptr<std::byte[]> gathered;
  if (Strides strides(call.strides.begin(), call.strides.end()); !strides.empty()) {
    if (strides.size() != dense.size())
      return invalidArgument("an array of rank ", dense.size(), " cannot have ",
                             countOf(strides.size(), "stride"));
    if (!extents.isRowMajor(strides)) {
      gathered = allocate(size);
      extents.copy(std::exchange(data, gathered.get()), strides, gathered.get(), dense);
    }
  }

  Memory &memory = call.memory ? *call.memory : *call.device->memories.front();
  INGOT_TRY_ASSIGN(auto tensor, make<ingot_tensor_t>(ingot_tensor_create, memory.holder(), storage,
                                                     call.shape.data, call.shape.size, data, size));
  call.buffer = new Buffer(std::move(tensor), call.type, memory, nullptr);
  call.doneWithData = new Event;
  return {};
}

/// Gives `use` the elements in host memory, once they are there.
template <typename Use>
static Status withElements(Buffer &buffer, Use use) {
  INGOT_TRY_ASSIGN(auto tensor, buffer.share());
  const void *data = nullptr;
  std::unique_ptr<std::byte[]> copy;
  if (buffer.isOnHost) {
    INGOT_TRY(check(ingot_tensor_map(tensor.get(), &data)));
  } else {
    copy = allocate(buffer.byteSize);
    INGOT_TRY(check(ingot_tensor_read(tensor.get(), copy.get(), buffer.byteSize)));
    data = copy.get();
  }
  use(static_cast<const std::byte *>(data));
  return {};
}

static Status copyToHost(abi::ToHost &call) {
  Buffer &buffer = *call.self;
  Extents extents{buffer.shape, ingot_element_type_size(*getStorage(buffer.type))};
  INGOT_TRY_ASSIGN(Strides strides, extents.getStrides(call.layout));
  size_t needed = extents.getSpan(strides);
  if (!call.data) {
    call.room = needed;
    call.done = nullptr;
    return {};
  }
  if (call.room < needed)
    return invalidArgument("the array needs ", countOf(needed, "byte"),
                           " of host memory, but there is room for ", call.room);

  if (extents.isRowMajor(strides)) {
    INGOT_TRY_ASSIGN(auto tensor, buffer.share());
    INGOT_TRY(check(ingot_tensor_read(tensor.get(), call.data, buffer.byteSize)));
  } else {
    INGOT_TRY(withElements(buffer, [&](const std::byte *elements) {
      extents.copy(elements, extents.getRowMajor(), static_cast<std::byte *>(call.data), strides);
    }));
  }
  call.done = new Event;
  return {};
}

static Status copyRawToHost(abi::RawToHost &call) {
  auto size = static_cast<int64_t>(call.self->byteSize);
  if (call.offset < 0 || call.count < 0 || call.count > size - call.offset)
    return invalidArgument("an array of ", countOf(size, "byte"), " does not have ", call.count,
                           " at offset ", call.offset);
  INGOT_TRY(withElements(*call.self, [&](const std::byte *elements) {
    std::copy_n(elements + call.offset, call.count, static_cast<std::byte *>(call.data));
  }));
  call.done = new Event;
  return {};
}

static Status transfer(Buffer &source, Memory &target, Buffer *&result) {
  INGOT_TRY_ASSIGN(auto tensor, source.share());
  ingot_device_t *from = ingot_tensor_device(tensor.get()), *to = target.holder();
  // The GPUs of two vendors cannot reach each other.
  if (from && to && getDriverName(ingot_device_uri(from)) != getDriverName(ingot_device_uri(to)) &&
      !target.device->isHost) {
    INGOT_TRY_ASSIGN(tensor, make<ingot_tensor_t>(ingot_tensor_transfer, tensor.get(), nullptr));
  }
  INGOT_TRY_ASSIGN(auto copy, make<ingot_tensor_t>(ingot_tensor_transfer, tensor.get(), to));
  INGOT_TRY_ASSIGN(auto ready, make<ingot_fence_t>(ingot_tensor_fence, copy.get()));
  result = new Buffer(std::move(copy), source.type, target, trackWork(std::move(ready)));
  return {};
}

static Status getAddress(abi::Query<Buffer, const void *> &call) {
  if (!call.self->isOnHost)
    return invalidArgument("Ingot does not give out the address of an array on a GPU");
  return withElements(*call.self, [&](const std::byte *elements) { call.result = elements; });
}

static void defineFacts(Table &table) {
  table.query("Buffer_ElementType", [](Buffer &buffer) { return buffer.type; });
  for (const char *name : {"Buffer_Dimensions", "Buffer_UnpaddedDimensions"})
    table.query(name, [](Buffer &buffer) { return abi::listOf(buffer.shape); });
  table.query("Buffer_DynamicDimensionIndices", [](Buffer &) { return abi::List<size_t>(); });
  table.query("Buffer_OnDeviceSizeInBytes", [](Buffer &buffer) { return buffer.byteSize; });
  table.query("Buffer_Device", [](Buffer &buffer) { return buffer.memory.device; });
  table.query("Buffer_Memory", [](Buffer &buffer) { return &buffer.memory; });
  // NumPy then views the elements in place.
  table.query("Buffer_IsOnCpu", [](Buffer &buffer) { return buffer.isOnHost; });
  table.query("Buffer_IsDeleted", [](Buffer &buffer) { return buffer.isDeleted(); });
  table.query("Buffer_ReadyEvent", [](Buffer &buffer) {
    return buffer.isDeleted() ? new Event{nullptr, refuseDeleted()} : new Event{buffer.ready};
  });
}

void defineBuffers(Table &table) {
  defineFacts(table);
  table.destroy<Buffer>("Buffer_Destroy");
  table.query("Buffer_Delete", [](Buffer &buffer) { buffer.take(); });
  table.query("Buffer_IncreaseExternalReferenceCount",
              [](Buffer &buffer) { return buffer.lend(); });
  table.query("Buffer_DecreaseExternalReferenceCount",
              [](Buffer &buffer) { return buffer.endLoan(); });
  for (const char *name : {"Buffer_UnsafePointer", "Buffer_OpaqueDeviceMemoryDataPointer"})
    table.define(name, [](abi::Query<Buffer, const void *> &call) { return getAddress(call); });

  table.define("Client_BufferFromHostBuffer",
               [](abi::FromHost &call) { return copyFromHost(call); });
  table.define("Buffer_ToHostBuffer", [](abi::ToHost &call) { return copyToHost(call); });
  table.define("Buffer_CopyRawToHost", [](abi::RawToHost &call) { return copyRawToHost(call); });
  table.define("Buffer_CopyToMemory", [](abi::CopyTo<Memory> &call) {
    return transfer(*call.self, *call.place, call.copy);
  });
  table.define("Buffer_CopyToDevice", [](abi::CopyTo<Device> &call) {
    return transfer(*call.self, *call.place->memories.front(), call.copy);
  });
}

} // namespace ingot::pjrt
