#include "runtime/vm/Context.h"

#include "runtime/hal/CommandBuffer.h"
#include "runtime/hal/Device.h"
#include "runtime/mpi/Job.h"

#include <algorithm>
#include <utility>

namespace ingot::runtime::vm {

using format::Opcode;
using format::RefType;

static Status nullReference() { return invalidModule("the program uses a null reference"); }

/// Whether `function` takes that many tensors and two fences, and gives that many tensors.
static bool isEntryPoint(const format::Function &function, size_t arguments, size_t results) {
  if (function.ref_parameters() != arguments + 2 || function.tensor_results() != results)
    return false;
  for (uint32_t index = 0; index < function.ref_parameters(); ++index)
    if (function.refs()->Get(index) != (index < arguments ? RefType::Tensor : RefType::Fence))
      return false;
  return true;
}

Context::Context(Ref<Instance> instance)
    : Interpreter(instance->program()), instance(std::move(instance)),
      globals(this->instance->globals()), stack(program.stackSlots()) {
  isInterruptible = true;
  for (const format::Function *function : *program.source().functions())
    refs.resize(std::max<size_t>(refs.size(), function->refs()->size()));
  // Every rank runs the same host program, and so must draw the same keys.
  if (this->instance->environment().job)
    randomKeys.setSeed(0);
}

Status Context::invoke(uint32_t index, std::span<Tensor *const> arguments, Fence *wait,
                       Fence *signal, std::span<Ref<Tensor>> results) {
  if (index >= program.functionCount() ||
      !isEntryPoint(program.function(index), arguments.size(), results.size()))
    return invalidModule("function ", index, " does not match the signature of its entry point");
  auto parameter = refs.begin();
  for (Tensor *argument : arguments)
    parameter++->object = Ref<RefCounted>(argument);
  for (Fence *fence : {wait, signal})
    parameter++->object = Ref<RefCounted>(fence);
  return runWithRefs(program.function(index), results);
}

Status Context::runWithRefs(const format::Function &function, std::span<Ref<Tensor>> results) {
  Operands operands{nullptr, reinterpret_cast<std::byte *>(stack.data())};
  Status status = run(function, operands);
  if (status.ok()) {
    operands.next += function.scalar_results() + 2;
    for (Ref<Tensor> &result : results) {
      result = Ref<Tensor>(readRef<Tensor>(operands));
      if (!result)
        status = nullReference();
    }
  }
  for (RefRegister &ref : std::span(refs).first(function.refs()->size()))
    ref.object = nullptr;
  return status;
}

std::span<const int64_t> Context::readIntegers(Operands &operands) {
  integerList.resize(operands.word());
  for (int64_t &integer : integerList)
    integer = operands.integer();
  return integerList;
}

std::span<Fence *const> Context::readFences(Operands &operands) {
  fenceList.resize(operands.word());
  for (Fence *&fence : fenceList)
    fence = readRef<Fence>(operands);
  return fenceList;
}

Status Context::execute(format::Head head, Operands &operands) {
  auto nextRef = [&]() -> Ref<RefCounted> & { return refs[operands.word()].object; };
  switch (head.opcode) {
  case Opcode::RefCopy: {
    Ref<RefCounted> &result = nextRef();
    result = nextRef();
    return {};
  }
  case Opcode::RefRelease:
    nextRef() = nullptr;
    return {};
  case Opcode::GlobalLoad: {
    std::byte *result = operands.place();
    writeAt(result, 0, globals[operands.word()].scalar);
    return {};
  }
  case Opcode::GlobalStore: {
    GlobalValue &global = globals[operands.word()];
    global.scalar = operands.integer();
    hasStoredGlobal = true;
    return {};
  }
  case Opcode::GlobalLoadRef: {
    Ref<RefCounted> &result = nextRef();
    result = globals[operands.word()].ref;
    return {};
  }
  case Opcode::GlobalStoreRef: {
    GlobalValue &global = globals[operands.word()];
    global.ref = nextRef();
    hasStoredGlobal = true;
    return {};
  }
  case Opcode::BufferConstant:
    return wrapConstant(operands);
  case Opcode::BufferParameter:
    return wrapParameter(operands);
  case Opcode::BufferAllocate: {
    Ref<RefCounted> &result = nextRef();
    Device &device = *readDevice(operands).device;
    INGOT_TRY_ASSIGN(result, device.allocate(operands.integer()));
    return {};
  }
  case Opcode::BufferLoad:
    return loadElement(operands);
  case Opcode::TensorBuffer:
  case Opcode::TensorOffset:
  case Opcode::TensorDim:
    return queryTensor(head.opcode, operands);
  case Opcode::TensorCreate:
    return createTensor(operands);
  case Opcode::DeviceVariant: {
    std::byte *result = operands.place();
    writeAt<int64_t>(result, 0, readDevice(operands).variant);
    return {};
  }
  case Opcode::CommandBegin: {
    RefRegister &result = refs[operands.word()];
    result = {makeRef<CommandBuffer>(), &readDevice(operands)};
    return {};
  }
  case Opcode::CommandDispatch:
  case Opcode::CommandCopy:
  case Opcode::CommandBarrier:
    return record(head.opcode, operands);
  case Opcode::CommandChecks:
    return allocateErrorRecords(operands);
  case Opcode::RandomKey: {
    std::byte *result = operands.place();
    uint64_t stream = operands.integer();
    bool isSeeded = operands.integer() != 0;
    uint64_t seed = operands.integer();
    writeAt(result, 0, randomKeys.drawKey(stream, isSeeded ? std::optional(seed) : std::nullopt));
    return {};
  }
  case Opcode::FenceCreate:
    nextRef() = makeRef<Fence>();
    return {};
  case Opcode::FenceAwait: {
    auto *fence = readRef<Fence>(operands);
    return fence ? fence->wait() : Status();
  }
  case Opcode::FenceJoin: {
    auto *signal = readRef<Fence>(operands);
    if (!signal)
      return nullReference();
    signal->signalAfter(Fence::join(readFences(operands)).get());
    return {};
  }
  case Opcode::QueueSubmit:
    return submit(operands);
  default:
    return error(StatusCode::Internal, "cannot run ", format::getInfo(head.opcode).mnemonic);
  }
}

Status Context::wrapConstant(Operands &operands) {
  Ref<RefCounted> &result = refs[operands.word()].object;
  Device &device = *readDevice(operands).device;
  uint64_t offset = operands.integer(), length = operands.integer();
  const Environment &environment = instance->environment();
  if (offset > environment.constants.size() || length > environment.constants.size() - offset)
    return invalidModule("the program reads ", length, " bytes at offset ", offset, " of ",
                         environment.constants.size(), " bytes of constants");
  INGOT_TRY_ASSIGN(result,
                   device.import(environment.constants.subspan(offset, length), environment.owner));
  return {};
}

Status Context::wrapParameter(Operands &operands) {
  Ref<RefCounted> &result = refs[operands.word()].object;
  Device &device = *readDevice(operands).device;
  uint64_t index = operands.integer();
  const std::vector<Parameter> &parameters = instance->environment().parameters;
  if (index >= parameters.size())
    return invalidModule("the program reads parameter ", index, " of ", parameters.size());
  if (device.isRemote()) {
    INGOT_TRY_ASSIGN(result, device.allocate(parameters[index].size));
    return {};
  }
  INGOT_TRY_ASSIGN(Ref<Blob> contents, parameters[index].read());
  INGOT_TRY_ASSIGN(result, device.import(contents->bytes(), contents));
  return {};
}

Status Context::loadElement(Operands &operands) {
  std::byte *result = operands.place();
  BufferRange range{readRef<Buffer>(operands), static_cast<uint64_t>(operands.integer()),
                    operands.word()};
  INGOT_TRY(range.verify());
  writeAt<int64_t>(result, 0, 0);
  if (mpi::Job *job = instance->environment().job)
    return job->read(range, result);
  return range.buffer->device().read(range, result);
}

Status Context::queryTensor(Opcode opcode, Operands &operands) {
  uint32_t result = operands.word();
  auto *tensor = readRef<Tensor>(operands);
  if (!tensor)
    return nullReference();
  if (opcode == Opcode::TensorBuffer) {
    refs[result].object = Ref<RefCounted>(&tensor->buffer());
  } else if (opcode == Opcode::TensorOffset) {
    writeAt(operands.frame + result, 0, tensor->offset());
  } else {
    uint32_t axis = operands.word();
    if (axis >= tensor->shape().size())
      return invalidModule("the program reads axis ", axis, " at rank ", tensor->shape().size());
    writeAt(operands.frame + result, 0, tensor->shape()[axis]);
  }
  return {};
}

Status Context::createTensor(Operands &operands) {
  Ref<RefCounted> &result = refs[operands.word()].object;
  Ref<Buffer> buffer(readRef<Buffer>(operands));
  if (!buffer)
    return nullReference();
  uint64_t offset = operands.integer();
  auto type = static_cast<ElementType>(operands.word());
  INGOT_TRY_ASSIGN(result, Tensor::view(std::move(buffer), offset, type, readIntegers(operands)));
  return {};
}

Status Context::record(Opcode opcode, Operands &operands) {
  const RefRegister &ref = refs[operands.word()];
  auto *commands = static_cast<CommandBuffer *>(ref.object.get());
  if (!commands)
    return nullReference();
  if (opcode == Opcode::CommandDispatch)
    return recordDispatch(*commands, ref.device->executable.get(), operands);
  if (opcode == Opcode::CommandBarrier) {
    commands->barrier();
    return {};
  }
  BufferRange source{readRef<Buffer>(operands), static_cast<uint64_t>(operands.integer())};
  BufferRange target{readRef<Buffer>(operands), static_cast<uint64_t>(operands.integer())};
  source.length = target.length = operands.integer();
  return commands->copy(source, target);
}

Status Context::recordDispatch(CommandBuffer &commands, Executable *executable,
                               Operands &operands) {
  if (!executable)
    return invalidModule("the program dispatches on a device that has no kernels");
  auto ordinal = static_cast<uint32_t>(operands.integer());
  WorkgroupCount count = {operands.integer(), operands.integer(), operands.integer()};
  uint64_t scratchBytes = operands.integer();
  std::string_view origin = program.source().strings()->Get(operands.word())->string_view();
  std::span<const int64_t> scalars = readIntegers(operands);
  bindingList.resize(operands.word());
  for (BufferRange &binding : bindingList)
    binding = {readRef<Buffer>(operands), static_cast<uint64_t>(operands.integer()),
               static_cast<uint64_t>(operands.integer())};
  return commands.dispatch(*executable, ordinal, count, scratchBytes, bindingList, scalars, origin);
}

Status Context::allocateErrorRecords(Operands &operands) {
  Ref<RefCounted> &result = refs[operands.word()].object;
  const RefRegister &ref = refs[operands.word()];
  auto *commands = static_cast<CommandBuffer *>(ref.object.get());
  if (!commands)
    return nullReference();
  std::vector<std::string_view> messages(operands.word());
  for (std::string_view &message : messages)
    message = program.source().strings()->Get(operands.word())->string_view();
  INGOT_TRY_ASSIGN(result,
                   commands->allocateErrorRecords(*ref.device->device, std::move(messages)));
  return {};
}

Status Context::submit(Operands &operands) {
  RefRegister &ref = refs[operands.word()];
  auto commands = Ref<CommandBuffer>::adopt(static_cast<CommandBuffer *>(ref.object.detach()));
  Ref<Fence> signal(readRef<Fence>(operands));
  if (!commands || !signal)
    return nullReference();
  Device &device = *ref.device->device;
  if (mpi::Job *job = instance->environment().job)
    return job->submit(device, std::move(commands), readFences(operands), std::move(signal));
  device.submit(std::move(commands), readFences(operands), std::move(signal));
  return {};
}

} // namespace ingot::runtime::vm
