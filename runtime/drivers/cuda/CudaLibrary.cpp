#include "runtime/drivers/cuda/CudaLibrary.h"

#include <array>

namespace ingot::runtime {

static StatusOr<CudaLibrary> openLibrary() {
  // The name without a version may be the toolkit's stub, which only serves to link against.
  const std::array<std::string, 1> files = {"libcuda.so.1"};
  INGOT_TRY_ASSIGN(VendorLibrary library, VendorLibrary::open("INGOT_CUDA_LIBRARY", files,
                                                              "NVIDIA's driver, 525 or later"));
  CudaLibrary functions;
  INGOT_CUDA_FUNCTIONS(INGOT_FIND_FUNCTION)
  return functions;
}

StatusOr<const CudaLibrary *> CudaLibrary::get() { return openOnce<CudaLibrary, openLibrary>(); }

Status CudaLibrary::check(CUresult result, const char *name) const {
  if (result == CUDA_SUCCESS)
    return {};
  const char *code = nullptr, *words = nullptr;
  if (cuGetErrorName(result, &code) != CUDA_SUCCESS ||
      cuGetErrorString(result, &words) != CUDA_SUCCESS)
    return error(StatusCode::DeviceError, name, " gave error ", static_cast<int>(result));
  return vendorError(result == CUDA_ERROR_OUT_OF_MEMORY, name, code, words);
}

} // namespace ingot::runtime
