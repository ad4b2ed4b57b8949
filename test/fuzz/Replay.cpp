// Stands in for libFuzzer's main: gives the fuzzer each file that is named.

#include "runtime/base/File.h"
#include "test/fuzz/Fuzzer.h"

int main(int argc, char **argv) {
  for (const char *path : std::span(argv, argc).subspan(1)) {
    std::fprintf(stderr, "Running: %s\n", path);
    auto file = ingot::runtime::mapFile(path);
    ingot::fuzz::require(file.ok(), "the file can be read");
    std::span bytes = (*file)->bytes();
    LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t *>(bytes.data()), bytes.size());
  }
}
