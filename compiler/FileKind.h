#pragma once

#include "llvm/ADT/StringRef.h"

#include <cstdint>

namespace ingot {

enum class Format : uint8_t { Onnx, MlirText, MlirBytecode, Stablehlo, Unreadable };

struct FileKind {
  Format format;
  /// For a file that cannot be read, a sentence's predicate that says what it is and what to do
  /// instead.
  llvm::StringRef explanation;
};

/// Judges a file by its content, never by its name.
FileKind identifyFile(llvm::StringRef bytes);

/// `text` without the mark that some editors put before UTF-8.
llvm::StringRef dropByteOrderMark(llvm::StringRef text);

} // namespace ingot
