"""Control flow, mutable globals and several devices, over many calls in the same contexts."""

import ctypes
from ctypes import byref, c_int64, c_size_t, c_void_p

import numpy as np
import pytest

from harness import TOOLS, call, check_model, compile_model
from random_programs import ARGUMENTS, LENGTH, RESULTS, Function, declare_globals, initial_state

ELEMENT_I32 = 3


class Program:
    """Just enough of the C API to queue calls on vectors of i32."""

    def __init__(self, path):
        self.library = ctypes.CDLL(str(TOOLS.parent / "lib" / "libingot-runtime.so"))
        self.module = self.make("module_load_file", bytes(path))
        self.program = self.make("program_create", self.module, None, c_size_t(0), 2)

    def invoke(self, name, *arguments):
        function = getattr(self.library, f"ingot_{name}")
        function.restype = c_void_p
        if status := function(*arguments):
            self.library.ingot_status_message.restype = ctypes.c_char_p
            raise AssertionError(self.library.ingot_status_message(c_void_p(status)).decode())

    def make(self, name, *arguments):
        result = c_void_p()
        self.invoke(name, *arguments, byref(result))
        return result

    def wrap(self, array):
        shape, data = byref(c_int64(array.size)), c_void_p(array.ctypes.data)
        size = c_size_t(array.nbytes)
        return self.make("tensor_wrap", ELEMENT_I32, shape, c_size_t(1), data, size, None, None)

    def submit(self, context, name, arrays):
        """Returns the results and their fence, without waiting."""
        index = c_size_t()
        self.invoke("module_find_function", self.module, name.encode(), byref(index))
        inputs = (c_void_p * len(arrays))(*map(self.wrap, arrays))
        outputs, done = (c_void_p * RESULTS)(), self.make("fence_create")
        self.invoke(
            "context_submit",
            *(context, index, inputs, c_size_t(len(arrays))),
            *(None, c_size_t(0), done, c_int64(-1)),
            *(outputs, c_size_t(RESULTS)),
        )
        return outputs, done

    def read_and_overwrite(self, tensor):
        address = self.make("tensor_map", c_void_p(tensor))
        memory = np.ctypeslib.as_array((ctypes.c_int32 * LENGTH).from_address(address.value))
        contents = memory.copy()
        memory[:] = -1
        return contents


@pytest.mark.unsanitized
@pytest.mark.parametrize("seed", range(6))
def test_random_programs_match_numpy(seed, tmp_path):
    functions = [Function(f"f{index}", seed * 100 + index) for index in range(10)]
    text = declare_globals() + "".join(function.text() for function in functions)
    program = Program(compile_model(text, tmp_path, "--target=b=vmvx", target="a=vmvx"))
    contexts = [(program.make("context_create", program.program), initial_state()) for _ in "xy"]

    random = np.random.default_rng(seed)
    calls = []
    for _ in range(100):
        function = functions[random.integers(len(functions))]
        context, state = contexts[random.integers(len(contexts))]
        inputs = random.integers(-99, 99, (ARGUMENTS, LENGTH), np.int32)
        original = inputs.copy()
        expected = function.call(state, list(original))
        submitted = program.submit(context, function.name, list(inputs))
        calls.append((function.name, inputs, original, expected, *submitted))
        # Most calls stay queued, so that they have to be ordered among themselves.
        if random.random() < 0.3:
            check_calls(program, calls)
    check_calls(program, calls)


def check_calls(program, calls):
    while calls:
        name, inputs, original, expected, outputs, done = calls.pop()
        program.invoke("fence_wait", done, c_int64(60 * 10**9))
        results = [program.read_and_overwrite(tensor) for tensor in outputs]
        np.testing.assert_array_equal(results, expected, err_msg=name)
        np.testing.assert_array_equal(inputs, original, err_msg=f"{name} wrote an argument")


def test_dynamic_tensor_crosses_devices_and_returns(target):
    model = """
    func.func @main(%x: tensor<?xf32> {ingot.affinity = @a}) -> (tensor<?xf32>, tensor<?xf32>) {
      %square = arith.mulf %x, %x : tensor<?xf32>
      %there = flow.tensor.transfer %square : tensor<?xf32> to @b
      %double = arith.addf %there, %there : tensor<?xf32>
      %back = flow.tensor.transfer %double : tensor<?xf32> to @a
      %sum = arith.addf %back, %x : tensor<?xf32>
      return %sum, %double : tensor<?xf32>, tensor<?xf32>
    }"""
    for size in (0, 1000):
        x = np.arange(size, dtype=np.float32)
        check_model(model, [x], [2 * x * x + x, 2 * x * x], "--target=b=vmvx", target=f"a={target}")


def test_loop_grows_its_carried_tensor(target):
    model = """
    func.func @main(%x: tensor<?xi32>) -> tensor<?xi32> {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%v = %x) -> tensor<?xi32> {
        %twice = arith.addi %v, %v : tensor<?xi32>
        %next = tensor.concat dim(0) %v, %twice : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
        scf.yield %next : tensor<?xi32>
      }
      return %r : tensor<?xi32>
    }"""
    x = expected = np.array([1, 2, 3], np.int32)
    for _ in range(3):
        expected = np.concatenate([expected, 2 * expected])
    check_model(model, [x], [expected], target=target)


def test_readback_outside_a_tensor_fails_the_call(tmp_path):
    model = """
    func.func @main(%x: tensor<4xi32>, %at: tensor<i32>) -> tensor<4xi32> {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %element = tensor.extract %at[] : tensor<i32>
      %index = arith.index_cast %element : i32 to index
      %count = tensor.extract %x[%index] : tensor<4xi32>
      %n = arith.index_cast %count : i32 to index
      %r = scf.for %i = %c0 to %n step %c1 iter_args(%v = %x) -> tensor<4xi32> {
        %next = arith.addi %v, %x : tensor<4xi32>
        scf.yield %next : tensor<4xi32>
      }
      return %r : tensor<4xi32>
    }"""
    module = compile_model(model, tmp_path, target="vmvx")
    failed = call("ingot-run", module, "--input=4xi32=1", "--input=i32=4", status=1)
    assert "index 4 of a dimension of extent 4" in failed.stderr
