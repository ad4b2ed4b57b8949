/* The header is C99, and the shared library serves a C program. */
#include "ingot/runtime.h"

int main(void) {
  const int64_t shape[] = {2};
  const float written[] = {1.5F, -2};
  float read[2] = {0, 0};
  ingot_tensor_t *tensor = NULL;
  if (ingot_runtime_api_version() != INGOT_RUNTIME_API_VERSION ||
      ingot_tensor_create(NULL, INGOT_ELEMENT_F32, shape, 1, written, sizeof written, &tensor) ||
      ingot_tensor_read(tensor, read, sizeof read))
    return 1;
  ingot_tensor_release(tensor);
  return read[0] == written[0] && read[1] == written[1] ? 0 : 1;
}
