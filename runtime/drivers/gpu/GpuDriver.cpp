#include "runtime/drivers/gpu/GpuDriver.h"

#include "runtime/drivers/gpu/GpuDevice.h"

namespace ingot::runtime {

/// Fails if there are none, in words that can follow "but".
StatusOr<std::vector<Ref<Gpu>>> GpuDriver::findGpus() const {
  INGOT_TRY(openLibrary());
  recordGpuLibraryUse();
  INGOT_TRY(checkGpuUsableAfterFork());
  // Releases differ in whether a call fails when there is no GPU, and in the code.
  StatusOr<int> count = countGpus();
  if (!count.ok() || *count <= 0)
    return error(StatusCode::Unavailable, names.api, " finds no ", names.noun,
                 count.ok() ? "" : concat(": ", count.status().message()));

  std::vector<Ref<Gpu>> gpus(*count);
  for (int ordinal = 0; ordinal < *count; ++ordinal) {
    INGOT_TRY_ASSIGN(gpus[ordinal],
                     findGpu(ordinal).within(name(), "://", ordinal, " does not answer"));
  }
  return gpus;
}

StatusOr<std::vector<DeviceInfo>> GpuDriver::listDevices() const {
  INGOT_TRY_ASSIGN(std::vector<Ref<Gpu>> gpus, findGpus());
  std::vector<DeviceInfo> devices;
  devices.reserve(gpus.size());
  for (const Ref<Gpu> &gpu : gpus)
    devices.push_back(gpu->info().device);
  return devices;
}

StatusOr<Ref<Device>> GpuDriver::open(unsigned ordinal, const DeviceOptions &options) const {
  std::string uri = concat(name(), "://", ordinal);
  INGOT_TRY_ASSIGN(std::vector<Ref<Gpu>> gpus, findGpus().within("cannot open ", uri));
  if (ordinal >= gpus.size())
    return error(StatusCode::Unavailable, "there is no ", uri, ": this machine has ",
                 countOf(gpus.size(), names.noun));
  return openGpuDevice(*gpus[ordinal]).within(uri, " cannot be opened");
}

} // namespace ingot::runtime
