// Turns Python's arrays into the runtime's tensors, and back.
#pragma once

#include "ingot/runtime.h"
#include "python/binding/Support.h"

namespace ingot::python {

using Tensor = Handle<ingot_tensor_t, ingot_tensor_release>;

/// Takes over what a function of the runtime returned, and raises it if it is an error.
inline void check(ingot_status_t *result) {
  if (Handle<ingot_status_t, ingot_status_free> status{result})
    raiseError("from_runtime", static_cast<int>(ingot_status_code(result)),
               toText(ingot_status_message(result)));
}

/// An ingot_release_fn for a `T` made with `new`. An array takes the GIL by itself.
template <typename T>
void destroy(void *object) {
  delete static_cast<T *>(object);
}

/// Borrows the elements of `value` if they are dense and aligned, and else copies them. `value` is
/// the `index`-th input of `function`.
Tensor toTensor(nb::handle value, const ingot_function_info_t &function, size_t index);

nb::list listExtents(const ingot_tensor_t *tensor);

/// Copies `tensor` into what `allocate(shape, dtype)` gives. A tensor may share memory with an
/// input or a weight, which a write to the array must not reach.
nb::object toArray(ingot_tensor_t *tensor, nb::handle allocate, nb::handle dtype);

} // namespace ingot::python
