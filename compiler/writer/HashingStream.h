#pragma once

#include "runtime/format/FileLayout.h"

#include "llvm/Support/raw_ostream.h"

#include <memory>

namespace ingot {

/// Forwards bytes to `target`, and computes their `format::checksum`.
class HashingStream final : public llvm::raw_ostream {
public:
  explicit HashingStream(raw_ostream &target) : raw_ostream(/*unbuffered=*/true), target(target) {
    XXH3_64bits_reset(state.get());
  }

  uint64_t getChecksum() const { return XXH3_64bits_digest(state.get()); }

private:
  void write_impl(const char *data, size_t size) override {
    XXH3_64bits_update(state.get(), data, size);
    target.write(data, size);
    written += size;
  }
  uint64_t current_pos() const override { return written; }

  raw_ostream &target;
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state{XXH3_createState(),
                                                                 XXH3_freeState};
  uint64_t written = 0;
};

} // namespace ingot
