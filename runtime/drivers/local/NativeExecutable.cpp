#include "runtime/drivers/local/NativeExecutable.h"

#include "runtime/drivers/local/ElfImage.h"
#include "runtime/hal/LocalExecutable.h"

#include <utility>
#include <vector>

namespace ingot::runtime {
namespace {

using Kernel = void (*)(void *const *bindings, const int64_t *scalars, void *scratch, int64_t begin,
                        int64_t end);

class NativeExecutable final : public LocalExecutable {
public:
  NativeExecutable(ExecutableSpec spec, Ref<Blob> code, std::vector<Kernel> kernels)
      : LocalExecutable(std::move(spec)), code(std::move(code)), kernels(std::move(kernels)) {}

  Status run(const LocalDispatch &dispatch, std::span<std::byte> scratch, int64_t begin,
             int64_t end) const override {
    kernels[dispatch.ordinal](dispatch.bindings.data(), dispatch.scalars.data(), scratch.data(),
                              begin, end);
    return {};
  }

private:
  Ref<Blob> code;
  std::vector<Kernel> kernels;
};

} // namespace

StatusOr<Ref<Executable>> loadNativeExecutable(ExecutableSpec spec) {
  ElfImage image;
  if (!spec.exports.empty()) {
    INGOT_TRY_ASSIGN(image, ElfImage::load(spec.binary));
  }
  std::vector<Kernel> kernels;
  for (const ExportInfo &kernel : spec.exports) {
    auto function = image.functions.find(kernel.name);
    if (function == image.functions.end())
      return invalidModule("it has no function ", quote(kernel.name));
    kernels.push_back(reinterpret_cast<Kernel>(function->second));
  }
  return makeRef<NativeExecutable>(std::move(spec), std::move(image.pages), std::move(kernels));
}

} // namespace ingot::runtime
