#include "test/unit/bytecode/Kernel.h"

#include <gtest/gtest.h>

#include <numeric>

namespace ingot::test {
namespace {

using Integers = std::vector<int64_t>;

/// A kernel of two i64 bindings, `%in` and `%out`, and the scalar `%n`. `%c0` is 0 and `%c1` is 1.
std::string kernelOf(const std::string &body, const std::string &helpers = "") {
  return R"(
    func.func @kernel(%in: memref<?xi64>, %out: memref<?xi64>, %scratch: memref<?xi8>, %n: index,
                      %c0: index, %c1: index) {)" +
         body + "\nreturn }" + helpers;
}

Integers run(const std::string &kernel, Integers in, size_t outSize, int64_t n) {
  Integers out(outSize, -1);
  EXPECT_EQ(runKernel(kernel, {asBinding(in), asBinding(out)}, {n}), "ok");
  return out;
}

TEST(Kernel, RotatesLoopArgumentsAllAtOnce) {
  std::string kernel = kernelOf(R"(
    %x = memref.load %in[%c0] : memref<?xi64>
    %y = memref.load %in[%c1] : memref<?xi64>
    %r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %y, %c = %x) -> (i64, i64, i64) {
      %sum = arith.addi %c, %y : i64
      scf.yield %b, %a, %sum : i64, i64, i64
    }
    memref.store %r#0, %out[%c0] : memref<?xi64>
    %both = arith.addi %r#1, %r#2 : i64
    memref.store %both, %out[%c1] : memref<?xi64>)");
  EXPECT_EQ(run(kernel, {1, 10}, 2, 0), (Integers{1, 11}));
  EXPECT_EQ(run(kernel, {1, 10}, 2, 3), (Integers{10, 32}));
}

TEST(Kernel, RunsWhileLoopsBranchesAndCalls) {
  std::string collatz = kernelOf(R"(
    %r:2 = scf.while (%x = %n, %steps = %c0) : (index, index) -> (index, index) {
      %more = arith.cmpi ne, %x, %c1 : index
      scf.condition(%more) %steps, %x : index, index
    } do {
    ^body(%steps: index, %x: index):
      %next = func.call @next(%x) : (index) -> index
      %counted = arith.addi %steps, %c1 : index
      scf.yield %next, %counted : index, index
    }
    %steps = arith.index_cast %r#0 : index to i64
    memref.store %steps, %out[%c0] : memref<?xi64>)",
                                 R"(
    func.func private @next(%x: index) -> index {
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %parity = arith.andi %x, %c1 : index
      %r = scf.index_switch %parity -> index
      case 0 {
        %half = arith.shrui %x, %c1 : index
        scf.yield %half : index
      }
      default {
        %triple = arith.muli %x, %c3 : index
        %next = arith.addi %triple, %c1 : index
        scf.yield %next : index
      }
      return %r : index
    })");
  EXPECT_EQ(run(collatz, {}, 1, 27), Integers{111});
}

TEST(Kernel, TouchesOnlyActiveLanes) {
  std::string kernel = kernelOf(R"(
    %mask = vector.create_mask %n : vector<4xi1>
    %other = arith.constant dense<7> : vector<4xi64>
    %v = vector.maskedload %in[%c0], %mask, %other
        : memref<?xi64>, vector<4xi1>, vector<4xi64> into vector<4xi64>
    %holes = arith.constant dense<[true, false, true, true]> : vector<4xi1>
    vector.maskedstore %out[%c1], %holes, %v : memref<?xi64>, vector<4xi1>, vector<4xi64>)");
  EXPECT_EQ(run(kernel, {1, 2, 3}, 5, 3), (Integers{-1, 1, -1, 3, 7}));
  EXPECT_EQ(run(kernel, {}, 5, -2), (Integers{-1, 7, -1, 7, 7}));
}

