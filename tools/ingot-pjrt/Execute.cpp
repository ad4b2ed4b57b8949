#include "tools/ingot-pjrt/Buffer.h"
#include "tools/ingot-pjrt/Executable.h"

#include <algorithm>
#include <utility>

namespace ingot::pjrt {
namespace {

using Tensors = std::vector<Handle<ingot_tensor_t>>;

struct Inputs {
  Tensors tensors;
  bool hasDonation = false;
};

Status checkCall(const abi::Execute &call) {
  const Computation &computation = *call.self->computation;
  size_t devices = computation.devices.size();
  if (call.self->isDeleted)
    return invalidArgument("the executable has been deleted");
  if (call.inputs.size != devices)
    return invalidArgument("the program runs on ", countOf(devices, "device"),
                           " at once, but was given inputs for ", call.inputs.size);
  if (call.device && call.device != computation.devices.front())
    return invalidArgument("the program was compiled for ", computation.devices.front()->label,
                           ", and cannot run on ", call.device->label);
  if (call.inputCount * devices != computation.function->input_count)
    return invalidArgument("the program has ",
                           countOf(computation.function->input_count / devices, "input"),
                           ", but was given ", call.inputCount);
  return {};
}

/// Deletes the donated buffers. The call gets a copy of one that is to be kept, or that NumPy
/// views.
StatusOr<Inputs> collectInputs(const abi::Execute &call) {
  Inputs inputs;
  inputs.tensors.reserve(call.inputs.size * call.inputCount);
  for (Buffer *const *row : call.inputs) {
    for (Buffer *buffer : std::span(row, call.inputCount)) {
      INGOT_TRY_ASSIGN(inputs.tensors.emplace_back(), buffer->share());
    }
  }
  auto declared = inputsOf(*call.self->computation->function);
  for (size_t index = 0; index < declared.size(); ++index) {
    if (!declared[index]->is_donated)
      continue;
    size_t column = index % call.inputCount;
    Buffer &buffer = *call.inputs.data[index / call.inputCount][column];
    bool isKept = std::ranges::count(call.options->keptInputs, column) != 0;
    if (Handle<ingot_tensor_t> &tensor = inputs.tensors[index]; isKept || buffer.isLent()) {
      INGOT_TRY_ASSIGN(tensor, make<ingot_tensor_t>(ingot_tensor_transfer, tensor.get(),
                                                    buffer.memory.holder()));
    }
    if (!isKept)
      buffer.take();
    inputs.hasDonation = true;
  }
  return inputs;
}

template <typename Owners>
auto borrowAll(const Owners &owners) {
  std::vector<decltype(owners.front().get())> borrowed(owners.size());
  std::ranges::transform(owners, borrowed.begin(), [](const auto &owner) { return owner.get(); });
  return borrowed;
}

/// The processor works on the calling thread, which saves two hand-offs. A GPU's work is queued.
StatusOr<Fence> run(const Computation &computation, const Inputs &inputs,
                    std::span<ingot_tensor_t *> outputs) {
  // Earlier work may still be reading what this call writes over.
  std::vector<Fence> earlier = inputs.hasDonation ? listWorkInFlight() : std::vector<Fence>();
  std::vector<ingot_tensor_t *> tensors = borrowAll(inputs.tensors);
  ingot_context_t *context = computation.context.get();
  if (earlier.empty() && std::ranges::all_of(computation.devices, &Device::isHost)) {
    INGOT_TRY(check(ingot_context_call(context, computation.functionIndex, tensors.data(),
                                       tensors.size(), outputs.data(), outputs.size())));
    return Fence();
  }

  std::vector<ingot_fence_t *> waits = borrowAll(earlier);
  INGOT_TRY_ASSIGN(auto end, make<ingot_fence_t>(ingot_fence_create));
  INGOT_TRY(check(ingot_context_submit(context, computation.functionIndex, tensors.data(),
                                       tensors.size(), waits.data(), waits.size(), end.get(),
                                       INGOT_NO_TIMEOUT, outputs.data(), outputs.size())));
  return trackWork(std::move(end));
}

} // namespace

Status execute(abi::Execute &call) {
  INGOT_TRY(checkCall(call));
  const Computation &computation = *call.self->computation;
  INGOT_TRY_ASSIGN(Inputs inputs, collectInputs(call));
  std::vector<ingot_tensor_t *> outputs(computation.function->output_count);
  INGOT_TRY_ASSIGN(Fence end, run(computation, inputs, outputs));

  auto output = outputs.begin();
  for (size_t row = 0; row < computation.devices.size(); ++row) {
    Memory &memory = *computation.devices[row]->memories.front();
    Buffer **buffer = call.outputs[row];
    for (abi::Type type : computation.outputTypes)
      *buffer++ = new Buffer(Handle<ingot_tensor_t>(*output++), type, memory, end);
    if (call.done)
      call.done[row] = new Event{end};
  }
  return {};
}

} // namespace ingot::pjrt
