/* Runs a module that was compiled earlier. It needs only the runtime. */

#include "encode.h"

#include <ingot/runtime.h>

#include <stdio.h>

int main(int argc, char **argv) {
  if (argc < 3) {
    fputs("usage: deploy MODULE.ingot TOKEN_ID...\n", stderr);
    return 2;
  }
  ingot_module_t *module = NULL;
  int ok = succeeded(ingot_module_load_file(argv[1], &module)) &&
           encode(module, argv + 2, (size_t)argc - 2);
  ingot_module_release(module);
  return ok ? 0 : 1;
}
