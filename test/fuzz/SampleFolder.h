#pragma once

#include "runtime/base/File.h"
#include "runtime/formats/Npy.h"
#include "test/fuzz/Fuzzer.h"

#include <filesystem>

namespace ingot::fuzz {

/// A temporary folder with files that inputs can name: data.bin, a.npy, and the same as a.npz.
class SampleFolder {
public:
  SampleFolder() {
    require(mkdtemp(path.data()) != nullptr, "there is a temporary folder");
    runtime::Array array = std::move(*runtime::Array::zeros(runtime::ElementType::F32, {{4, 4}}));
    require(runtime::writeFile(path + "/data.bin", {array.data}).ok() &&
                runtime::writeNpy(path + "/a.npy", array).ok() &&
                runtime::writeNpy(path + "/a.npz", array).ok(),
            "the samples are written");
  }
  SampleFolder(const SampleFolder &) = delete;
  SampleFolder &operator=(const SampleFolder &) = delete;
  ~SampleFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path = std::filesystem::temp_directory_path() / "ingot-fuzz-XXXXXX";
};

} // namespace ingot::fuzz
