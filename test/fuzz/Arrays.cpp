// .npy, .npz and ONNX .pb files.

#include "runtime/formats/Npy.h"
#include "runtime/formats/Npz.h"
#include "runtime/formats/OnnxTensor.h"
#include "test/fuzz/Fuzzer.h"

using namespace ingot::fuzz;
using namespace ingot::runtime;

static void check(const StatusOr<Array> &array) {
  if (!array.ok())
    return;
  StatusOr<uint64_t> size = denseByteSize(array->type, array->shape);
  require(size.ok() && *size == array->data.size(), "an array has the bytes of its shape");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Bytes file = asBytes(data, size);
  check(parseNpy(file));
  check(parseOnnxTensor(file));
  if (auto members = listNpz(file); members.ok())
    for (const NpzMember &member : *members)
      check(readNpzMember(member));
  return 0;
}
