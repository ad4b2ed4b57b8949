#include "runtime/module/ForeignFile.h"

#include <algorithm>

namespace ingot::runtime {

using namespace std::string_view_literals;

static bool isIreeModule(std::string_view head) {
  // Its FlatBuffer may follow a size, or be the first member of a zip archive.
  return (head.size() >= 12 && (head.substr(4, 4) == "IREE" || head.substr(8, 4) == "IREE")) ||
         (head.starts_with("PK\3\4") && head.find("module.fb") != std::string_view::npos);
}

static bool isOnnxModel(std::string_view head) {
  // A ModelProto starts with its small ir_version, and goes on with one of its next fields.
  return head.size() >= 3 && head[0] == '\x08' && head[1] > 0 && head[1] < 64 &&
         "\x12\x1a\x22\x28\x32\x3a\x42"sv.find(head[2]) != std::string_view::npos;
}

static bool isMlir(std::string_view head) {
  auto mentions = [&](std::string_view word) { return head.find(word) != std::string_view::npos; };
  return head.starts_with("ML\xefR") ||
         (!mentions("\0"sv) && (mentions("func.func") || mentions("util.func") ||
                                mentions("module {") || mentions("module attributes")));
}

std::string_view explainForeignFile(Bytes file) {
  std::string_view head(reinterpret_cast<const char *>(file.data()),
                        std::min(file.size(), foreignFilePrefixSize));
  if (head.empty())
    return "is empty, not an Ingot module";
  if (head.starts_with("version https://git-lfs"))
    return "is a Git LFS pointer, not the file that it stands for; run 'git lfs pull'";
  if (isIreeModule(head))
    return "is an IREE module (.vmfb), which Ingot cannot run; compile its source with "
           "ingot-compile";
  if (isOnnxModel(head))
    return "is an ONNX model, not an Ingot module; compile it with ingot-compile first";
  if (isMlir(head))
    return "is MLIR, not an Ingot module; compile it with ingot-compile first";
  if (head.starts_with("\x93NUMPY"))
    return "is a NumPy array, not an Ingot module";
  if (head.substr(1).starts_with("INGOT"))
    return "is an Ingot module that was damaged by a transfer as text; copy it as binary";
  return "is not an Ingot module; ingot-compile makes one from a model";
}

} // namespace ingot::runtime
