#include "compiler/Diagnostics.h"

#include "mlir/IR/Location.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"

#include <optional>

using namespace mlir;

namespace ingot {

/// A fault that every layer of a model shares would otherwise fill the screen.
static constexpr unsigned kMaxErrors = 100;
/// Upstream messages can quote a whole constant.
static constexpr size_t kMaxLineLength = 2000;

/// Valid UTF-8 of a bounded width with no control character, whatever the model holds. A newline
/// stays only before an indented line, so that a name cannot pass for a message of its own.
static std::string makePrintable(StringRef text) {
  std::string result;
  for (StringRef line : llvm::split(text, '\n')) {
    if (line.data() != text.data())
      result += line.starts_with(" ") ? "\n" : "\\x0a";
    for (unsigned char c : line.take_front(kMaxLineLength)) {
      if (c < ' ' || c == 0x7f)
        result += "\\x" + llvm::utohexstr(c, /*LowerCase=*/true, /*Width=*/2);
      else
        result += static_cast<char>(c);
    }
    if (line.size() > kMaxLineLength)
      result += "...";
  }
  return llvm::json::isUTF8(result) ? result : llvm::json::fixUTF8(result);
}

/// The name in a parser's complaint about an op, type or attribute of an unknown dialect. It is
/// empty for an op in generic form, where the complaint gives none.
static std::optional<StringRef> findUnknownDialect(StringRef text) {
  if (text.consume_front("Dialect `") && text.contains("' not found"))
    return text.split('\'').first;
  if (text.consume_front("dialect '") && text.contains("' is unknown"))
    return text.split('\'').first;
  if (text.contains("created with unregistered dialect"))
    return text.split('"').second.split('"').first;
  if (text.starts_with("operation being parsed with an unregistered dialect"))
    return "";
  return std::nullopt;
}

/// Rewords the upstream messages that speak of MLIR's machinery.
static std::string reword(StringRef text) {
  if (text.consume_front("failed to legalize operation '"))
    return ("Ingot cannot compile this use of '" + text.split('\'').first + "'").str();

  std::optional<StringRef> dialect = findUnknownDialect(text);
  if (!dialect)
    return text.str();
  return "Ingot does not read " +
         (dialect->empty() ? "this op's dialect; " : "the '" + dialect->str() + "' dialect; ") +
         (dialect == "torch" ? "export the model to ONNX, or lower it to linalg with torch-mlir"
                             : "lower it to func, arith, math, tensor, linalg and scf");
}

/// Notes that dump IR or advise someone who builds MLIR tools.
static bool isForCompilerAuthors(StringRef note) {
  return note.starts_with("see current operation") || note.starts_with("see existing live user") ||
         note.starts_with("Available dialects") || note.starts_with("Registered dialects");
}

static Message translate(const Diagnostic &diagnostic) {
  Message message{diagnostic.getSeverity(), makePrintable(reword(diagnostic.str()))};
  LocationAttr loc = diagnostic.getLocation();
  if (auto name = loc.findInstanceOf<NameLoc>())
    message.node = makePrintable(name.getName());
  if (auto position = loc.findInstanceOf<FileLineColLoc>()) {
    message.file = makePrintable(position.getFilename());
    message.line = position.getLine();
    message.column = position.getColumn();
  }
  return message;
}

static StringRef getLabel(DiagnosticSeverity severity) {
  switch (severity) {
  case DiagnosticSeverity::Note:
    return "note";
  case DiagnosticSeverity::Remark:
    return "remark";
  case DiagnosticSeverity::Warning:
    return "warning";
  case DiagnosticSeverity::Error:
    break;
  }
  return "error";
}

std::string Message::render() const {
  std::string text;
  llvm::raw_string_ostream os(text);
  if (line != 0)
    os << file << ':' << line << ':' << column << ": ";
  else if (!file.empty())
    os << file << ": ";
  os << getLabel(severity) << ": ";
  if (!node.empty() && !StringRef(body).contains("'" + node + "'"))
    os << "node '" << node << "': ";
  os << body;
  return text;
}

MessageReporter::MessageReporter(MLIRContext *context, MessageHandler handler)
    : handler(handler),
      registration(context, [this](Diagnostic &diagnostic) { report(diagnostic); }) {
  context->printOpOnDiagnostic(false);
}

void MessageReporter::report(const Diagnostic &diagnostic) {
  if (diagnostic.getSeverity() == DiagnosticSeverity::Error && ++errorCount > kMaxErrors) {
    if (errorCount == kMaxErrors + 1)
      handler({DiagnosticSeverity::Note, "further errors are not shown"});
    return;
  }
  handler(translate(diagnostic));
  for (const Diagnostic &note : diagnostic.getNotes())
    if (!isForCompilerAuthors(note.str()))
      handler(translate(note));
}

} // namespace ingot
