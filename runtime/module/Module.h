#pragma once

#include "runtime/base/Blob.h"
#include "runtime/base/InputFile.h"
#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/format/FileLayout.h"
#include "runtime/format/Module.fbs.h"
#include "runtime/module/Signature.h"

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::runtime {

/// A module file whose header and constants have been verified. It is tied to no device, and never
/// changes.
class Module final : public RefCounted {
public:
  static StatusOr<Ref<Module>> open(const std::string &path, FileAccess access);
  /// `file` is aligned to `format::constantAlignment`. Messages call it `subject`.
  static StatusOr<Ref<Module>> load(Ref<Blob> file, std::string subject);

  /// "'model.ingot'", or "the module".
  const std::string &subject() const { return subjectName; }
  const format::Module &header() const { return *root; }
  uint64_t formatVersion() const { return preamble.version; }
  /// Of all but the constants.
  uint64_t checksum() const { return preamble.headerChecksum; }
  Bytes constants() const;
  /// The whole file.
  Bytes bytes() const { return file->bytes(); }
  std::span<const Signature> signatures() const { return functions; }

  /// Compares the constants with their checksum, as loading does.
  Status verifyConstants() const;
  /// Without a name, finds the only function, or else "main".
  StatusOr<size_t> findFunction(std::optional<std::string_view> name) const;

private:
  Module(Ref<Blob> file, std::string subject);

  Status readPreamble();
  Status readHeader();
  Status corrupt(std::string_view why) const;

  Ref<Blob> file;
  std::string subjectName;
  format::Preamble preamble = {};
  const format::Module *root = nullptr;
  std::vector<Signature> functions;
};

} // namespace ingot::runtime
