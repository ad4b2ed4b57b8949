#include "ingot/runtime.h"
#include "runtime/api/Boundary.h"
#include "runtime/drivers/local/LocalDriver.h"

#include <utility>

using namespace ingot::runtime;
using namespace ingot::runtime::api;

static_assert(static_cast<int>(ElementType::F64) == INGOT_ELEMENT_F64);

static bool isKnown(ingot_element_type_t type) {
  return static_cast<size_t>(type) < elementTypeCount;
}

static Device &orHost(ingot_device_t *device) { return device ? *unwrap(device) : hostDevice(); }

static Status checkSize(ElementType type, Shape shape, const void *data, size_t size) {
  INGOT_TRY_ASSIGN(uint64_t expected, denseByteSize(type, shape));
  if (size != expected)
    return invalidArgument(spellType(type, shape), " takes ", countOf(expected, "byte"),
                           ", but size is ", size);
  return requireArray(data, size, "data");
}

/// Checks an application's description of an array.
static StatusOr<ElementType> checkArray(ingot_element_type_t type, const int64_t *shape,
                                        size_t rank, const void *data, size_t size) {
  if (!isKnown(type))
    return invalidArgument(static_cast<int>(type), " is not an ingot_element_type_t");
  INGOT_TRY(requireArray(shape, rank, "shape"));
  INGOT_TRY(checkSize(static_cast<ElementType>(type), {shape, rank}, data, size));
  return static_cast<ElementType>(type);
}

static Status waitFor(const Tensor &tensor, Deadline deadline = noDeadline) {
  INGOT_TRY(tensor.requireElements());
  return tensor.ready() ? tensor.ready()->wait(deadline) : Status();
}

size_t ingot_element_type_size(ingot_element_type_t type) {
  return isKnown(type) ? sizeOf(static_cast<ElementType>(type)) : 0;
}

const char *ingot_element_type_name(ingot_element_type_t type) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are string literals.
  return isKnown(type) ? nameOf(static_cast<ElementType>(type)).data() : nullptr;
}

ingot_status_t *ingot_tensor_create(ingot_device_t *device, ingot_element_type_t type,
                                    const int64_t *shape, size_t rank, const void *data,
                                    size_t size, ingot_tensor_t **outTensor) {
  return produce(outTensor, [&]() -> StatusOr<Ref<Tensor>> {
    INGOT_TRY_ASSIGN(ElementType element, checkArray(type, shape, rank, data, size));
    INGOT_TRY_ASSIGN(Ref<Tensor> tensor, Tensor::allocate(orHost(device), element, {shape, rank}));
    INGOT_TRY(orHost(device).write(data, tensor->range()));
    return tensor;
  });
}

ingot_status_t *ingot_tensor_wrap(ingot_element_type_t type, const int64_t *shape, size_t rank,
                                  const void *data, size_t size, ingot_release_fn release,
                                  void *userData, ingot_tensor_t **outTensor) {
  Loan loan(release, userData);
  return produce(outTensor, [&]() -> StatusOr<Ref<Tensor>> {
    INGOT_TRY_ASSIGN(ElementType element, checkArray(type, shape, rank, data, size));
    if (size != 0 && reinterpret_cast<uintptr_t>(data) % sizeOf(element) != 0)
      return invalidArgument("data of type ", nameOf(element), " must be aligned to ",
                             sizeOf(element), " bytes; ingot_tensor_create copies from anywhere");
    Ref<Blob> memory = loan.take(data, size);
    INGOT_TRY_ASSIGN(Ref<Buffer> buffer, hostDevice().import(memory->bytes(), memory));
    INGOT_TRY_ASSIGN(Ref<Tensor> tensor,
                     Tensor::view(std::move(buffer), 0, element, {shape, rank}));
    tensor->setTenure(Tensor::Tenure::Borrowed);
    return tensor;
  });
}

ingot_status_t *ingot_tensor_transfer(ingot_tensor_t *tensor, ingot_device_t *device,
                                      ingot_tensor_t **outTensor) {
  return produce(outTensor, [&]() -> StatusOr<Ref<Tensor>> {
    INGOT_TRY(require(tensor, "tensor"));
    return unwrap(tensor)->transferTo(orHost(device));
  });
}

void ingot_tensor_retain(ingot_tensor_t *tensor) { unwrap(tensor)->retain(); }

void ingot_tensor_release(ingot_tensor_t *tensor) { release(unwrap(tensor)); }

ingot_element_type_t ingot_tensor_element_type(const ingot_tensor_t *tensor) {
  return static_cast<ingot_element_type_t>(unwrap(tensor)->elementType());
}

size_t ingot_tensor_rank(const ingot_tensor_t *tensor) { return unwrap(tensor)->shape().size(); }

const int64_t *ingot_tensor_shape(const ingot_tensor_t *tensor) {
  return unwrap(tensor)->shape().data();
}

size_t ingot_tensor_byte_size(const ingot_tensor_t *tensor) { return unwrap(tensor)->byteSize(); }

ingot_device_t *ingot_tensor_device(const ingot_tensor_t *tensor) {
  Device &device = unwrap(tensor)->buffer().device();
  return device.isHost() ? nullptr : reinterpret_cast<ingot_device_t *>(&device);
}

ingot_status_t *ingot_tensor_wait(ingot_tensor_t *tensor, int64_t timeout) {
  return guard([&]() -> Status {
    INGOT_TRY(require(tensor, "tensor"));
    return waitFor(*unwrap(tensor), deadlineAfter(timeout));
  });
}

ingot_status_t *ingot_tensor_fence(ingot_tensor_t *tensor, ingot_fence_t **outFence) {
  return produce(outFence, [&]() -> StatusOr<Ref<Fence>> {
    INGOT_TRY(require(tensor, "tensor"));
    // Not the tensor's own, which the application could then signal early.
    auto fence = makeRef<Fence>();
    fence->signalAfter(unwrap(tensor)->ready());
    return fence;
  });
}

ingot_status_t *ingot_tensor_map(ingot_tensor_t *tensor, const void **outData) {
  return guard([&]() -> Status {
    INGOT_TRY(require(outData, "out_data"));
    *outData = nullptr;
    INGOT_TRY(require(tensor, "tensor"));
    const Tensor &source = *unwrap(tensor);
    if (const Device &device = source.buffer().device(); !device.isHost())
      return invalidArgument("the tensor is on ", device.info().uri, "; use ingot_tensor_read");
    INGOT_TRY(waitFor(source));
    *outData = source.range().address();
    return {};
  });
}

ingot_status_t *ingot_tensor_read(ingot_tensor_t *tensor, void *data, size_t size) {
  return guard([&]() -> Status {
    INGOT_TRY(require(tensor, "tensor"));
    const Tensor &source = *unwrap(tensor);
    INGOT_TRY(checkSize(source.elementType(), source.shape(), data, size));
    INGOT_TRY(waitFor(source));
    return source.buffer().device().read(source.range(), data);
  });
}
