/* Kernels in the native CPU ABI. A workgroup is one 32-bit element. */
#include <stdint.h>

#define KERNEL(name)                                                                               \
  void name(void *const *bindings, const int64_t *scalars, void *scratch, int64_t begin,           \
            int64_t end)

/* result = a + b * scalar */
KERNEL(addScaled) {
  const int32_t *a = bindings[0], *b = bindings[1];
  int32_t *result = bindings[2];
  for (int64_t index = begin; index < end; ++index)
    result[index] = a[index] + b[index] * (int32_t)scalars[0];
}

/* Writes 1 where `scalar` words of scratch were aligned and nobody else wrote to them. */
KERNEL(probeScratch) {
  int32_t *result = bindings[0];
  volatile int64_t *words = scratch;
  for (int64_t index = begin; index < end; ++index) {
    result[index] = (uintptr_t)scratch % 64 == 0;
    for (int64_t word = 0; word < scalars[0]; ++word)
      words[word] = index;
    for (int64_t word = 0; word < scalars[0]; ++word)
      result[index] &= words[word] == index;
  }
}

/* Reads through pointers that the loader has to relocate. */
static const int32_t seven = 7;
const int32_t nine = 9;
static const int32_t *const volatile table[] = {&seven, &nine};

KERNEL(lookUp) {
  int32_t *result = bindings[0];
  for (int64_t index = begin; index < end; ++index)
    result[index] = *table[index % 2];
}
