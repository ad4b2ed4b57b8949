#include "compiler/FileKind.h"

#include "compiler/stablehlo/Text.h"
#include "runtime/format/FileLayout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <string_view>

using llvm::StringRef;

namespace ingot {
namespace {

struct Signature {
  size_t offset;
  std::string_view bytes;
  const char *explanation;
};

} // namespace

static constexpr const char *kIreeModule =
    "is a module compiled by IREE; give Ingot the ONNX or MLIR model that it was compiled from";
static constexpr const char *kCheckpoint =
    "is a PyTorch checkpoint; export the model with torch.onnx.export";
static constexpr const char *kOtherStablehlo =
    "is StableHLO, of which Ingot reads only the generic form; in Python, write "
    "ingot.generic_form(its bytes) to a file, or run stablehlo-opt --mlir-print-op-generic";
static constexpr const char *kUtf16 = "is UTF-16 text; save it as UTF-8";
static constexpr const char *kWebPage = "is a web page, not a model; download the raw file";

static constexpr Signature kForeignSignatures[] = {
    {0,
     {format::magic.data(), format::magic.size()},
     "is already a compiled Ingot module; run it with ingot-run"},
    {0, "version https://git-lfs", "is a Git LFS pointer; fetch the model with 'git lfs pull'"},
    {4, "IREE", kIreeModule},
    {8, "IREE", kIreeModule},
    {0, "\x80\x02", kCheckpoint},
    {4, "TFL3", "is a TensorFlow Lite model; convert it to ONNX"},
    {4, "ORTM", "is in ONNX Runtime's own format; give Ingot the .onnx file that it was made from"},
    {0, "GGUF", "is a GGUF file, which holds weights but no graph; export the model to ONNX"},
    {8, "{\"", "is a safetensors file, which holds weights but no graph; export the model to ONNX"},
    {0, "\x89HDF", "is an HDF5 file; export the model to ONNX"},
    {0, "\x93NUMPY", "is a NumPy array, not a model"},
    {0, "\177ELF", "is a program or a library, not a model"},
    {0, "\x1f\x8b", "is compressed with gzip; unpack it first"},
    {0, "\xff\xfe", kUtf16},
    {0, "\xfe\xff", kUtf16},
    {0, "<!DOCTYPE", kWebPage},
    {0, "<!doctype", kWebPage},
    {0, "<html", kWebPage},
};

StringRef dropByteOrderMark(StringRef text) {
  text.consume_front("\xef\xbb\xbf");
  return text;
}

static bool isText(StringRef start) {
  return llvm::none_of(start, [](unsigned char c) { return c < ' ' && !llvm::isSpace(c); });
}

/// MLIR's parser recurses at each bracket, and would overflow the stack.
static bool nestsTooDeeply(StringRef text) {
  constexpr int kMaxDepth = 500;
  int depth = 0;
  for (size_t i = 0; i < text.size() && depth <= kMaxDepth; ++i) {
    StringRef rest = text.substr(i);
    if (rest.starts_with("//")) {
      i += rest.take_until([](char c) { return c == '\n' || c == '\r'; }).size();
    } else if (rest.front() == '"') {
      for (++i; i < text.size() && text[i] != '"'; ++i)
        i += text[i] == '\\';
    } else if (rest.starts_with("->") || rest.starts_with("<=") || rest.starts_with(">=")) {
      ++i;
    } else if (StringRef("([{<").contains(rest.front())) {
      ++depth;
    } else if (StringRef(")]}>").contains(rest.front())) {
      --depth;
    }
  }
  return depth > kMaxDepth;
}

static const char *explainArchive(StringRef start) {
  if (start.contains("module.fb"))
    return kIreeModule;
  if (start.contains(".pkl"))
    return kCheckpoint;
  return "is a zip archive, not a model; unpack it, or export the model to ONNX";
}

FileKind identifyFile(StringRef bytes) {
  StringRef start = bytes.take_front(1024);
  if (dropByteOrderMark(bytes).ltrim().empty())
    return {Format::Unreadable, "is empty"};
  if (start.starts_with("ML\xefR"))
    return stablehlo::isOtherForm(bytes) ? FileKind{Format::Unreadable, kOtherStablehlo}
                                         : FileKind{Format::MlirBytecode};

  bool text = isText(start);
  if (start.starts_with("PK\3\4"))
    return {Format::Unreadable, explainArchive(start)};
  for (const Signature &signature : kForeignSignatures)
    if ((signature.offset == 0 || !text) &&
        start.substr(signature.offset).starts_with(signature.bytes))
      return {Format::Unreadable, signature.explanation};

  // Writers put the fields of a protocol buffer in order, and a model's first is ir_version.
  if (start.front() == '\x08')
    return {Format::Onnx};
  if (!text)
    return {Format::Unreadable, "is not an ONNX model, MLIR text or MLIR bytecode"};
  if (start.ltrim().starts_with("{") && !start.contains("{-#"))
    return {Format::Unreadable, "is JSON, not an ONNX model or MLIR"};
  if (nestsTooDeeply(bytes))
    return {Format::Unreadable, "nests brackets over 500 deep; flatten it"};
  if (stablehlo::isOtherForm(bytes))
    return {Format::Unreadable, kOtherStablehlo};
  return {stablehlo::isGenericForm(bytes) ? Format::Stablehlo : Format::MlirText};
}

} // namespace ingot
