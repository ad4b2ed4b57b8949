"""Every named linalg op, against upstream's own lowering to loops."""

import ctypes
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import assert_close, compile_model, run_module

LLVM = Path("/usr/lib/llvm-22")
TO_LLVM = [
    "--convert-linalg-to-loops",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-math-to-llvm",
    "--convert-math-to-libm",
    "--convert-func-to-llvm=use-bare-ptr-memref-call-conv",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
DTYPES = {"f32": np.float32, "i32": np.int32, "i8": np.int8, "i1": np.bool_}
STRIDED = "{strides = dense<2> : tensor<Nxi64>, dilations = dense<2> : tensor<Nxi64>}"
MAPS = "affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (n, m)>"  # noqa: E501

# Each op's operands, the destination last. Elements are f32 unless they say otherwise.
OPS = {
    **dict.fromkeys(["abs", "ceil", "copy", "erf", "exp", "floor", "log", "negf"], "3x5 3x5"),
    **dict.fromkeys(["reciprocal", "round", "rsqrt", "sqrt", "square", "tanh"], "3x5 3x5"),
    **dict.fromkeys(["add", "sub", "mul", "div", "max", "min", "powf"], "3x5 3x5 3x5"),
    "div_unsigned": "3x5xi32 3x5xi32 3x5xi32",
    "select": "3x5xi1 3x5 3x5 3x5",
    "elementwise kind=#linalg.elementwise_kind<sub>": "3x5 3x5 3x5",
    "fill": "f32 3x5",
    "fill_rng_2d": "f64 f64 i32 3x5",
    "dot": "5 5 tensor<f32>",
    "matvec": "3x5 5 3",
    "vecmat": "5 5x3 3",
    "matmul": "3x5 5x4 3x4",
    f"contract indexing_maps = [{MAPS}]": "5x3 4x5 4x3",
    "batch_matvec": "2x3x5 2x5 2x3",
    "batch_vecmat": "2x5 2x5x3 2x3",
    "batch_matmul": "2x3x5 2x5x4 2x3x4",
    "batch_reduce_matmul": "2x3x5 2x5x4 3x4",
    "mmt4d": "2x3x4x2 5x3x3x2 2x5x4x3",
    "batch_mmt4d": "2x2x3x4x2 2x5x3x3x2 2x2x5x4x3",
    "quantized_matmul": "3x5xi8 5x4xi8 i32 i32 3x4xi32",
    "quantized_batch_matmul": "2x3x5xi8 2x5x4xi8 i32 i32 2x3x4xi32",
    "conv_1d": "7 3 5",
    "conv_2d": "7x6 3x2 5x5",
    "conv_3d": "4x7x6 2x3x2 3x5x5",
}
# Windows are 2 wide, and their outputs 3. A letter stands for an extent.
EXTENTS = {"n": "2", "c": "4", "f": "5", "g": "3", "m": "2"}


def spell(layout, spatial):
    return "x".join(EXTENTS.get(letter, spatial) for letter in layout)


def add_window(name, image, kernel, result):
    shapes = [spell(image, "7"), spell(kernel, "2"), spell(result, "3")]
    if name.endswith("_q"):
        shapes = [f"{shapes[0]}xi8", f"{shapes[1]}xi8", "i32", "i32", f"{shapes[2]}xi32"]
    elif "unsigned" in name:
        shapes = [f"{shape}xi32" for shape in shapes]
    rank = sum(letter in "dhw" for letter in image)
    OPS[f"{name} {STRIDED.replace('N', str(rank))}"] = " ".join(shapes)


def find_named_ops():
    header = LLVM / "include/mlir/Dialect/Linalg/IR/LinalgStructuredOps.h.inc"
    return set(re.findall(r'StringLiteral\("linalg\.(\w+)"', header.read_text()))


for name in sorted(find_named_ops()):
    if layouts := re.fullmatch(r"(depthwise_)?conv_\dd_([a-z]+)_([a-z]+)(_q)?", name):
        is_depthwise, image, kernel = layouts.groups()[:3]
        result = image + "m" * ("m" in kernel) if is_depthwise else image.replace("c", "f")
        add_window(name, image, kernel, result)
    elif layouts := re.fullmatch(r"pooling_([a-z]+)_\w+", name):
        add_window(name, layouts[1], re.sub("[nc]", "", layouts[1]), layouts[1])


def to_type(operand):
    if not operand[0].isdigit():
        return operand
    return f"tensor<{operand}>" if "i" in operand else f"tensor<{operand}xf32>"


def write_function(op, in_place):
    """The op as a function, which either returns its result or leaves it in its last argument."""
    *inputs, result = map(to_type, OPS[op].split())
    names = [f"%x{index}" for index in range(len(inputs))]
    arguments = ", ".join(f"{name}: {type}" for name, type in zip(names, inputs, strict=True))
    operands = f"ins({', '.join(names)} : {', '.join(inputs)}) outs(%y : {result})"
    head = f"func.func @{op.split()[0]}({arguments}, %y: {result})"
    line = f"%r = linalg.{op} {operands} -> {result}"
    if not in_place:
        return f"{head} -> {result} {{\n{line}\nreturn %r : {result}\n}}\n"
    return f"{head} {{\n{line}\nreturn\n}}\n"


def make_operand(operand, generator):
    """Positive, so that every op is defined."""
    *shape, element = to_type(operand).removeprefix("tensor<").removesuffix(">").split("x")
    values = generator.uniform(1, 9, [int(extent) for extent in shape])
    return np.asarray(values > 5 if element == "i1" else values, DTYPES.get(element, np.float64))


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    """A library with a function for each op, on memory."""
    text = "".join(write_function(op, in_place=True) for op in OPS)
    text = re.sub(r"%r = | -> tensor<\w+>", "", text).replace("tensor<", "memref<")
    text = text.replace("func @", "func @linalg_").replace("dense<2> : memref", "dense<2> : tensor")
    library = tmp_path_factory.mktemp("oracle") / "oracle.so"
    for tool, *flags in [
        ["mlir-opt", *TO_LLVM],
        ["mlir-translate", "--mlir-to-llvmir"],
        ["clang", "-w", "-shared", "-fPIC", "-xir", "-", "-lm", "-o", library],
    ]:
        text = subprocess.check_output([LLVM / "bin" / tool, *flags], input=text, text=True)
    return ctypes.CDLL(library)


def test_no_op_is_left_out():
    """These others have regions or a syntax of their own, and tests of their own."""
    others = {"generic", "map", "reduce", "transpose", "broadcast"}
    assert {op.split()[0] for op in OPS} == find_named_ops() - others


@pytest.mark.parametrize("target", ["host", "vmvx"])
def test_named_ops(oracle, target, tmp_path):
    text = "".join(write_function(op, in_place=False) for op in OPS)
    module = compile_model(text, tmp_path, target=target)
    for op, operands in OPS.items():
        name, generator = op.split()[0], np.random.default_rng(0)
        inputs = [make_operand(operand, generator) for operand in operands.split()]
        [got] = run_module(module, inputs, f"--function={name}")
        oracle[f"linalg_{name}"](
            *(
                x.ctypes if "tensor" in to_type(operand) else np.ctypeslib.as_ctypes(x)
                for operand, x in zip(operands.split(), inputs, strict=True)
            )
        )
        assert_close(got, inputs[-1], name=name)
