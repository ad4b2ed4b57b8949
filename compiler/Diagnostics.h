#pragma once

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <string>

namespace ingot {

/// A diagnostic in the terms of the user's model.
struct Message {
  mlir::DiagnosticSeverity severity;
  std::string body;
  std::string node;
  std::string file;
  unsigned line = 0;
  unsigned column = 0;

  /// Such as "error: node 'conv1': ..." or "model.mlir:3:8: error: ...".
  std::string render() const;
};

using MessageHandler = llvm::function_ref<void(const Message &)>;

/// While it lives, turns a context's diagnostics into messages, one at a time.
class MessageReporter {
public:
  MessageReporter(mlir::MLIRContext *context, MessageHandler handler);

  bool hasReportedError() const { return errorCount > 0; }

private:
  void report(const mlir::Diagnostic &diagnostic);

  MessageHandler handler;
  unsigned errorCount = 0;
  mlir::ScopedDiagnosticHandler registration;
};

} // namespace ingot
