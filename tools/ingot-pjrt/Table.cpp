#include "tools/ingot-pjrt/Table.h"

#include "runtime/base/Exceptions.h"

#include <algorithm>
#include <utility>

namespace ingot::pjrt {

using runtime::StatusCode;

static abi::Code translate(StatusCode code) {
  switch (code) {
  case StatusCode::InvalidArgument:
    return abi::Code::InvalidArgument;
  case StatusCode::NotFound:
    return abi::Code::NotFound;
  case StatusCode::InvalidModule:
    return abi::Code::DataLoss;
  case StatusCode::Unavailable:
    return abi::Code::Unavailable;
  case StatusCode::OutOfMemory:
    return abi::Code::ResourceExhausted;
  case StatusCode::Timeout:
    return abi::Code::DeadlineExceeded;
  case StatusCode::Aborted:
    return abi::Code::Aborted;
  default:
    return abi::Code::Internal;
  }
}

Error *makeError(const Status &status) {
  return status.ok() ? nullptr : new Error{translate(status.code()), status.message()};
}

Table::Entry &Table::find(std::string_view name) {
  return entries.at(std::ranges::find(abi::functionNames, name) - abi::functionNames.begin());
}

Error *Table::call(size_t index, abi::Header &arguments) const {
  const Entry &entry = entries[index];
  std::string_view name = abi::functionNames[index];
  if (!entry.body)
    return new Error{abi::Code::Unimplemented, concat("Ingot does not support PJRT_", name)};
  // The caller's size leaves out the padding after the last field.
  if (arguments.size + alignof(abi::Header) <= entry.size)
    return makeError(invalidArgument("PJRT_", name, " was given ", arguments.size,
                                     " bytes of arguments, but needs ", entry.size,
                                     "; the framework is too old for Ingot"));
  return makeError(runtime::catchExceptions([&] { return entry.body(arguments); }));
}

static void definePlugin(Table &table) {
  table.destroy<Error>("Error_Destroy");
  table.query("Error_Message", [](Error &error) { return abi::listOf(error.message); });
  table.query("Error_GetCode", [](Error &error) { return error.code; });

  struct Attributes : abi::Header {
    abi::List<const abi::NamedValue> values;
  };
  table.define("Plugin_Initialize", [](abi::Header &) {});
  table.define("Plugin_Attributes", [](Attributes &call) {
    // The newest version that the importer is tested with. JAX serialises for the older of this
    // version and its own, and fails on an op that it cannot express in that version.
    static constexpr std::array<int64_t, 3> stablehloVersion = {1, 27, 4};
    static const abi::NamedValue version{{sizeof(abi::NamedValue), nullptr},
                                         abi::listOf(std::string_view("stablehlo_current_version")),
                                         abi::NamedValue::Kind::Integers,
                                         {.integers = stablehloVersion.data()},
                                         stablehloVersion.size()};
    call.values = {&version, 1};
  });
}

static const Table &getTable() {
  // Never destroyed, since the framework may free its arrays late in the process's exit.
  static const Table *table = [] {
    auto *made = new Table;
    for (auto *definePart :
         {definePlugin, defineEvents, defineClients, defineBuffers, defineExecutables})
      definePart(*made);
    return made;
  }();
  return *table;
}

template <size_t First, size_t... Indices>
static auto getEntryPoints(std::index_sequence<Indices...>) {
  return std::array<abi::Function, sizeof...(Indices)>{
      [](abi::Header *arguments) { return getTable().call(First + Indices, *arguments); }...};
}

} // namespace ingot::pjrt

const ingot::pjrt::abi::Api *GetPjrtApi() {
  using namespace ingot::pjrt;
  constexpr size_t count = std::tuple_size_v<decltype(abi::Api::functions)>;
  static const abi::ShardingsExtension shardings{
      {sizeof(abi::ShardingsExtension), abi::ShardingsExtension::id, nullptr},
      getEntryPoints<count>(std::make_index_sequence<2>())};
  static const abi::Api api{{sizeof(abi::Api) - sizeof(abi::Api::later), &shardings},
                            {sizeof(abi::Header) + 2 * sizeof(int), nullptr},
                            0,
                            abi::minorVersion,
                            getEntryPoints<0>(std::make_index_sequence<count>())};
  return &api;
}
