// The table of functions that the framework calls.
#pragma once

#include "runtime/base/Status.h"
#include "tools/client/Handles.h"
#include "tools/ingot-pjrt/Abi.h"

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>

namespace ingot::pjrt {

using namespace client;

struct Error {
  abi::Code code;
  std::string message;
};

/// Null for success. The framework frees it.
Error *makeError(const Status &status);

/// A function that is not defined reports that it is unimplemented.
class Table {
public:
  /// `body` takes the function's structure, and returns a Status or nothing.
  template <typename Body>
  void define(std::string_view name, Body body) {
    defineAs(name, body, &Body::operator());
  }

  /// For a function of one object. `body` takes that, and what it returns is the result.
  template <typename Body>
  void query(std::string_view name, Body body) {
    queryAs(name, body, &Body::operator());
  }

  template <typename Object>
  void destroy(std::string_view name) {
    define(name, [](abi::Action<Object> &call) { delete call.self; });
  }

  Error *call(size_t index, abi::Header &arguments) const;

private:
  struct Entry {
    size_t size = 0;
    std::function<Status(abi::Header &)> body;
  };

  Entry &find(std::string_view name);

  template <typename Body, typename Outcome, typename Arguments>
  void defineAs(std::string_view name, Body body, Outcome (Body::*)(Arguments &) const) {
    find(name) = {sizeof(Arguments), [body](abi::Header &header) -> Status {
                    if constexpr (std::is_void_v<Outcome>)
                      return body(static_cast<Arguments &>(header)), Status();
                    else
                      return body(static_cast<Arguments &>(header));
                  }};
  }

  template <typename Body, typename Result, typename Object>
  void queryAs(std::string_view name, Body body, Result (Body::*)(Object &) const) {
    if constexpr (std::is_void_v<Result> || std::is_same_v<Result, Status>)
      define(name, [body](abi::Action<Object> &call) { return body(*call.self); });
    else
      define(name, [body](abi::Query<Object, Result> &call) { call.result = body(*call.self); });
  }

  std::array<Entry, abi::functionNames.size()> entries;
};

void defineEvents(Table &table);
void defineClients(Table &table);
void defineBuffers(Table &table);
void defineExecutables(Table &table);

} // namespace ingot::pjrt
