#pragma once

#include "runtime/base/Blob.h"
#include "runtime/base/Ref.h"
#include "runtime/base/Status.h"
#include "runtime/format/Module.fbs.h"
#include "runtime/parameters/Archives.h"

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::runtime {

/// The weights of some files, by scope and name.
class Parameters final : public RefCounted {
public:
  Status addFile(const std::string &scope, const std::string &path, FileAccess access);

  /// Finds the weight for `parameter`, and checks its type and size without reading its bytes.
  StatusOr<const StoredWeight *> find(const format::Parameter &parameter) const;
  /// Reads the bytes of the weight for `parameter`, aligned to its element type.
  StatusOr<Ref<Blob>> read(const format::Parameter &parameter) const;

private:
  struct Found {
    StoredWeight weight;
    std::string path;
  };
  struct Scope {
    std::vector<std::string> paths;
    std::multimap<std::string, Found, std::less<>> weights;
  };

  Status explainAbsence(std::string_view scope, std::string_view name) const;

  std::map<std::string, Scope, std::less<>> scopes;
};

} // namespace ingot::runtime
