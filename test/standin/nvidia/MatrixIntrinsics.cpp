// mma.sync, ldmatrix and cp.async, after the fragment tables of the PTX manual.
#include "test/standin/engine/Collective.h"
#include "test/standin/engine/Workgroup.h"
#include "test/standin/nvidia/Intrinsics.h"

#include "llvm/ADT/APFloat.h"

#include <algorithm>
#include <cstring>

namespace ingot::standin::nvidia {
namespace {

using enum Element;
using Word = uint64_t;

constexpr size_t rowBytes = 16;

/// The operands are four words of A, two of B and four sums. A word is part of an 8-row matrix:
/// the `lane % 4`th word of row `lane / 4`.
template <Element Type>
void mma(Wave wave) {
  constexpr unsigned inWord = 4 / getBytes(Type);
  MatrixProduct product(Type);
  for (unsigned lane = 0; lane < wave.size(); ++lane) {
    for (unsigned index = 0; index < inWord; ++index) {
      unsigned k = lane % 4 * inWord + index;
      const std::byte *first = wave[lane]->operands + index * getBytes(Type);
      for (size_t word = 0; word < 4; ++word)
        product.setLeft(lane / 4 + word % 2 * 8, k + word / 2 * 4 * inWord, first + word * 4);
      for (size_t word = 0; word < 2; ++word)
        product.setRight(k + word * 4 * inWord, lane / 4, first + 16 + word * 4);
    }
  }
  for (unsigned lane = 0; lane < wave.size(); ++lane)
    for (size_t sum = 0; sum < 4; ++sum)
      product.addTo(wave[lane]->result + sum * 4, wave[lane]->operands + 24 + sum * 4,
                    lane / 4 + sum / 2 * 8, lane % 4 * 2 + sum % 2, 8 * inWord,
                    /*keptBits=*/Type == E4M3 || Type == E5M2 ? 14 : 0);
}

/// Converts the two fp8 values in the low half of `pair` to f16.
template <const llvm::fltSemantics &(*GetFormat)()>
Word widenPair(Word, Word pair) {
  Word halves = 0;
  for (unsigned index : {0, 1}) {
    llvm::APFloat value(GetFormat(), llvm::APInt(8, (pair >> (8 * index)) & 0xff));
    bool losesInfo = false;
    value.convert(llvm::APFloat::IEEEhalf(), llvm::APFloat::rmNearestTiesToEven, &losesInfo);
    halves |= value.bitcastToAPInt().getZExtValue() << (16 * index);
  }
  return halves;
}

template <bool Transposes>
void ldmatrix(Wave wave) {
  for (size_t source = 0; source < wave.size(); ++source) {
    const std::byte *from = Workgroup::getRunning().access(wave[source]->read<uint32_t>(0),
                                                           rowBytes, rowBytes, AccessIsLds);
    for (size_t place = 0; place < 8; ++place) {
      size_t row = Transposes ? place : source % 8;
      size_t column = Transposes ? source % 8 : place;
      std::memcpy(wave[row * 4 + column / 2]->result + source / 8 * 4 + column % 2 * 2,
                  from + place * 2, 2);
    }
  }
}

std::byte *accessTarget(Word address) {
  return Workgroup::getRunning().access(static_cast<uint32_t>(address), rowBytes, rowBytes,
                                        AccessIsLds | AccessWrites);
}

/// The target is spoilt at once, and right only after the wait.
void startCopy(Word, Word target, Word source, Word bytes) {
  Workgroup &group = Workgroup::getRunning();
  if (bytes > rowBytes)
    group.stop("copies more than it asks for");
  PendingCopy copy{.target = target};
  std::copy_n(group.access(source, bytes, rowBytes, 0), bytes, copy.bytes.begin());
  std::fill_n(accessTarget(target), rowBytes, poison);
  group.getPendingCopies().push_back(copy);
}

void commitCopies(Word) {
  for (PendingCopy &copy : Workgroup::getRunning().getPendingCopies())
    ++copy.commits;
}

void awaitCopies(Word, Word pending) {
  std::erase_if(Workgroup::getRunning().getPendingCopies(), [&](const PendingCopy &copy) {
    if (copy.commits > pending)
      std::ranges::copy(copy.bytes, accessTarget(copy.target));
    return copy.commits > pending;
  });
}

} // namespace

std::vector<Intrinsic> getMatrixIntrinsics() {
  return {
      modelCollective<mma<F16>>("llvm.nvvm.mma.m16n8k16.row.col.f32.f32"),
      modelCollective<mma<BF16>>("llvm.nvvm.mma.m16n8k16.row.col.bf16"),
      modelCollective<mma<I8>>("llvm.nvvm.mma.m16n8k32.row.col.s8"),
      modelCollective<mma<E4M3>>("llvm.nvvm.mma.m16n8k32.row.col.f32.e4m3.e4m3.f32"),
      modelCollective<mma<E5M2>>("llvm.nvvm.mma.m16n8k32.row.col.f32.e5m2.e5m2.f32"),
      modelCollective<ldmatrix<false>>("llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16"),
      modelCollective<ldmatrix<true>>("llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.trans.b16"),
      {"llvm.nvvm.e4m3x2.to.f16x2.rn", Intrinsic::Bits,
       eraseType(widenPair<llvm::APFloat::Float8E4M3FN>)},
      {"llvm.nvvm.e5m2x2.to.f16x2.rn", Intrinsic::Bits,
       eraseType(widenPair<llvm::APFloat::Float8E5M2>)},
      {"llvm.nvvm.cp.async.cg.shared.global.16.s", Intrinsic::Bits, eraseType(startCopy)},
      {"llvm.nvvm.cp.async.commit.group", Intrinsic::Bits, eraseType(commitCopies)},
      {"llvm.nvvm.cp.async.wait.group", Intrinsic::Bits, eraseType(awaitCopies)},
  };
}

} // namespace ingot::standin::nvidia
