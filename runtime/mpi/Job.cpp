#include "runtime/mpi/Job.h"

#include "runtime/drivers/local/LocalDriver.h"
#include "runtime/format/FileLayout.h"
#include "runtime/hal/CallScope.h"
#include "runtime/mpi/RemoteDevice.h"

#include <algorithm>
#include <array>
#include <new>
#include <utility>
#include <variant>

namespace ingot::runtime::mpi {
namespace {

/// What a rank says before a call. The text may be cut short, so the checksum is what is compared.
struct Intent {
  uint64_t checksum;
  bool isPrepared;
  std::array<char, 1000> text;
};

Ref<Fence> joinAll(std::span<const Ref<Fence>> fences) {
  std::vector<Fence *> plain(fences.size());
  std::ranges::transform(fences, plain.begin(), &Ref<Fence>::get);
  return Fence::join(plain);
}

} // namespace

Job::Job(Courier &courier) : courier(courier), remotes(membership().rankCount) {
  for (int rank = 0; rank < membership().rankCount; ++rank) {
    if (rank == membership().rank)
      continue;
    remotes[rank] = makeRef<RemoteDevice>(rank);
    watches.emplace_back([this, rank]() -> std::optional<Unfinished> {
      std::optional<Clock::time_point> since = this->courier.findWait(rank);
      if (!since)
        return std::nullopt;
      return Unfinished{Ref(&remotes[rank]->track()),
                        concat("an exchange that rank ", rank, " has not answered"), *since};
    });
  }
}

StatusOr<Job *> Job::get() {
  INGOT_TRY_ASSIGN(Courier * courier, Courier::get().within("cannot run across ranks"));
  static auto *job = new Job(*courier);
  return job;
}

Device *Job::findRemote(size_t index, size_t count) const {
  return remotes[index * remotes.size() / count].get();
}

int Job::rankOf(const BufferRange &range) const {
  const Device &device = range.buffer->device();
  return device.isRemote() ? static_cast<const RemoteDevice &>(device).rank() : membership().rank;
}

Status Job::wait(std::span<const Ref<Fence>> messages, Deadline deadline) {
  Status outcome = joinAll(messages)->wait(deadline);
  report(outcome);
  return outcome;
}

Status Job::agree(const Status &prepared, const std::string &plan, Deadline deadline) {
  if (forkGeneration != getForkGeneration())
    return error(StatusCode::Unavailable,
                 "a forked child cannot take part in its parent's MPI job");
  int own = membership().rank;
  INGOT_TRY_ASSIGN(Ref<Buffer> buffer, hostDevice().allocate(remotes.size() * sizeof(Intent)));
  std::span intents(new (buffer->address()) Intent[remotes.size()](), remotes.size());
  auto slotOf = [&](int rank) {
    return BufferRange{buffer.get(), rank * sizeof(Intent), sizeof(Intent)};
  };
  intents[own].checksum = format::checksum(plan.data(), plan.size());
  intents[own].isPrepared = prepared.ok();
  (prepared.ok() ? plan : prepared.message())
      .copy(intents[own].text.data(), intents[own].text.size() - 1);

  std::vector<Ref<Fence>> messages;
  for (int rank = 0; rank < membership().rankCount; ++rank)
    if (rank != own) {
      messages.push_back(courier.post(Direction::Send, slotOf(own), rank, nullptr));
      messages.push_back(courier.post(Direction::Receive, slotOf(rank), rank, nullptr));
    }
  Status heard = wait(messages, deadline);
  INGOT_TRY(prepared);
  INGOT_TRY(heard);

  if (auto other = std::ranges::find(intents, false, &Intent::isPrepared); other != intents.end())
    return error(StatusCode::Aborted, "rank ", other - intents.begin(),
                 " failed: ", other->text.data());
  auto differs = [&](const Intent &intent) { return intent.checksum != intents[0].checksum; };
  if (auto other = std::ranges::find_if(intents, differs); other != intents.end())
    return invalidArgument("all ranks must do the same, but rank 0 ", intents[0].text.data(),
                           ", and rank ", other - intents.begin(), ' ', other->text.data());
  return {};
}

void Job::report(const Status &outcome) {
  if (!outcome.ok())
    courier.fail(outcome);
}

Status Job::submit(Device &device, Ref<CommandBuffer> commands, std::span<Fence *const> waits,
                   Ref<Fence> signal) {
  auto crossesRanks = [&](const Command &command) {
    const auto *copy = std::get_if<CopyCommand>(&command);
    return copy && rankOf(copy->source) != rankOf(copy->target);
  };
  if (std::ranges::none_of(commands->commands(), crossesRanks)) {
    device.submit(std::move(commands), waits, std::move(signal));
    return {};
  }

  int own = membership().rank;
  auto local = makeRef<CommandBuffer>();
  Ref<Fence> ready = Fence::join(waits);
  std::vector<Ref<Fence>> parts = {ready};
  for (const Command &command : commands->commands()) {
    const auto *copy = std::get_if<CopyCommand>(&command);
    if (!copy)
      return invalidModule("the program mixes a transfer with other commands");
    int from = rankOf(copy->source), to = rankOf(copy->target);
    if (from == own && to == own)
      INGOT_TRY(local->copy(copy->source, copy->target));
    else if (from == own)
      parts.push_back(courier.post(Direction::Send, copy->source, to, ready.get()));
    else if (to == own)
      parts.push_back(courier.post(Direction::Receive, copy->target, from, ready.get()));
  }
  if (!local->commands().empty())
    device.submit(std::move(local), waits, parts.emplace_back(makeRef<Fence>()));
  signal->signalAfter(joinAll(parts).get());
  if (CallScope *scope = CallScope::current(); scope && parts.size() > 1)
    scope->pace(*signal);
  return {};
}

Status Job::read(BufferRange source, void *target) {
  INGOT_TRY_ASSIGN(Ref<Buffer> buffer, hostDevice().allocate(source.length));
  BufferRange shared = {buffer.get(), 0, source.length};
  std::vector<Ref<Fence>> messages;
  if (int owner = rankOf(source); owner != membership().rank) {
    messages.push_back(courier.post(Direction::Receive, shared, owner, nullptr));
  } else {
    INGOT_TRY(source.buffer->device().read(source, shared.address()));
    for (int rank = 0; rank < membership().rankCount; ++rank)
      if (rank != owner)
        messages.push_back(courier.post(Direction::Send, shared, rank, nullptr));
  }
  INGOT_TRY(wait(messages, noDeadline));
  return hostDevice().read(shared, target);
}

} // namespace ingot::runtime::mpi
