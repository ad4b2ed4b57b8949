#include "runtime/api/Reflection.h"

#include <algorithm>

namespace ingot::runtime::api {
namespace {

using Arena = std::pmr::polymorphic_allocator<>;

template <typename T>
using List = flatbuffers::Vector<flatbuffers::Offset<T>>;

template <typename T, typename Convert>
auto *convertAll(Arena arena, const List<T> &items, Convert convert) {
  auto *array = arena.allocate_object<decltype(convert(*items[0]))>(items.size());
  for (uint32_t index = 0; index < items.size(); ++index)
    array[index] = convert(*items[index]);
  return array;
}

/// Lists hold pointers, so that the structures can grow in later versions.
template <typename T, typename Info>
const Info *const *describeAll(Arena arena, const List<T> &items,
                               Info (*describe)(Arena, const T &)) {
  return convertAll(arena, items,
                    [&](const T &item) { return arena.new_object<Info>(describe(arena, item)); });
}

const char *const *strings(Arena arena, const List<flatbuffers::String> &items) {
  return convertAll(arena, items, [](const flatbuffers::String &item) { return item.c_str(); });
}

ingot_value_info_t describeValue(Arena arena, const format::TensorSpec &spec) {
  auto extent = [](const format::Dimension &dimension) {
    return std::max(dimension.extent(), INGOT_DYNAMIC_DIMENSION);
  };
  auto name = [](const format::Dimension &dimension) {
    return dimension.name() ? dimension.name()->c_str() : "";
  };
  return {spec.name()->c_str(),
          static_cast<ingot_element_type_t>(spec.element_type()),
          spec.dimensions()->size(),
          convertAll(arena, *spec.dimensions(), extent),
          convertAll(arena, *spec.dimensions(), name),
          spec.device(),
          spec.is_donated()};
}

ingot_state_info_t describeState(Arena arena, const format::State &state) {
  return {arena.new_object<ingot_value_info_t>(describeValue(arena, *state.tensor())),
          state.append_axis()};
}

ingot_kernel_info_t describeKernel(Arena arena, const format::Export &kernel) {
  const format::Extents &size = *kernel.workgroup_size();
  const format::Extents &count = *kernel.max_workgroup_count();
  format::Usage usage = kernel.usage() ? *kernel.usage() : format::Usage();
  return {kernel.name()->c_str(),
          kernel.sources()->size(),
          strings(arena, *kernel.sources()),
          {static_cast<uint32_t>(size.x()), static_cast<uint32_t>(size.y()),
           static_cast<uint32_t>(size.z())},
          {static_cast<uint64_t>(count.x()), static_cast<uint64_t>(count.y()),
           static_cast<uint64_t>(count.z())},
          kernel.workgroup_memory_bytes(),
          {usage.registers(), usage.stack_bytes(), usage.occupancy()}};
}

ingot_memory_info_t describeMemory(Arena, const format::PeakMemory &peak) {
  return {peak.weights(), peak.inputs(), peak.outputs(), peak.transients(),
          peak.formula()->c_str()};
}

ingot_function_info_t describeFunction(Arena arena, const format::EntryPoint &entry) {
  const List<format::PeakMemory> *peaks = entry.peak_memory();
  return {entry.name()->c_str(),
          entry.arguments()->size(),
          describeAll(arena, *entry.arguments(), describeValue),
          entry.results()->size(),
          describeAll(arena, *entry.results(), describeValue),
          peaks ? peaks->size() : 0,
          peaks ? describeAll(arena, *peaks, describeMemory) : nullptr};
}

ingot_variant_info_t describeVariant(Arena arena, const format::Variant &variant) {
  return {variant.target()->c_str(),  variant.format()->c_str(),
          variant.features()->size(), strings(arena, *variant.features()),
          variant.binary()->data(),   variant.binary()->size(),
          variant.exports()->size(),  describeAll(arena, *variant.exports(), describeKernel)};
}

ingot_requirement_info_t describeDevice(Arena arena, const format::Device &device) {
  return {device.name()->c_str(), device.variants()->size(),
          describeAll(arena, *device.variants(), describeVariant), device.ordinal()};
}

ingot_parameter_info_t describeParameter(Arena, const format::Parameter &parameter) {
  return {parameter.scope()->c_str(), parameter.name()->c_str(),
          static_cast<ingot_element_type_t>(parameter.element_type()), parameter.shape()->size(),
          parameter.shape()->data()};
}

} // namespace

ingot_module_info_t reflect(const Module &module, std::pmr::monotonic_buffer_resource &arena) {
  const format::Module &header = module.header();
  const List<format::Parameter> *parameters = header.parameters();
  const List<format::State> *state = header.state();
  return {static_cast<uint32_t>(module.formatVersion()),
          module.constants().size(),
          header.entry_points()->size(),
          describeAll(&arena, *header.entry_points(), describeFunction),
          header.devices()->size(),
          describeAll(&arena, *header.devices(), describeDevice),
          parameters ? parameters->size() : 0,
          parameters ? describeAll(&arena, *parameters, describeParameter) : nullptr,
          state ? state->size() : 0,
          state ? describeAll(&arena, *state, describeState) : nullptr};
}

} // namespace ingot::runtime::api
