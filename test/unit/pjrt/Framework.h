// Calls the plugin as a framework does: through its table alone.
#pragma once

#include "tools/ingot-pjrt/Abi.h"

#include <algorithm>
#include <functional>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace ingot::pjrt::test {

using Floats = std::vector<float>;
using Integers = std::vector<int64_t>;

constexpr auto f32 = static_cast<abi::Type>(11);

/// Throws the message of an error.
template <typename Arguments>
Arguments call(std::string_view name, Arguments arguments, size_t size = sizeof(Arguments)) {
  arguments.size = size;
  size_t index = std::ranges::find(abi::functionNames, name) - abi::functionNames.begin();
  Error *error = GetPjrtApi()->functions.at(index)(&arguments);
  if (!error)
    return arguments;
  std::string message(
      viewOf(call("Error_Message", abi::Query<Error, abi::Text>{{}, error}).result));
  call("Error_Destroy", abi::Action<Error>{{}, error});
  throw std::runtime_error(message);
}

template <typename Result, typename Object>
Result ask(std::string_view name, Object *object) {
  return call(name, abi::Query<Object, Result>{{}, object}).result;
}

template <typename Object>
void tell(std::string_view name, Object *object) {
  call(name, abi::Action<Object>{{}, object});
}

/// Owns a client, and all that is made through it.
class Framework {
public:
  using Settings = std::map<std::string, std::variant<std::string, int64_t>>;

  explicit Framework(const Settings &settings) {
    std::vector<abi::NamedValue> values;
    for (const auto &[name, setting] : settings) {
      abi::NamedValue &value = values.emplace_back();
      value.name = abi::listOf(name);
      if (const auto *text = std::get_if<std::string>(&setting)) {
        value.string = text->data();
        value.valueSize = text->size();
      } else {
        value.kind = abi::NamedValue::Kind::Integer;
        value.integer = std::get<int64_t>(setting);
      }
    }
    client =
        own("Client", call("Client_Create", abi::CreateClient{{}, abi::listOf(values)}).client);
    devices = ask<abi::List<Device *const>>("Client_Devices", client);
  }

  Framework(const Framework &) = delete;
  ~Framework() {
    for (; !cleanUps.empty(); cleanUps.pop_back())
      cleanUps.back()();
  }

  template <typename Object>
  Object *own(const std::string &kind, Object *object) {
    cleanUps.push_back([kind, object] { tell(kind + "_Destroy", object); });
    return object;
  }

  Buffer *put(int device, const float *data, const Integers &shape, const Integers &strides = {}) {
    auto done = call("Client_BufferFromHostBuffer", abi::FromHost{{{}, client},
                                                                  data,
                                                                  f32,
                                                                  abi::listOf(shape),
                                                                  abi::listOf(strides),
                                                                  0,
                                                                  devices.data[device]});
    tell("Event_Await", own("Event", done.doneWithData));
    return own("Buffer", done.buffer);
  }

  void read(Buffer *buffer, void *data, size_t room, const abi::Layout *layout = nullptr) {
    Event *done = call("Buffer_ToHostBuffer", abi::ToHost{{{}, buffer}, layout, data, room}).done;
    tell("Event_Await", own("Event", done));
  }

  Floats get(Buffer *buffer, const abi::Layout *layout = nullptr) {
    size_t room = call("Buffer_ToHostBuffer", abi::ToHost{{{}, buffer}, layout}).room;
    Floats values(room / sizeof(float), -1);
    read(buffer, values.data(), room, layout);
    return values;
  }

  LoadedExecutable *compile(std::string_view text, const Integers &ids) {
    std::string options;
    {
      protozero::pbf_writer all(options);
      protozero::pbf_writer build(all, 3);
      protozero::pbf_writer assignment(build, 9);
      for (const int64_t &id : ids)
        protozero::pbf_writer(assignment, 3).add_packed_int64(1, &id, &id + 1);
    }
    abi::Program program{{}, abi::listOf(text), abi::listOf(std::string_view("mlir"))};
    abi::Compile arguments{{{}, client}, &program, abi::listOf(options)};
    return own("LoadedExecutable", call("Client_Compile", arguments).executable);
  }

  /// For a program of one input and one output, on each of its devices.
  std::vector<Buffer *> run(LoadedExecutable *executable, const std::vector<Buffer *> &inputs) {
    std::vector<Buffer *> outputs(inputs.size());
    std::vector<Buffer *const *> inputRows;
    std::vector<Buffer **> outputRows;
    for (size_t row = 0; row < inputs.size(); ++row) {
      inputRows.push_back(&inputs[row]);
      outputRows.push_back(&outputs[row]);
    }
    abi::ExecuteOptions options = {};
    call("LoadedExecutable_Execute",
         abi::Execute{{{}, executable}, &options, abi::listOf(inputRows), 1, outputRows.data()});
    for (Buffer *output : outputs)
      own("Buffer", output);
    return outputs;
  }

  Client *client;
  abi::List<Device *const> devices;

private:
  std::vector<std::function<void()>> cleanUps;
};

} // namespace ingot::pjrt::test
