#pragma once

#include "runtime/drivers/gpu/Gpu.h"
#include "runtime/hal/Driver.h"

#include <string_view>
#include <vector>

namespace ingot::runtime {

/// The driver of one vendor's GPUs.
class GpuDriver : public Driver {
public:
  struct Names {
    std::string_view scheme;
    std::string_view format;
    /// "HIP", which finds an "AMD GPU".
    std::string_view api;
    std::string_view noun;
  };

  std::string_view name() const final { return names.scheme; }
  bool handlesFormat(std::string_view format) const final { return format == names.format; }
  StatusOr<std::vector<DeviceInfo>> listDevices() const final;
  StatusOr<Ref<Device>> open(unsigned ordinal, const DeviceOptions &options) const final;

protected:
  explicit GpuDriver(Names names) : names(names) {}

  /// Opens the vendor's library, if it is not open yet. A failure's words can follow "but".
  virtual Status openLibrary() const = 0;
  virtual StatusOr<int> countGpus() const = 0;
  /// Only asks for the GPU's properties, and takes none of its resources.
  virtual StatusOr<Ref<Gpu>> findGpu(int ordinal) const = 0;

private:
  StatusOr<std::vector<Ref<Gpu>>> findGpus() const;

  Names names;
};

} // namespace ingot::runtime
