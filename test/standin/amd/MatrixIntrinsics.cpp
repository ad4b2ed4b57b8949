// MFMA and WMMA. Lane `l` holds part of row `l % edge` of A, and of that column of B and of D.
#include "test/standin/amd/Intrinsics.h"
#include "test/standin/engine/Collective.h"
#include "test/standin/engine/Workgroup.h"

namespace ingot::standin::amd {
namespace {

using enum Element;

/// Where the operands are among a call's bytes.
struct Operands {
  size_t a, b, c;
  /// The elements of `a` or `b`.
  unsigned count;
};

void multiply(Wave wave, Element element, unsigned edge, unsigned depth, Operands at,
              unsigned (*getRow)(unsigned lane, unsigned sum)) {
  MatrixProduct product(element);
  size_t size = getBytes(element);
  for (unsigned lane = 0; lane < wave.size(); ++lane) {
    const std::byte *operands = wave[lane]->operands;
    for (unsigned index = 0; index < at.count; ++index) {
      unsigned k = (lane / edge * at.count + index) % depth;
      product.setLeft(lane % edge, k, operands + at.a + index * size);
      product.setRight(k, lane % edge, operands + at.b + index * size);
    }
  }
  for (unsigned lane = 0; lane < wave.size(); ++lane)
    for (size_t sum = 0; sum < size_t{edge} * edge / wave.size(); ++sum)
      product.addTo(wave[lane]->result + sum * 4, wave[lane]->operands + at.c + sum * 4,
                    getRow(lane, sum), lane % edge, depth);
}

template <Element Type, unsigned Edge, unsigned Depth>
void mfma(Wave wave) {
  constexpr unsigned count = Edge * Depth / 64;
  constexpr size_t bytes = count * getBytes(Type);
  for (size_t modifier : {4, 8, 12})
    if (wave[0]->read<uint32_t>(wave[0]->operandBytes - modifier) != 0)
      Workgroup::getRunning().stop("broadcasts an operand of MFMA, which is not modelled");
  multiply(wave, Type, Edge, Depth, {0, bytes, 2 * bytes, count},
           [](unsigned lane, unsigned sum) { return sum / 4 * 8 + lane / Edge * 4 + sum % 4; });
}

/// Integer operands each follow a flag that says they are signed, and a flag to clamp comes last.
template <Element Type>
void wmma(Wave wave) {
  constexpr size_t flag = Type == I8 ? 1 : 0;
  Workgroup &group = Workgroup::getRunning();
  size_t bytes = (wave[0]->operandBytes - 3 * flag - 32) / 2;
  Operands at{flag, 2 * flag + bytes, 2 * (flag + bytes),
              static_cast<unsigned>(bytes / getBytes(Type))};
  auto isSet = [&](size_t offset) { return wave[0]->read<uint8_t>(offset) != 0; };
  if (flag && (!isSet(at.a - 1) || !isSet(at.b - 1) || isSet(at.c + 32)))
    group.stop("uses unsigned or clamped WMMA, which is not modelled");
  if (at.count == 8)
    return multiply(wave, Type, 16, 16, at,
                    [](unsigned lane, unsigned sum) { return lane / 16 * 8 + sum; });

  for (unsigned lane = 0; lane < 16; ++lane)
    if (std::memcmp(wave[lane]->operands, wave[lane + 16]->operands, at.c) != 0)
      group.stop("gives WMMA operands in lane %u that lane %u does not repeat", lane, lane + 16);
  multiply(wave, Type, 16, 16, at, [](unsigned lane, unsigned sum) { return 2 * sum + lane / 16; });
}

} // namespace

std::vector<Intrinsic> getMatrixIntrinsics() {
  return {
      modelCollective<mfma<F32, 16, 4>>("llvm.amdgcn.mfma.f32.16x16x4f32"),
      modelCollective<mfma<F16, 16, 16>>("llvm.amdgcn.mfma.f32.16x16x16f16"),
      modelCollective<mfma<F16, 16, 32>>("llvm.amdgcn.mfma.f32.16x16x32.f16"),
      modelCollective<mfma<F16, 32, 8>>("llvm.amdgcn.mfma.f32.32x32x8f16"),
      modelCollective<mfma<BF16, 16, 8>>("llvm.amdgcn.mfma.f32.16x16x8bf16"),
      modelCollective<mfma<BF16, 16, 16>>("llvm.amdgcn.mfma.f32.16x16x16bf16.1k"),
      modelCollective<mfma<BF16, 16, 32>>("llvm.amdgcn.mfma.f32.16x16x32.bf16"),
      modelCollective<mfma<I8, 16, 16>>("llvm.amdgcn.mfma.i32.16x16x16i8"),
      modelCollective<mfma<I8, 16, 32>>("llvm.amdgcn.mfma.i32.16x16x32.i8"),
      modelCollective<mfma<I8, 16, 64>>("llvm.amdgcn.mfma.i32.16x16x64.i8"),
      modelCollective<mfma<E4M3, 16, 32>>("llvm.amdgcn.mfma.f32.16x16x32.fp8.fp8"),
      modelCollective<mfma<E5M2, 16, 32>>("llvm.amdgcn.mfma.f32.16x16x32.bf8.bf8"),
      modelCollective<wmma<E4M3>>("llvm.amdgcn.wmma.f32.16x16x16.fp8.fp8"),
      modelCollective<wmma<E5M2>>("llvm.amdgcn.wmma.f32.16x16x16.bf8.bf8"),
      modelCollective<wmma<F16>>("llvm.amdgcn.wmma.f32.16x16x16.f16"),
      modelCollective<wmma<BF16>>("llvm.amdgcn.wmma.f32.16x16x16.bf16"),
      modelCollective<wmma<I8>>("llvm.amdgcn.wmma.i32.16x16x16.iu8"),
  };
}

} // namespace ingot::standin::amd
