#include "python/binding/Tensors.h"

#include <array>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace ingot::python {

using Array = nb::ndarray<nb::ro, nb::device::cpu>;
using Code = nb::dlpack::dtype_code;

/// In the order of ingot_element_type_t.
static constexpr std::array kCodes = {
    Code::Bool, Code::Int,  Code::Int,   Code::Int,    Code::Int,   Code::UInt, Code::UInt,
    Code::UInt, Code::UInt, Code::Float, Code::Bfloat, Code::Float, Code::Float};

static std::optional<ingot_element_type_t> findType(nb::dlpack::dtype dtype) {
  for (size_t index = 0; index < kCodes.size(); ++index) {
    auto type = static_cast<ingot_element_type_t>(index);
    if (dtype.code == static_cast<uint8_t>(kCodes[index]) && dtype.lanes == 1 &&
        dtype.bits == 8 * ingot_element_type_size(type))
      return type;
  }
  return std::nullopt;
}

static bool canBorrow(const Array &array) {
  if (array.size() == 0)
    return true;
  int64_t dense = 1;
  for (size_t axis = array.ndim(); axis-- > 0; dense *= array.shape_ptr()[axis])
    if (array.shape(axis) != 1 && array.stride(axis) != dense)
      return false;
  return reinterpret_cast<uintptr_t>(array.data()) % array.itemsize() == 0;
}

/// Copies the part of `array` from `axis` on that starts at `from`, and returns the copy's end.
template <int64_t Size>
static std::byte *gather(const Array &array, size_t axis, const std::byte *from, std::byte *to) {
  bool isScalar = array.ndim() == 0;
  size_t extent = isScalar ? 1 : array.shape(axis);
  int64_t step = isScalar ? 0 : array.stride(axis) * Size;
  if (axis + 1 < array.ndim()) {
    for (size_t index = 0; index < extent; ++index, from += step)
      to = gather<Size>(array, axis + 1, from, to);
  } else {
    for (size_t index = 0; index < extent; ++index, from += step, to += Size)
      std::memcpy(to, from, Size);
  }
  return to;
}

static Tensor wrap(Array array, ingot_element_type_t type) {
  const void *data = array.data();
  size_t size = array.nbytes();
  const int64_t *shape = array.shape_ptr();
  size_t rank = array.ndim();
  ingot_tensor_t *tensor = nullptr;
  if (canBorrow(array)) {
    check(ingot_tensor_wrap(type, shape, rank, data, size, destroy<Array>,
                            new Array(std::move(array)), &tensor));
    return Tensor(tensor);
  }

  void *copy = operator new(size);
  size_t width = array.itemsize();
  auto *copyAll = width == 1   ? gather<1>
                  : width == 2 ? gather<2>
                  : width == 4 ? gather<4>
                               : gather<8>;
  withoutGil([&] {
    copyAll(array, 0, static_cast<const std::byte *>(data), static_cast<std::byte *>(copy));
  });
  check(ingot_tensor_wrap(type, shape, rank, copy, size, operator delete, copy, &tensor));
  return Tensor(tensor);
}

Tensor toTensor(nb::handle value, const ingot_function_info_t &function, size_t index) {
  if (Array array; nb::try_cast(value, array, /*convert=*/false) && array.is_valid())
    if (std::optional<ingot_element_type_t> type = findType(array.dtype()))
      return wrap(std::move(array), *type);

  const ingot_value_info_t &input = *function.inputs[index];
  nb::object name = *input.name ? toText(input.name) : nb::int_(index);
  nb::object adapted = nb::module_::import_("ingot._arrays")
                           .attr("adapt")(value, name, static_cast<int>(input.element_type));
  return wrap(nb::cast<Array>(adapted[0]),
              static_cast<ingot_element_type_t>(nb::cast<int>(adapted[1])));
}

nb::list listExtents(const ingot_tensor_t *tensor) {
  nb::list shape;
  for (int64_t extent : std::span(ingot_tensor_shape(tensor), ingot_tensor_rank(tensor)))
    shape.append(extent);
  return shape;
}

nb::object toArray(ingot_tensor_t *tensor, nb::handle allocate, nb::handle dtype) {
  nb::object array = allocate(listExtents(tensor), dtype);

  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_WRITABLE) != 0)
    throw nb::python_error();
  Handle<Py_buffer, PyBuffer_Release> owner(&view);
  auto read = [&] { return ingot_tensor_read(tensor, view.buf, view.len); };
  // Another thread may keep the GIL for milliseconds once it has it, which a short copy is not
  // worth.
  constexpr Py_ssize_t kShortCopy = 1 << 16;
  check(view.len <= kShortCopy && !ingot_tensor_device(tensor) ? read() : withoutGil(read));
  return array;
}

} // namespace ingot::python