TEST(Kernel, GathersAndScattersThroughTheScratch) {
  std::string kernel = kernelOf(R"(
    %view = memref.view %scratch[%n][%c1] : memref<?xi8> to memref<?xi64>
    %all = arith.constant dense<true> : vector<3xi1>
    %order = arith.constant dense<[2, 0, 1]> : vector<3xi32>
    %v = vector.load %in[%c0] : memref<?xi64>, vector<3xi64>
    vector.scatter %view[%c1] [%order], %all, %v
        : memref<?xi64>, vector<3xi32>, vector<3xi1>, vector<3xi64>
    %lanes = vector.step : vector<3xindex>
    %w = vector.gather %view[%c1] [%lanes], %all, %v
        : memref<?xi64>, vector<3xindex>, vector<3xi1>, vector<3xi64> into vector<3xi64>
    vector.store %w, %out[%c0] : memref<?xi64>, vector<3xi64>)");
  EXPECT_EQ(run(kernel, {10, 20, 30}, 3, 992), (Integers{20, 30, 10}));
  Integers three(3);
  EXPECT_EQ(runKernel(kernel, {asBinding(three), asBinding(three)}, {993}),
            "kernel 'kernel': scatter.i64 reaches outside its binding");
}

TEST(Kernel, ReducesStripsOfEveryLength) {
  for (int64_t lanes = 1; lanes <= 64; ++lanes) {
    std::string type = "vector<" + std::to_string(lanes) + "xi64>";
    Integers values(lanes);
    std::iota(values.begin(), values.end(), 1);
    std::string kernel = kernelOf("%v = vector.load %in[%c0] : memref<?xi64>, " + type +
                                  "%first = vector.extract %v[0] : i64 from " + type +
                                  "%sum = vector.reduction <add>, %v, %first : " + type +
                                  " into i64 memref.store %sum, %out[%c0] : memref<?xi64>");
    EXPECT_EQ(run(kernel, values, 1, 0), Integers{1 + lanes * (lanes + 1) / 2});
  }
}

TEST(Kernel, FailsOutsideABinding) {
  std::string kernel = kernelOf("%v = vector.load %in[%n] : memref<?xi64>, vector<2xi64>");
  Integers three(3);
  EXPECT_EQ(runKernel(kernel, {asBinding(three), {}}, {1}), "ok");
  for (int64_t index : Integers{2, -1, int64_t{1} << 61})
    EXPECT_EQ(runKernel(kernel, {asBinding(three), {}}, {index}),
              "kernel 'kernel': load.i64 reaches outside its binding");
}

TEST(Kernel, MultipliesMatrices) {
  std::string kernel = R"(
    func.func @kernel(%a: memref<?xf32>, %b: memref<?xf32>, %c: memref<?xf32>, %s: memref<?xi8>,
                      %stride: index, %m: index, %n: index, %k: index, %add: i1, %c0: index,
                      %c1: index) {
      call @vmvx.matmul(%a, %c1, %stride, %b, %c0, %c, %c0, %m, %n, %k, %add) : (memref<?xf32>,
          index, index, memref<?xf32>, index, memref<?xf32>, index, index, index, index, i1) -> ()
      return
    }
    func.func private @vmvx.matmul(memref<?xf32>, index, index, memref<?xf32>, index,
                                   memref<?xf32>, index, index, index, index, i1))";
  for (auto [m, n, k, add] :
       {std::array<int64_t, 4>{7, 23, 5, 1}, {12, 64, 9, 0}, {1, 1, 1, 0}, {3, 8, 0, 0}}) {
    int64_t stride = k + 2;
    std::vector<float> a(1 + (m - 1) * stride + k), b(k * n), c(m * n, 3), expected(m * n);
    std::iota(a.begin(), a.end(), -4.0F);
    std::iota(b.begin(), b.end(), -9.0F);
    for (int64_t index = 0; index < m * n; ++index) {
      expected[index] = add ? c[index] : 0;
      for (int64_t depth = 0; depth < k; ++depth)
        expected[index] += a[1 + index / n * stride + depth] * b[depth * n + index % n];
    }
    EXPECT_EQ(runKernel(kernel, {asBinding(a), asBinding(b), asBinding(c)}, {stride, m, n, k, add}),
              "ok");
    EXPECT_EQ(c, expected);
    EXPECT_EQ(
        runKernel(kernel, {asBinding(a), asBinding(b), asBinding(c)}, {stride, m, n, k + 1, add}),
        "kernel 'kernel': matmul.f32 reaches outside its binding");
  }
}

} // namespace
} // namespace ingot::test
