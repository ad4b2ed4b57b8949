#include "runtime/vmvx/Executable.h"

#include "runtime/format/Module.fbs.h"
#include "runtime/hal/LocalExecutable.h"
#include "runtime/vm/Program.h"
#include "runtime/vmvx/KernelInterpreter.h"

#include <cstring>
#include <utility>
#include <vector>

namespace ingot::runtime::vmvx {
namespace {

class BytecodeExecutable final : public LocalExecutable {
public:
  BytecodeExecutable(ExecutableSpec spec, std::vector<uint64_t> bytes, vm::Program program)
      : LocalExecutable(std::move(spec)), bytes(std::move(bytes)), program(program) {}

  Status run(const LocalDispatch &dispatch, std::span<std::byte> scratch, int64_t begin,
             int64_t end) const override {
    return KernelInterpreter(program, dispatch, scratch).runWorkgroups(begin, end);
  }

private:
  /// What `program` refers to.
  std::vector<uint64_t> bytes;
  vm::Program program;
};

} // namespace

StatusOr<Ref<Executable>> load(ExecutableSpec spec) {
  // FlatBuffers needs 8-byte alignment, which a binary inside a module lacks.
  std::vector<uint64_t> bytes(spec.binary.size() / sizeof(uint64_t) + 1);
  if (!spec.binary.empty())
    std::memcpy(bytes.data(), spec.binary.data(), spec.binary.size());
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t *>(bytes.data()),
                                 spec.binary.size());
  if (!verifier.VerifyBuffer<format::Program>(nullptr))
    return invalidModule("the vmvx executable is malformed");
  const auto &source = *flatbuffers::GetRoot<format::Program>(bytes.data());
  INGOT_TRY_ASSIGN(vm::Program program, vm::Program::verify(source, format::Group::Kernel));

  for (uint32_t ordinal = 0; ordinal < spec.exports.size(); ++ordinal) {
    const ExportInfo &info = spec.exports[ordinal];
    if (ordinal >= program.functionCount() ||
        program.function(ordinal).scalar_parameters() != KernelInterpreter::parameterCount(info))
      return invalidModule("the vmvx executable has no function that fits ", quote(info.name));
  }
  return makeRef<BytecodeExecutable>(std::move(spec), std::move(bytes), program);
}

} // namespace ingot::runtime::vmvx
