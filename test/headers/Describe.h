// Prints what the calling convention sees of a declaration, so that two headers can be compared.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iostream>
#include <string>
#include <type_traits>

/// Integers, enumerations and pointers of one size are passed alike, so only a pointer to a number
/// that the callee reads or writes needs more than its size.
template <typename T>
std::string describeType() {
  using Pointee = std::remove_cv_t<std::remove_pointer_t<T>>;
  if constexpr (std::is_pointer_v<T> && (std::is_arithmetic_v<Pointee> || std::is_enum_v<Pointee> ||
                                         std::is_pointer_v<Pointee>))
    return "*" + describeType<std::conditional_t<std::is_pointer_v<Pointee>, void *, Pointee>>();
  else if constexpr (std::is_class_v<T>)
    return "struct";
  else
    return (std::is_floating_point_v<T> ? "float" : "word") + std::to_string(sizeof(T));
}

template <typename Result, typename... Parameters>
std::string describeSignature(Result (*)(Parameters...)) {
  return (describeType<Result>() + ... + (' ' + describeType<Parameters>()));
}
