#include "tools/ingot-pjrt/Program.h"

#include <algorithm>
#include <map>
#include <utility>

namespace ingot::pjrt {

constexpr std::string_view bytecodeMagic = "ML\xefR";

StatusOr<Program> readProgram(const abi::Program &program, Reader reader, bool withLocations) {
  if (viewOf(program.format) != "mlir")
    return invalidArgument("Ingot compiles StableHLO, not programs of format ",
                           quote(viewOf(program.format)));
  if (!viewOf(program.code).starts_with(bytecodeMagic))
    return Program{std::string(viewOf(program.code))};
  if (!reader)
    return invalidArgument("only jaxlib can decode StableHLO bytecode: load the plugin through "
                           "the 'ingot' Python package, or pass text in the generic form");

  using Fields = std::map<std::string, std::string>;
  Fields fields;
  auto put = [](void *sink, const char *name, const char *value, size_t size) {
    (*static_cast<Fields *>(sink))[name].assign(value, size);
  };
  reader(program.code.data, program.code.size, withLocations, put, &fields);
  if (!fields.contains("text"))
    return runtime::error(runtime::StatusCode::Aborted, fields["error"]);
  return Program{std::move(fields["text"]), fields["name"], splitWords(fields["results"], " ")};
}

std::vector<std::string> splitWords(std::string_view text, std::string_view separators) {
  std::vector<std::string> words;
  while (!text.empty()) {
    size_t size = std::min(text.find_first_of(separators), text.size());
    if (size != 0)
      words.emplace_back(text.substr(0, size));
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return words;
}

} // namespace ingot::pjrt
