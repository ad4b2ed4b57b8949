// .safetensors, .gguf and .irpa files.

#include "runtime/parameters/Archives.h"
#include "test/fuzz/Fuzzer.h"

using namespace ingot::fuzz;
using namespace ingot::runtime;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Bytes file = asBytes(data, size);
  // No folder can have this path, so an entry that names another file finds none.
  StatusOr<Archive> archive =
      readArchive(makeRef<InputFile>("/dev/null/weights", makeRef<Blob>(file, nullptr)));
  if (!archive.ok())
    return 0;
  for (const StoredWeight &weight : *archive) {
    if (!weight.fault.ok() || weight.size == 0)
      continue;
    require(weight.data.size != 0 && weight.size % weight.data.size == 0,
            "a weight's bytes fill it");
    require(weight.data.offset <= size && weight.data.size <= size - weight.data.offset,
            "a weight lies inside its file");
  }
  return 0;
}
