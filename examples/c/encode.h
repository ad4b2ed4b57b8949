#pragma once

#include <ingot/runtime.h>

/* If `status` is an error, prints and frees it, and returns 0. */
int succeeded(ingot_status_t *status);

/* Runs a text encoder, such as MiniLM, on `count` token ids in decimal, and prints one line with
 * the vector of each token. Returns 0 on failure. */
int encode(ingot_module_t *module, char *const *tokens, size_t count);
