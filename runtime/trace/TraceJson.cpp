// Both readers need the spans of a row to nest, so those of a device that overlap get further rows.
// Tracy also needs them in order, shows no names of processes, and names a plot after its key.
#include "runtime/trace/TraceJson.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

namespace ingot::runtime {
namespace {

using Event = Timeline::Event;

/// In the order of TraceKind.
constexpr std::array categories = {"load",       "call",   "work",     "wait",  "error",
                                   "submission", "kernel", "transfer", "memory"};

/// What goes between the quotes of a string. Bytes that are not UTF-8 become U+FFFD.
std::string escape(std::string_view text) {
  using nlohmann::json;
  std::string quoted = json(text).dump(-1, ' ', false, json::error_handler_t::replace);
  return quoted.substr(1, quoted.size() - 2);
}

std::string toMicroseconds(int64_t nanoseconds) {
  return concat(nanoseconds / 1000, '.', concat(1000 + (nanoseconds % 1000)).substr(1));
}

class Writer {
public:
  explicit Writer(const Timeline &timeline) : timeline(timeline), texts(timeline.texts.size()) {
    for (const auto &[text, number] : timeline.texts)
      texts[number] = escape(text);
  }

  std::string write() && {
    out = concat(R"({"displayTimeUnit":"ns","otherData":{"dropped_events":)", timeline.dropped,
                 R"(},"traceEvents":[)");
    addName("process_name", {hostProcess, hostProcess}, "threads");
    nameTracks();
    for (const Event &event : timeline.events)
      add(event);
    out.back() = '\n';
    out += "]}\n";
    return std::move(out);
  }

private:
  static constexpr uint32_t hostProcess = 1;

  /// All threads are rows of one process, and each device is a process of its own.
  struct Place {
    uint32_t process, row;
  };

  struct Row {
    Place place;
    bool holdsSubmissions;
    int64_t busyUntil;
  };

  struct Group {
    std::string name;
    uint32_t process;
    std::vector<Row> rows;
  };

  void nameTracks() {
    std::map<std::string_view, int> uses;
    for (const auto &[id, track] : timeline.tracks) {
      int use = ++uses[track.name];
      Group &group = groups[id];
      group.name = concat(escape(track.name), use > 1 ? concat(" #", use) : "");
      group.process = track.isDevice ? ++lastNumber : hostProcess;
      if (track.isDevice)
        addName("process_name", {group.process, group.process}, group.name);
    }
  }

  Place findRow(Group &group, const Event &event) {
    bool isSubmission = event.kind == TraceKind::Submission;
    auto row = std::ranges::find_if(group.rows, [&](const Row &row) {
      return group.process == hostProcess ||
             (row.holdsSubmissions == isSubmission && row.busyUntil <= event.begin);
    });
    if (row == group.rows.end()) {
      auto alike = std::ranges::count(group.rows, isSubmission, &Row::holdsSubmissions);
      row = group.rows.insert(row, {{group.process, ++lastNumber}, isSubmission, 0});
      addName("thread_name", row->place,
              concat(group.name, isSubmission ? " submissions" : "",
                     alike != 0 ? concat(", row ", alike + 1) : ""));
    }
    row->busyUntil = event.end;
    return row->place;
  }

  void add(const Event &event) {
    Group &group = groups.at(event.track);
    const std::string &name = texts[event.name], &detail = texts[event.detail];
    std::string when = concat(R"("cat":")", categories[static_cast<size_t>(event.kind)],
                              R"(","ts":)", toMicroseconds(event.begin));
    if (event.kind == TraceKind::Memory)
      return addLine('C', {group.process, group.process}, "memory", when, R"(,"args":{")",
                     group.name, R"( used_bytes":)", event.bytes, '}');
    if (event.kind == TraceKind::Error)
      return addLine('i', findRow(group, event), name, when, R"(,"s":"t")");

    // The readers round floats, which must not make a span reach into the one that follows it.
    int64_t duration = std::max<int64_t>(event.end - event.begin - 2, 0);
    std::string arguments;
    if (event.kind == TraceKind::Kernel)
      arguments = concat(R"(,"args":{"kernel":")", detail, R"("})");
    else if (event.kind == TraceKind::Transfer)
      arguments = concat(R"(,"args":{"bytes":)", event.bytes, '}');
    addLine('X', findRow(group, event),
            name.empty() || detail.empty() ? name + detail : concat(name, " (", detail, ')'), when,
            R"(,"dur":)", toMicroseconds(duration), arguments);
  }

  void addName(std::string_view of, Place place, std::string_view name) {
    addLine('M', place, of, R"("args":{"name":")", name, R"("})");
  }

  template <typename... Pieces>
  void addLine(char phase, Place place, std::string_view name, const Pieces &...fields) {
    out += concat('\n', R"({"ph":")", phase, R"(","pid":)", place.process, R"(,"tid":)", place.row,
                  R"(,"name":")", name, R"(",)", fields..., "},");
  }

  const Timeline &timeline;
  std::vector<std::string> texts;
  std::map<uint32_t, Group> groups;
  /// Processes and rows are numbered together, since Perfetto takes a row that has its process's
  /// number for the main thread.
  uint32_t lastNumber = hostProcess;
  std::string out;
};

} // namespace

std::string toTraceJson(Timeline &timeline) {
  std::ranges::sort(timeline.events, {},
                    [](const Event &event) { return std::tuple(event.begin, -event.end); });
  return Writer(timeline).write();
}

} // namespace ingot::runtime
