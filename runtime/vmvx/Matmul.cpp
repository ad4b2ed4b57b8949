#include "runtime/vmvx/Matmul.h"

#include <array>
#include <cstring>

namespace ingot::runtime::vmvx {
namespace {

/// The width that every 64-bit processor has.
using Quad [[gnu::vector_size(16)]] = float;

template <typename Lanes>
Lanes load(const float *from) {
  Lanes value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

/// Computes `rows` rows of `vectors` vectors of C, keeping their sums in registers.
template <size_t rows, size_t vectors, typename Lanes>
void computeTile(const Product &p, size_t row, size_t column) {
  constexpr size_t width = sizeof(Lanes) == sizeof(float) ? 1 : 4;
  auto inC = [&](size_t i, size_t j) { return p.c + (row + i) * p.n + column + j * width; };
  std::array<Lanes, rows * vectors> sums{};
  for (size_t depth = 0; depth < p.k; ++depth) {
    const float *b = p.b + depth * p.n + column;
#pragma GCC unroll 4
    for (size_t i = 0; i < rows; ++i) {
      float a = p.a[(row + i) * p.aStride + depth];
#pragma GCC unroll 4
      for (size_t j = 0; j < vectors; ++j)
        sums[i * vectors + j] += a * load<Lanes>(b + j * width);
    }
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < rows; ++i)
#pragma GCC unroll 4
    for (size_t j = 0; j < vectors; ++j) {
      Lanes sum = sums[i * vectors + j];
      if (p.accumulate)
        sum += load<Lanes>(inC(i, j));
      std::memcpy(inC(i, j), &sum, sizeof sum);
    }
}

template <size_t rows>
void computeRows(const Product &p, size_t row) {
  size_t column = 0;
  for (; column + 16 <= p.n; column += 16)
    computeTile<rows, 4, Quad>(p, row, column);
  for (; column + 4 <= p.n; column += 4)
    computeTile<rows, 1, Quad>(p, row, column);
  for (; column < p.n; ++column)
    computeTile<rows, 1, float>(p, row, column);
}

} // namespace

void matmul(const Product &product) {
  // Eight sums, four vectors of B and the temporaries fit the sixteen registers of SSE2.
  size_t row = 0;
  for (; row + 2 <= product.m; row += 2)
    computeRows<2>(product, row);
  if (row < product.m)
    computeRows<1>(product, row);
}

} // namespace ingot::runtime::vmvx
