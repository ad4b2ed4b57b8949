#include "ingot/runtime.h"
#include "runtime/api/Boundary.h"
#include "runtime/trace/Trace.h"

using namespace ingot::runtime;
using namespace ingot::runtime::api;

ingot_status_t *ingot_trace_start(size_t maxEvents, ingot_trace_t **outTrace) {
  return produce(outTrace, [&]() -> StatusOr<Ref<Trace>> { return makeRef<Trace>(maxEvents); });
}

ingot_status_t *ingot_trace_save(const ingot_trace_t *trace, const char *path) {
  return guard([&]() -> Status {
    INGOT_TRY(require(trace, "trace"));
    INGOT_TRY(require(path, "path"));
    return reinterpret_cast<const Trace *>(trace)->save(path);
  });
}

void ingot_trace_release(ingot_trace_t *trace) { release(reinterpret_cast<Trace *>(trace)); }
