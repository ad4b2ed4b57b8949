#include "test/standin/api/Api.h"

#include <chrono>
#include <utility>

namespace ingot::standin::api {

// The same for both vendors.
static constexpr unsigned nonBlocking = 1;
static constexpr unsigned blockingSync = 1;
static constexpr unsigned disableTiming = 2;

Result createStream(Call &call, NewHandle stream, unsigned flags) {
  if (flags & ~nonBlocking)
    return call.refuse(InvalidValue, "unknown flags");
  if (Gpu *gpu = call.getCurrentGpu())
    call.machine.streams.add(stream.place, std::make_shared<Stream>(call.machine, *gpu));
  return call.error;
}

Result destroyStream(Call &call, Handle stream) {
  if (call.find(call.machine.streams, stream, "stream"))
    call.machine.destroyStream(stream);
  return call.error;
}

Result synchronizeStream(Call &call, Handle handle) {
  std::shared_ptr<Stream> stream = call.find(call.machine.streams, handle, "stream");
  if (!stream)
    return call.error;
  if (stream->capture.isActive())
    return call.refuse(InvalidValue, "the stream is capturing");
  stream->drain();
  return getStickyError(stream->gpu);
}

Result awaitEvent(Call &call, Handle streamHandle, Handle eventHandle) {
  std::shared_ptr<Event> event = call.find(call.machine.events, eventHandle, "event");
  std::shared_ptr<Stream> stream = call.findCurrentStream(streamHandle);
  if (!event || !stream)
    return call.error;
  Capture &capture = stream->capture;
  if (!event->capture.isActive() || (capture.isActive() && capture.graph != event->capture.graph))
    return call.refuse(InvalidValue, "a wait is modelled only among the streams of one capture");
  if (!capture.isActive())
    capture = {event->capture.graph};
  capture.last.insert(event->capture.last.begin(), event->capture.last.end());
  return Success;
}

Result addCallback(Call &call, Handle stream, std::function<void()> callback) {
  return enqueue(call, stream, [callback = std::move(callback)](Call &, Stream &stream) {
    stream.submit([callback] {
      callback();
      return std::string();
    });
    return Success;
  });
}

Result createEvent(Call &call, NewHandle event, unsigned flags) {
  if (flags & ~(blockingSync | disableTiming))
    return call.refuse(InvalidValue, "unknown flags");
  if (Gpu *gpu = call.getCurrentGpu())
    call.machine.events.add(event.place,
                            std::make_shared<Event>(Event{gpu, !(flags & disableTiming)}));
  return call.error;
}

Result destroyEvent(Call &call, Handle event) {
  if (call.find(call.machine.events, event, "event"))
    call.machine.events.remove(event);
  return call.error;
}

Result recordEvent(Call &call, Handle eventHandle, Handle streamHandle) {
  std::shared_ptr<Event> event = call.find(call.machine.events, eventHandle, "event");
  std::shared_ptr<Stream> stream = call.findCurrentStream(streamHandle);
  if (!event || !stream)
    return call.error;
  if (event->gpu != &stream->gpu)
    return call.refuse(InvalidHandle, "the event and the stream are on different GPUs");
  event->capture = stream->capture;
  if (stream->capture.isActive())
    return Success;
  event->stream = stream;
  event->time = std::make_shared<Clock::time_point>();
  event->count = stream->submit([time = event->time] {
    *time = Clock::now();
    return std::string();
  });
  return Success;
}

Result synchronizeEvent(Call &call, Handle handle) {
  std::shared_ptr<Event> event = call.find(call.machine.events, handle, "event");
  if (!event)
    return call.error;
  if (std::shared_ptr<Stream> stream = event->stream)
    stream->waitFor(event->count);
  return getStickyError(*event->gpu);
}

Result measure(Call &call, float *milliseconds, Handle startHandle, Handle stopHandle) {
  std::shared_ptr<Event> start = call.find(call.machine.events, startHandle, "event");
  std::shared_ptr<Event> stop = call.find(call.machine.events, stopHandle, "event");
  if (!start || !stop)
    return call.error;
  for (const Event *event : {start.get(), stop.get()}) {
    if (!event->isTimed || !event->stream || event->gpu != start->gpu)
      return call.refuse(InvalidHandle, "both events must be timed, and recorded on one GPU");
    if (!event->stream->hasFinished(event->count))
      return NotReady;
  }
  *milliseconds = std::chrono::duration<float, std::milli>(*stop->time - *start->time).count();
  return getStickyError(*start->gpu);
}

} // namespace ingot::standin::api
