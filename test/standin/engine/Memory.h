// How a kernel's pointers map to host memory. An address is a slot in a table of regions and an
// offset into that region, so a bounds check is one comparison, and no stray offset reaches a
// neighbour.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ingot::standin {

struct Region {
  std::byte *base = nullptr;
  uint64_t size = 0;
};

/// Fresh memory is full of this: NaN in every floating-point type, and -1 in every integer.
inline constexpr std::byte poison{0xff};

struct AddressLayout {
  unsigned offsetBits;
  unsigned slotBits;
  uint64_t tag;

  constexpr uint64_t countSlots() const { return uint64_t{1} << slotBits; }
  constexpr uint64_t getOffsetMask() const { return (uint64_t{1} << offsetBits) - 1; }
  constexpr uint64_t getSlot(uint64_t address) const {
    return (address >> offsetBits) % countSlots();
  }
  constexpr uint64_t getOffset(uint64_t address) const { return address & getOffsetMask(); }
  constexpr uint64_t getStart(uint64_t slot) const { return tag | slot << offsetBits; }
  constexpr bool isTagged(uint64_t address) const {
    return address - getOffset(address) == getStart(getSlot(address));
  }
};

/// The tag makes a device address non-canonical, so the host faults if it follows one.
inline constexpr AddressLayout globalAddresses{40, 16, uint64_t{1} << 60};
/// Host addresses would fall in the slots below this one, which therefore stay empty.
inline constexpr uint64_t firstGlobalSlot = 256;
/// Each LDS variable has a slot, from 1 up. These addresses have 32 bits, as on the GPU.
inline constexpr AddressLayout ldsAddresses{24, 8, 0};

/// What generated code tells the engine about a load or a store.
enum AccessFlags : uint64_t { AccessWrites = 1, AccessIsAtomic = 2, AccessIsLds = 4 };

} // namespace ingot::standin
