// Intrusive reference counting, so that a C handle or a VM register is one plain pointer.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace ingot::runtime {

/// An object starts with one reference, which `makeRef` or `Ref::adopt` takes.
class RefCounted {
public:
  RefCounted() = default;
  RefCounted(const RefCounted &) = delete;
  RefCounted &operator=(const RefCounted &) = delete;
  virtual ~RefCounted() = default;

  void retain() const { references.fetch_add(1, std::memory_order_relaxed); }
  void release() const {
    if (references.fetch_sub(1, std::memory_order_acq_rel) == 1)
      delete this;
  }

private:
  mutable std::atomic<uint32_t> references = 1;
};

template <typename T>
class Ref {
public:
  Ref() = default;
  Ref(std::nullptr_t) {}
  /// Takes a new reference to `object`.
  explicit Ref(T *object) : object(object) {
    if (object)
      object->retain();
  }
  Ref(const Ref &other) : Ref(other.object) {}
  Ref(Ref &&other) noexcept : object(other.detach()) {}
  template <std::derived_from<T> U>
  Ref(Ref<U> other) : object(other.detach()) {}
  ~Ref() {
    if (object)
      object->release();
  }

  Ref &operator=(Ref other) noexcept {
    std::swap(object, other.object);
    return *this;
  }

  /// Takes over a reference that the caller holds.
  static Ref adopt(T *object) {
    Ref ref;
    ref.object = object;
    return ref;
  }
  /// Hands the reference to the caller.
  [[nodiscard]] T *detach() { return std::exchange(object, nullptr); }

  T *get() const { return object; }
  T &operator*() const { return *object; }
  T *operator->() const { return object; }
  explicit operator bool() const { return object != nullptr; }
  bool operator==(const Ref &) const = default;

private:
  T *object = nullptr;
};

template <typename T, typename... Arguments>
Ref<T> makeRef(Arguments &&...arguments) {
  return Ref<T>::adopt(new T(std::forward<Arguments>(arguments)...));
}

} // namespace ingot::runtime
