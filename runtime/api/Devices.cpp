// Devices and fences.
#include "ingot/runtime.h"
#include "runtime/api/Boundary.h"
#include "runtime/drivers/Drivers.h"
#include "runtime/mpi/Job.h"

#include <string>
#include <vector>

using namespace ingot::runtime;
using namespace ingot::runtime::api;

struct ingot_device_list_t final : RefCounted {
  std::vector<DeviceInfo> devices;
  std::vector<ingot_device_info_t> views;
  std::vector<std::string> absences;
};

ingot_status_t *ingot_device_list_create(ingot_device_list_t **outList) {
  return produce(outList, []() -> StatusOr<Ref<ingot_device_list_t>> {
    auto list = makeRef<ingot_device_list_t>();
    for (const Driver *driver : allDrivers()) {
      if (StatusOr<std::vector<DeviceInfo>> found = driver->listDevices(); found.ok())
        list->devices.insert(list->devices.end(), found->begin(), found->end());
      else
        list->absences.push_back(
            concat("no ", driver->name(), " device: ", found.status().message()));
    }
    for (const DeviceInfo &info : list->devices)
      list->views.push_back({info.uri.c_str(), info.description.c_str(), info.target.c_str()});
    return list;
  });
}

void ingot_device_list_release(ingot_device_list_t *list) { release(list); }

const ingot_device_info_t *ingot_device_list_get(const ingot_device_list_t *list, size_t index) {
  return index < list->views.size() ? &list->views[index] : nullptr;
}

const char *ingot_device_list_absence(const ingot_device_list_t *list, size_t index) {
  return index < list->absences.size() ? list->absences[index].c_str() : nullptr;
}

ingot_status_t *ingot_device_open(const char *uri, uint32_t threads, ingot_device_t **outDevice) {
  return produce(outDevice, [&]() -> StatusOr<Ref<Device>> {
    INGOT_TRY(require(uri, "uri"));
    return openDevice(uri, {threads});
  });
}

void ingot_device_release(ingot_device_t *device) { release(unwrap(device)); }

const char *ingot_device_uri(const ingot_device_t *device) {
  return unwrap(device)->info().uri.c_str();
}

int ingot_device_is_remote(const ingot_device_t *device) {
  return device && unwrap(device)->isRemote() ? 1 : 0;
}

ingot_status_t *ingot_mpi_rank(uint32_t *outRank) {
  return guard([&]() -> Status {
    INGOT_TRY(require(outRank, "out_rank"));
    INGOT_TRY_ASSIGN(const mpi::Job *job, mpi::Job::get());
    *outRank = job->membership().rank;
    return {};
  });
}

int ingot_device_uri_handles_format(const char *uri, const char *format) {
  const Driver *driver = findDriver(uri);
  return driver && driver->handlesFormat(format) ? 1 : 0;
}

ingot_status_t *ingot_fence_create(ingot_fence_t **outFence) {
  return produce(outFence, []() -> StatusOr<Ref<Fence>> { return makeRef<Fence>(); });
}

void ingot_fence_release(ingot_fence_t *fence) { release(unwrap(fence)); }

ingot_status_t *ingot_fence_signal(ingot_fence_t *fence) {
  return guard([&]() -> Status {
    INGOT_TRY(require(fence, "fence"));
    // The waiter that this wakes may release the handle at once.
    Ref(unwrap(fence))->signal();
    return {};
  });
}

ingot_status_t *ingot_fence_fail(ingot_fence_t *fence, const char *message) {
  return guard([&]() -> Status {
    INGOT_TRY(require(fence, "fence"));
    INGOT_TRY(require(message, "message"));
    Ref(unwrap(fence))->signal(error(StatusCode::Aborted, message));
    return {};
  });
}

ingot_status_t *ingot_fence_wait(ingot_fence_t *fence, int64_t timeout) {
  return guard([&]() -> Status {
    INGOT_TRY(require(fence, "fence"));
    return unwrap(fence)->wait(deadlineAfter(timeout));
  });
}

ingot_status_t *ingot_fence_notify(ingot_fence_t *fence, ingot_notify_fn notify, void *userData) {
  return guard([&]() -> Status {
    INGOT_TRY(require(fence, "fence"));
    INGOT_TRY(require(reinterpret_cast<void *>(notify), "notify"));
    // The callback may release the handle.
    Ref(unwrap(fence))->whenDone([notify, userData](const Status &outcome) {
      notify(userData, toHandle(outcome));
    });
    return {};
  });
}
