#include "runtime/module/Program.h"

#include "runtime/hal/CallScope.h"
#include "runtime/module/BindDevice.h"
#include "runtime/mpi/Job.h"
#include "runtime/trace/Trace.h"

namespace ingot::runtime {

static StatusOr<vm::Environment> bindAll(const Ref<Module> &module,
                                         std::span<Device *const> devices,
                                         const DeviceOptions &options, const Parameters *parameters,
                                         mpi::Job *job) {
  const format::Module &header = module->header();
  if (devices.size() > header.devices()->size())
    return invalidArgument(module->subject(), " has ", countOf(header.devices()->size(), "device"),
                           ", but was given ", devices.size());

  vm::Environment environment = {{}, module->constants(), module, {}, job};
  if (header.parameters()) {
    Ref<const Parameters> files(parameters);
    if (!files)
      files = makeRef<const Parameters>();
    for (const format::Parameter *parameter : *header.parameters()) {
      // A rank need not have the weights that only other ranks read.
      if (!job)
        INGOT_TRY(files->find(*parameter).status());
      environment.parameters.push_back(
          {parameter->size_bytes(), [files, parameter] { return files->read(*parameter); }});
    }
  }
  for (const format::Device *need : *header.devices()) {
    size_t index = environment.devices.size();
    Device *device = job ? job->findRemote(index, header.devices()->size()) : nullptr;
    if (!device && index < devices.size())
      device = devices[index];
    INGOT_TRY_ASSIGN(vm::DeviceBinding binding,
                     bindDevice(*module, *need, device, environment.devices, options));
    if (std::string_view name = need->name()->string_view();
        !isMadeUp(name) && !binding.device->isRemote())
      binding.device->track().label(name);
    environment.devices.push_back(std::move(binding));
  }
  return environment;
}

StatusOr<Ref<Program>> Program::initialize(const Ref<Module> &module, vm::Environment environment) {
  CallScope scope;
  mpi::Job *job = environment.job;
  StatusOr<Ref<vm::Instance>> instance =
      vm::Instance::create(*module->header().program(), std::move(environment))
          .within("cannot load ", module->subject());
  if (job)
    job->report(instance.status());
  INGOT_TRY(instance.status());
  return Ref<Program>::adopt(new Program(module, std::move(*instance)));
}

StatusOr<Ref<Program>> Program::create(const Ref<Module> &module, std::span<Device *const> devices,
                                       const DeviceOptions &options, const Parameters *parameters) {
  INGOT_TRY(Trace::startFromEnvironment());
  TraceScope traced(TraceKind::Load, "load", module->subject());
  INGOT_TRY_ASSIGN(vm::Environment environment,
                   bindAll(module, devices, options, parameters, nullptr));
  return initialize(module, std::move(environment));
}

StatusOr<Ref<Program>> Program::createAcrossRanks(const Ref<Module> &module,
                                                  std::span<Device *const> devices,
                                                  const DeviceOptions &options,
                                                  const Parameters *parameters) {
  INGOT_TRY(Trace::startFromEnvironment());
  TraceScope traced(TraceKind::Load, "load", module->subject());
  INGOT_TRY_ASSIGN(mpi::Job * job, mpi::Job::get());
  unsigned deviceCount = module->header().devices()->size();
  unsigned rankCount = job->membership().rankCount;
  DeviceOptions spread = options;
  spread.firstChoice = job->membership().localRank * ((deviceCount + rankCount - 1) / rankCount);
  StatusOr<vm::Environment> environment =
      deviceCount >= rankCount
          ? bindAll(module, devices, spread, parameters, job)
          : invalidArgument(module->subject(), " has ", countOf(deviceCount, "device"), " for ",
                            rankCount, " ranks; start no more ranks than it has devices");

  std::lock_guard lock(job->turn());
  INGOT_TRY(job->agree(environment.status(),
                       concat("loads a module whose checksum is ", module->checksum()),
                       noDeadline));
  INGOT_TRY_ASSIGN(Ref<Program> program, initialize(module, std::move(*environment)));
  program->number = job->numberProgram();
  return program;
}

} // namespace ingot::runtime
