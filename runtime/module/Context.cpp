#include "runtime/module/Context.h"

#include "runtime/base/Exceptions.h"
#include "runtime/hal/CallScope.h"
#include "runtime/mpi/Job.h"

#include <algorithm>
#include <array>
#include <utility>

namespace ingot::runtime {

Context::Context(Ref<Program> program)
    : program(std::move(program)), name(this->program->nameContext()),
      mutex(this->program->job() ? this->program->job()->turn() : ownMutex),
      machine(this->program->instance()) {}

Context::Lock::Lock(Context &context) : activity(context.activeThreads) {
  if (!activity.isAbandoned())
    lock = std::unique_lock(context.mutex);
}

Status Context::Lock::getStatus() const {
  if (!activity.isAbandoned())
    return {};
  return error(StatusCode::Aborted,
               "another thread was calling this context when the process was forked; create a new "
               "context in the child (in Python, with module.clone())");
}

void Context::reset() {
  Lock lock(*this);
  if (!lock.getStatus().ok())
    return;
  machine.reset();
  isStateInconsistent = false;
  lastEnd = nullptr;
}

/// Whether a function may write over `tensor`, which is one of its `arguments`.
static bool canBeDonated(const Tensor &tensor, std::span<Tensor *const> arguments) {
  auto sharesMemory = [&](const Tensor *other) { return &other->buffer() == &tensor.buffer(); };
  return tensor.tenure() == Tensor::Tenure::Owned &&
         std::ranges::count_if(arguments, sharesMemory) == 1;
}

StatusOr<Ref<Fence>> Context::prepare(const Call &call, std::span<Fence *const> waits) {
  std::span<const Signature> signatures = program->module().signatures();
  if (call.function >= signatures.size())
    return invalidArgument("there is no function ", call.function, ": ",
                           program->module().subject(), " has ", signatures.size());
  const Signature &signature = signatures[call.function];
  INGOT_TRY(signature.checkCounts(call.arguments.size(), call.results.size()));
  INGOT_TRY(signature.check(call.arguments));

  placed.assign(call.arguments.begin(), call.arguments.end());
  std::vector<Fence *> needed(waits.begin(), waits.end());
  for (uint32_t index = 0; index < placed.size(); ++index) {
    Tensor *&argument = placed[index];
    const format::TensorSpec &spec = *signature.entryPoint().arguments()->Get(index);
    if (Device &device = *program->devices()[spec.device()].device;
        !device.canAccess(argument->buffer()) ||
        (spec.is_donated() && !canBeDonated(*argument, call.arguments))) {
      // The application may still be writing the elements until its fences are signalled.
      INGOT_TRY_ASSIGN(Ref<Tensor> copy, argument->transferTo(device, Fence::join(waits).get()));
      argument = copies.emplace_back(std::move(copy)).get();
    }
    if (spec.is_donated())
      argument->setTenure(Tensor::Tenure::Donated);
    if (argument->ready())
      needed.push_back(argument->ready());
  }
  if (needed.empty())
    return nullptr;
  return program->devices().empty() ? Fence::join(needed)
                                    : program->devices().front().device->joinWaits(needed);
}

StatusOr<Ref<Fence>> Context::begin(const Call &call, std::span<Fence *const> waits,
                                    Deadline deadline) {
  StatusOr<Ref<Fence>> start = prepare(call, waits);
  mpi::Job *job = program->job();
  if (!job)
    return start;
  std::string plan;
  if (start.ok()) {
    auto spell = [](Tensor *tensor) { return spellType(tensor->elementType(), tensor->shape()); };
    const format::EntryPoint &entry = program->module().signatures()[call.function].entryPoint();
    plan = concat("calls ", entry.name()->string_view(), '(', join(call.arguments, ", ", spell),
                  ") in ", name);
  }
  INGOT_TRY(job->agree(start.status(), plan, deadline));
  return start;
}

Status Context::invoke(const Call &call, Fence *start, Fence &end) {
  if (mpi::Job *job = program->job())
    end.whenDone([job](const Status &outcome) { job->report(outcome); });
  uint32_t function = program->module().signatures()[call.function].entryPoint().function();
  Status status =
      catchExceptions([&] { return machine.invoke(function, placed, start, &end, call.results); });
  copies.clear();
  // A later call that shares state with this one may be waiting for it.
  if (!status.ok())
    end.signal(status);
  return status;
}

TraceScope Context::trace(const Call &call) const {
  const Module &module = program->module();
  if (!Trace::isOn() || call.function >= module.signatures().size())
    return {TraceKind::Call, "call"};
  return {TraceKind::Call, module.signatures()[call.function].entryPoint().name()->string_view(),
          module.subject()};
}

template <typename Body>
auto Context::runExclusively(Body body) -> decltype(body()) {
  Lock lock(*this);
  INGOT_TRY(lock.getStatus());
  if (isStateInconsistent)
    return error(StatusCode::Aborted, "an interrupted call may have updated part of the state; "
                                      "reset the context (in Python, with module.reset())");
  InterruptScope interrupts(interruptCheck);
  auto result = body();
  isStateInconsistent = interrupts.hasInterrupted() && machine.isStateModified();
  return result;
}

Status Context::call(const Call &call) {
  return runExclusively([&]() -> Status {
    TraceScope traced = trace(call);
    CallScope scope;
    INGOT_TRY_ASSIGN(Ref<Fence> start, begin(call, {}, noDeadline));
    auto end = makeRef<Fence>();
    INGOT_TRY(invoke(call, start.get(), *end));
    return end->wait();
  });
}

StatusOr<Ref<Fence>> Context::submit(const Call &call, std::span<Fence *const> waits,
                                     Deadline deadline) {
  return runExclusively([&] { return enqueue(call, waits, deadline); });
}

StatusOr<Ref<Fence>> Context::enqueue(const Call &call, std::span<Fence *const> waits,
                                      Deadline deadline) {
  TraceScope traced = trace(call);
  INGOT_TRY_ASSIGN(Ref<Fence> start, begin(call, waits, deadline));
  // Through mutable state, the work may also depend on what the last call is waiting for.
  Ref<Fence> unblocked =
      lastEnd && !lastEnd->isDone() ? Fence::join(std::array{start.get(), lastEnd.get()}) : start;
  CallScope scope(deadline, unblocked.get());
  auto end = makeRef<Fence>();
  INGOT_TRY(invoke(call, start.get(), *end));
  lastEnd = end;

  // A result may be an argument passed through, which others hold, so each gets a new tensor.
  for (Ref<Tensor> &result : call.results)
    result = result->readyAfter(end);
  return end;
}

} // namespace ingot::runtime
