#include "tools/ingot-pjrt/Client.h"

#include "tools/ingot-pjrt/Compile.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

namespace ingot::pjrt {
namespace {

constexpr std::string_view platformName = "ingot";

/// What the framework passes when it creates a client. Other names are the framework's own.
class Settings {
public:
  explicit Settings(abi::List<const abi::NamedValue> values) : values(values) {}

  std::string_view getString(std::string_view name) const {
    const abi::NamedValue *value = find(name, abi::NamedValue::Kind::String);
    return value ? std::string_view(value->string, value->valueSize) : "";
  }

  int64_t getInteger(std::string_view name, int64_t otherwise) const {
    const abi::NamedValue *value = find(name, abi::NamedValue::Kind::Integer);
    return value ? value->integer : otherwise;
  }

private:
  const abi::NamedValue *find(std::string_view name, abi::NamedValue::Kind kind) const {
    for (const abi::NamedValue &value : values)
      if (viewOf(value.name) == name && value.kind == kind)
        return &value;
    return nullptr;
  }

  abi::List<const abi::NamedValue> values;
};

bool isHostUri(const char *uri) { return ingot_device_uri_handles_format(uri, "vmvx"); }

const ingot_device_info_t *findListed(const ingot_device_list_t *list, std::string_view uri) {
  for (size_t index = 0; const auto *info = ingot_device_list_get(list, index); ++index)
    if (info->uri == uri)
      return info;
  return nullptr;
}

/// Those that were asked for, or else the supported GPUs of one vendor, or else the processor.
std::vector<std::string> chooseUris(const ingot_device_list_t *list, const Settings &settings) {
  std::vector<std::string> uris = splitWords(settings.getString("devices"), ", ");
  if (!uris.empty())
    return uris;
  for (size_t index = 0; const auto *info = ingot_device_list_get(list, index); ++index)
    if (*info->target &&
        (uris.empty() ? !isHostUri(info->uri) : getDriverName(info->uri) == getDriverName(uris[0])))
      uris.emplace_back(info->uri);
  if (uris.empty())
    uris.resize(std::max<int64_t>(settings.getInteger("cpu_devices", 1), 1), "local-task");
  return uris;
}

Status addDevice(Client &client, const ingot_device_list_t *list, const std::string &uri) {
  INGOT_TRY_ASSIGN(auto handle, make<ingot_device_t>(ingot_device_open, uri.c_str(), 0U));
  const ingot_device_info_t *info = findListed(list, ingot_device_uri(handle.get()));
  if (!info)
    return invalidArgument("device ", quote(uri), " is not among those of this machine");
  if (!*info->target)
    return invalidArgument("no target supports device ", quote(uri), ", which is ",
                           info->description);

  int id = static_cast<int>(client.devices.size());
  bool isHost = isHostUri(info->uri);
  Device &device = client.deviceStorage.emplace_back(
      id, std::move(handle), isHost, isHost ? "host" : info->target, info->description,
      concat("IngotDevice(id=", id, ", ", info->uri, ')'));
  client.devices.push_back(&device);
  for (size_t kind = 0; kind < memoryKinds.size(); ++kind) {
    Memory &memory = client.memoryStorage.emplace_back(&device, static_cast<int>(kind));
    device.memories.push_back(&memory);
    client.memories.push_back(&memory);
  }
  return {};
}

Status createClient(abi::CreateClient &call) {
  Settings settings(call.options);
  if (settings.getInteger("num_nodes", 1) > 1)
    return invalidArgument("Ingot's plugin runs in one process, and does not support "
                           "jax.distributed");
  auto client = std::make_unique<Client>();
  client->flags = splitWords(settings.getString("flags"), "\n");
  INGOT_TRY(checkFlags(client->flags));
  client->reader = reinterpret_cast<Reader>(settings.getInteger("reader", 0));
  client->cache.open(settings.getString("cache"), settings.getInteger("cache_bytes", 0));

  INGOT_TRY_ASSIGN(auto list, make<ingot_device_list_t>(ingot_device_list_create));
  for (const std::string &uri : chooseUris(list.get(), settings))
    INGOT_TRY(addDevice(*client, list.get(), uri));
  call.client = client.release();
  return {};
}

void defineDevices(Table &table) {
  using Attributes = abi::List<const abi::NamedValue>;
  // A device is its own description.
  table.query("Device_GetDescription", [](Device &device) { return &device; });
  for (const char *name : {"DeviceDescription_Id", "Device_LocalHardwareId"})
    table.query(name, [](Device &device) { return device.id; });
  for (const char *name : {"DeviceDescription_DebugString", "DeviceDescription_ToString"})
    table.query(name, [](Device &device) { return abi::listOf(device.label); });
  table.query("DeviceDescription_ProcessIndex", [](Device &) { return 0; });
  table.query("DeviceDescription_Attributes", [](Device &) { return Attributes(); });
  table.query("DeviceDescription_Kind",
              [](Device &device) { return abi::listOf(device.description); });
  table.query("Device_GetAttributes", [](Device &) { return abi::Loan<Attributes>(); });
  table.query("Device_IsAddressable", [](Device &) { return true; });
  table.query("Device_AddressableMemories",
              [](Device &device) { return abi::listOf(device.memories); });
  table.query("Device_DefaultMemory", [](Device &device) { return device.memories.front(); });
}

void defineMemories(Table &table) {
  table.query("Memory_Id", [](Memory &memory) {
    return memory.device->id * static_cast<int>(memoryKinds.size()) + memory.kind;
  });
  table.query("Memory_Kind_Id", [](Memory &memory) { return memory.kind; });
  for (const char *name : {"Memory_Kind", "Memory_DebugString", "Memory_ToString"})
    table.query(name, [](Memory &memory) { return abi::listOf(memoryKinds[memory.kind]); });
  table.query("Memory_AddressableByDevices",
              [](Memory &memory) { return abi::List<Device *>{&memory.device, 1}; });
}

} // namespace

std::string_view getDriverName(std::string_view uri) { return uri.substr(0, uri.find(':')); }

ingot_device_t *Memory::holder() const { return kind == 0 ? device->handle.get() : nullptr; }

StatusOr<Device *> Client::findDevice(int64_t id) const {
  if (id < 0 || std::cmp_greater_equal(id, devices.size()))
    return invalidArgument("there is no device ", id, ": Ingot has ",
                           countOf(devices.size(), "device"));
  return devices[id];
}

void defineClients(Table &table) {
  table.define("Client_Create", [](abi::CreateClient &call) { return createClient(call); });
  table.destroy<Client>("Client_Destroy");
  table.query("Client_PlatformName", [](Client &) { return abi::listOf(platformName); });
  table.query("Client_PlatformVersion",
              [](Client &) { return abi::listOf(std::string_view(ingot_runtime_version())); });
  table.query("Client_ProcessIndex", [](Client &) { return 0; });
  table.query("Client_UpdateGlobalProcessInfo", [](Client &) {});
  table.query("Client_AddressableMemories",
              [](Client &client) { return abi::listOf(client.memories); });
  for (const char *name : {"Client_Devices", "Client_AddressableDevices"})
    table.query(name, [](Client &client) { return abi::listOf(client.devices); });
  for (const char *name : {"Client_LookupDevice", "Client_LookupAddressableDevice"})
    table.define(name, [](abi::LookUpDevice &call) -> Status {
      INGOT_TRY_ASSIGN(call.device, call.self->findDevice(call.id));
      return {};
    });
  table.define("Client_DefaultDeviceAssignment", [](abi::AssignDevices &call) -> Status {
    int64_t count = int64_t{call.replicas} * call.partitions;
    INGOT_TRY(call.self->findDevice(count - 1).status());
    std::iota(call.ids, call.ids + std::min<size_t>(count, call.room), 0);
    return {};
  });
  defineDevices(table);
  defineMemories(table);
}

} // namespace ingot::pjrt
