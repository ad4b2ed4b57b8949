#pragma once

#include <cstddef>

namespace ingot::runtime::vmvx {

/// C[m][n] = A[m][k] * B[k][n], added to C if `accumulate`. B and C are dense.
struct Product {
  const float *a = nullptr;
  const float *b = nullptr;
  float *c = nullptr;
  size_t aStride = 0;
  size_t m = 0;
  size_t n = 0;
  size_t k = 0;
  bool accumulate = false;
};

void matmul(const Product &product);

} // namespace ingot::runtime::vmvx
