#include "runtime/module/BindDevice.h"

#include "runtime/drivers/Drivers.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace ingot::runtime {
namespace {

std::vector<std::string_view> getViews(const auto &strings) {
  std::vector<std::string_view> views;
  for (const flatbuffers::String *text : strings)
    views.push_back(text->string_view());
  return views;
}

std::vector<DescriptorInfo> getDescriptors(const format::Export &kernel) {
  std::vector<DescriptorInfo> descriptors;
  if (kernel.descriptors())
    for (const format::Descriptor *view : *kernel.descriptors())
      descriptors.push_back({view->binding(),
                             view->element_bytes(),
                             view->offset()->string_view(),
                             getViews(*view->extents()),
                             getViews(*view->strides()),
                             {view->box()->begin(), view->box()->end()}});
  return descriptors;
}

/// Remembers why the last candidate was turned down. That was for the last variant, which asks the
/// least.
class Search {
public:
  Search(std::span<const vm::DeviceBinding> earlier, const DeviceOptions &options)
      : earlier(earlier), options(options) {}

  Ref<Device> tryDevice(Device &device, const ExecutableSpec &spec) {
    Status support = device.checkSupport(spec);
    if (support.ok())
      return Ref(&device);
    // A GPU that no target supports must not hide the advice for another that one does.
    const DeviceInfo &info = device.info();
    if (!info.target.empty()) {
      obstacle = support.message();
      betterTarget = info.target;
    } else if (betterTarget.empty()) {
      obstacle = concat(support.message(), "; no target supports ", info.uri);
    }
    return nullptr;
  }

  /// A negative `ordinal` means any.
  Ref<Device> tryMachine(const ExecutableSpec &spec, int ordinal) {
    for (const Driver *driver : allDrivers()) {
      if (!driver->handlesFormat(spec.format))
        continue;
      StatusOr<std::vector<DeviceInfo>> listed = driver->listDevices();
      if (!listed.ok()) {
        obstacle = listed.status().message();
        continue;
      }
      for (unsigned next : rankCandidates(*listed, ordinal)) {
        StatusOr<Ref<Device>> device = driver->open(next, options);
        if (!device.ok())
          obstacle = device.status().message();
        else if (tryDevice(**device, spec))
          return *device;
      }
    }
    return nullptr;
  }

  Status failure(const format::Device &need) const {
    std::string_view name = need.name()->string_view();
    std::string targets = join(*need.variants(), ", ", [](const format::Variant *variant) {
      return variant->target()->string_view();
    });
    std::string label = isMadeUp(name) ? "" : concat(name, '=');
    return error(StatusCode::Unavailable, "device ", quote(name), " was compiled for ", targets,
                 ", but ", obstacle,
                 betterTarget.empty() ? ""
                                      : concat("; compile with --target=", label, betterTarget));
  }

private:
  std::vector<unsigned> rankCandidates(std::span<const DeviceInfo> devices, int ordinal) const {
    if (ordinal >= 0)
      return {static_cast<unsigned>(ordinal)};
    std::vector<unsigned> ordinals(devices.size());
    std::iota(ordinals.begin(), ordinals.end(), 0);
    std::ranges::sort(ordinals, {}, [&](unsigned candidate) {
      auto uses = std::ranges::count_if(earlier, [&](const vm::DeviceBinding &binding) {
        return binding.device->info().uri == devices[candidate].uri;
      });
      return std::tuple(uses, candidate < options.firstChoice % devices.size(), candidate);
    });
    return ordinals;
  }

  std::span<const vm::DeviceBinding> earlier;
  DeviceOptions options;
  std::string obstacle = "this machine has no device for that";
  std::string betterTarget;
};

} // namespace

ExecutableSpec makeSpec(Module &module, const format::Variant &variant) {
  ExecutableSpec spec;
  spec.target = variant.target()->string_view();
  spec.format = variant.format()->string_view();
  spec.features = getViews(*variant.features());
  spec.binary = std::as_bytes(std::span(variant.binary()->data(), variant.binary()->size()));
  for (const format::Export *kernel : *variant.exports()) {
    const format::Extents &size = *kernel->workgroup_size();
    spec.exports.push_back({kernel->name()->string_view(),
                            kernel->binding_count(),
                            kernel->scalar_count(),
                            {static_cast<uint32_t>(size.x()), static_cast<uint32_t>(size.y()),
                             static_cast<uint32_t>(size.z())},
                            kernel->workgroup_memory_bytes(),
                            flatbuffers::GetStringView(kernel->operations()),
                            flatbuffers::GetStringView(kernel->bytes())});
    if (const format::Usage *usage = kernel->usage())
      spec.exports.back().usage = {usage->registers(), usage->stack_bytes(), usage->occupancy()};
    spec.exports.back().scratchBytes = kernel->scratch_bytes();
    spec.exports.back().descriptors = getDescriptors(*kernel);
  }
  spec.owner = Ref(&module);
  return spec;
}

StatusOr<vm::DeviceBinding> bindDevice(Module &module, const format::Device &need, Device *device,
                                       std::span<const vm::DeviceBinding> earlier,
                                       const DeviceOptions &options) {
  INGOT_TRY(options.verify());
  Search search(earlier, options);
  for (uint32_t index = 0; index < need.variants()->size(); ++index) {
    ExecutableSpec spec = makeSpec(module, *need.variants()->Get(index));
    Ref<Device> chosen =
        device ? search.tryDevice(*device, spec) : search.tryMachine(spec, need.ordinal());
    if (!chosen)
      continue;
    if (spec.exports.empty())
      return vm::DeviceBinding{chosen, nullptr, index};
    std::string_view target = spec.target;
    INGOT_TRY_ASSIGN(Ref<Executable> executable,
                     chosen->load(std::move(spec))
                         .within("cannot load the ", target, " executable of ", module.subject()));
    return vm::DeviceBinding{chosen, executable, index};
  }
  return search.failure(need);
}

} // namespace ingot::runtime
