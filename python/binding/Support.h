// What both extensions use.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <cstring>
#include <memory>

namespace ingot::python {

namespace nb = nanobind;

using Bytes = nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <auto Release>
struct Releaser {
  void operator()(auto *handle) const { Release(handle); }
};

/// Owns a handle of a C API.
template <typename T, void (*Release)(T *)>
using Handle = std::unique_ptr<T, Releaser<Release>>;

template <typename Body>
auto withoutGil(Body body) {
  nb::gil_scoped_release unlocked;
  return body();
}

/// Names and messages may quote a model, whose text need not be valid UTF-8.
inline nb::object toText(const char *text) {
  PyObject *decoded = PyUnicode_DecodeUTF8(text, std::strlen(text), "backslashreplace");
  if (!decoded)
    throw nb::python_error();
  return nb::steal(decoded);
}

/// Refuses a string that a C function would read only a part of.
inline const char *toCString(const nb::bytes &text) {
  if (std::strlen(text.c_str()) != text.size())
    throw nb::value_error("embedded null byte");
  return text.c_str();
}

/// Raises the exception that the function `make` of ingot._errors gives.
template <typename... Arguments>
[[noreturn]] void raiseError(const char *make, const Arguments &...arguments) {
  nb::object error = nb::module_::import_("ingot._errors").attr(make)(arguments...);
  PyErr_SetObject(error.type().ptr(), error.ptr());
  throw nb::python_error();
}

} // namespace ingot::python
