"""Finding the first node that differs. The differences here are real, and none is a bug."""

import os
import subprocess
import sys
from functools import partial

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

import ingot
from harness import PYTHON_FOLDER, STAND_IN


def build(signature, body, **weights):
    model = parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> g {signature} {{{body}}}')
    for node in model.graph.node:
        node.name = f"/{node.output[0]}"
    for name, array in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(array.astype(np.float32), name))
    return model


@pytest.mark.parametrize(
    ("reference", "origin"), [("onnxruntime", "node '/c' (Cast)"), ("host", "node '/c'")]
)
def test_a_conversion_that_onnx_leaves_undefined_is_named(reference, origin):
    model = build(
        "(float[n] x) => (float[n] y)",
        """a = Abs(x)  b = Mul(a, a)  side = Sigmoid(x)  c = Cast<to = 6>(b)  d = Cast<to = 1>(c)
           e = Tanh(d)  y = Add(e, side)""",
    )
    find = partial(ingot.find_difference, model, target="vmvx", reference=reference)
    assert find([np.array([1, 2, 3], np.float32)]) is None

    # vmvx wraps what is too large for an int32, and x86's own instruction does not.
    found = find({"x": np.array([1, 1e5, 3], np.float32)})
    assert str(found) == (
        f"{origin} differs in 1 of 3 elements; at [1] it gives 1410065408, not -2147483648"
    )


def test_the_first_of_two_cancellations_is_named_from_the_command_line(tmp_path):
    model = build(
        "(float[n, 64] x) => (float[n, 64] y)",
        """a = Add(x, large)  b = MatMul(a, same)  d = Sub(b, large)  e = Add(d, large)
           f = MatMul(e, same)  y = Sub(f, large)""",
        same=np.eye(64),
        large=np.full(64, 4096),
    )
    onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True, location="weights")
    np.save(tmp_path / "x.npy", np.ones((3, 64), np.float32))

    def compare(*flags):
        command = [sys.executable, "-m", "ingot.compare", tmp_path / "model.onnx", *flags]
        env = os.environ | STAND_IN | {"PYTHONPATH": str(PYTHON_FOLDER)}
        done = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
        return done.returncode, done.stdout + done.stderr

    x = f"--input=x=@{tmp_path}/x.npy"
    gpu = ["--target=gfx942", "--target-option=embed-bitcode=true", "--reference=host"]
    assert compare(x, *gpu) == (0, "the outputs agree\n")
    # 4,097 is rounded to 4,096 as it enters the product, which shows only after the subtraction.
    status, printed = compare(x, "--precision=f16")
    assert status == 1
    assert printed.startswith("node '/d' (Sub) differs in 192 of 192 elements; at [0, 0] it")
    assert printed.endswith("gives 0.0, not 1.0\n")
    assert compare(x, *gpu, "--precision=f16")[1].startswith("node '/d' differs in 192")
    assert compare("--input=3x64xf32") == (
        1,
        "error: --input=3x64xf32 is not of the form [NAME=]@FILE.npy\n",
    )


def test_an_op_of_mlir_is_named_by_its_line():
    model = b"""!t = tensor<16x16xf32>
      func.func @main(%x: !t, %y: !t) -> !t {
        %zero = arith.constant dense<0.0> : !t
        %a = arith.mulf %x, %x : !t
        %b = linalg.matmul ins(%a, %y : !t, !t) outs(%zero : !t) -> !t
        %c = math.sqrt %b : !t
        return %c : !t
      }"""
    # The squares differ by less than f16 resolves, and the product subtracts one from the other.
    inputs = [np.tile(np.float32(pair), (16, 8)) for pair in ([64 + 2**-7, 64], [1, -1])]
    inputs[1] = inputs[1].T.copy()
    found = ingot.find_difference(model, inputs, precision="f16", reference="vmvx")
    assert found.origin == "the op on line 5"
    assert "it gives 0.0, not 8." in str(found)
    with pytest.raises(ingot.InvalidArgumentError, match="ONNX Runtime runs only ONNX"):
        ingot.find_difference(model, inputs)
    with pytest.raises(ingot.InvalidArgumentError, match="--carry=a=b takes away an input"):
        ingot.find_difference(model, inputs, options=["--carry=a=b"])
