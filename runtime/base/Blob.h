#pragma once

#include "runtime/base/Ref.h"

#include <cstddef>
#include <functional>
#include <span>
#include <utility>

namespace ingot::runtime {

using Bytes = std::span<const std::byte>;

/// Host memory that someone else provided, and that goes back to them with the last reference.
class Blob final : public RefCounted {
public:
  Blob(Bytes contents, std::function<void()> giveBack)
      : contents(contents), giveBack(std::move(giveBack)) {}
  ~Blob() override {
    if (giveBack)
      giveBack();
  }

  Bytes bytes() const { return contents; }

private:
  Bytes contents;
  std::function<void()> giveBack;
};

} // namespace ingot::runtime
