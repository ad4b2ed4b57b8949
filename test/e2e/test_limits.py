"""Past a limit of docs/limits.md, the refusal names it, comes quickly and needs little memory."""

import io
import os
import struct
import subprocess
import zipfile
from itertools import pairwise

import numpy as np
import pytest
from onnx import TensorProto, helper

import archives
from graphs import Graph
from harness import TOOLS, check_model, compile_model, write_model

MOST_CPU_SECONDS = 5
MOST_KILOBYTES = 500_000
IDENTITY = "func.func @main(%x: tensor<f32>) -> tensor<f32> { return %x : tensor<f32> }"


def refusal(tool, *arguments):
    # What a child takes counts what its parent had, so the shell goes between.
    script = 'ulimit -t "$0"; "$@"; test $? = 1'
    command = ["sh", "-c", script, str(MOST_CPU_SECONDS), "/usr/bin/time", "--format=%M"]
    done = subprocess.run([*command, TOOLS / tool, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    *message, kilobytes = done.stderr.splitlines()
    assert int(kilobytes) < MOST_KILOBYTES
    assert len(done.stderr) < 10_000
    return "\n".join(message)


def onnx_model(nodes, shape=(2,), functions=()):
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
    graph = helper.make_graph(nodes, "graph", [x], [helper.make_empty_tensor_value_info("y")])
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("own", 1)]
    return helper.make_model(graph, opset_imports=opsets, functions=functions)


def onnx_calls(depth, fan_out):
    def calls(level):
        names = ["x", *(f"t{index}" for index in range(fan_out - 1)), "y"]
        op, domain = (f"F{level}", "own") if level < depth else ("Neg", "")
        return [helper.make_node(op, [a], [b], domain=domain) for a, b in pairwise(names)]

    functions = [
        helper.make_function("own", f"F{n}", ["x"], ["y"], calls(n + 1), []) for n in range(depth)
    ]
    return onnx_model(calls(0), functions=functions)


def mlir_calls(depth, op):
    text = f"func.func private @f{depth}(%x: f32) -> f32 {{ {op}\n return %x : f32 }}\n"
    for level in range(depth):
        twice = (f"%{b} = call @f{level + 1}(%{a}) : (f32) -> f32" for a, b in ["xy", "yz"])
        text += f"func.func @f{level}(%x: f32) -> f32 {{ {' '.join(twice)} return %z : f32 }}\n"
    return text


def reshape_to_ones(rank, op="Reshape"):
    graph = Graph()
    listed = list(range(rank)) if op == "Unsqueeze" else [1] * rank
    graph("Tanh", graph(op, graph.input(graph.random(1)), listed))
    return graph.model()


def mlir_of_rank(rank):
    kind = f"tensor<{'1x' * rank}f32>"
    return f"func.func @main(%x: {kind}) -> {kind} {{ return %x : {kind} }}"


MODELS = {
    "onnx input's rank": (
        lambda: onnx_model([helper.make_node("Neg", ["x"], ["y"])], [1] * 100_000),
        "the highest is 32",
    ),
    "onnx result's rank": (lambda: reshape_to_ones(33), "the highest is 32"),
    "onnx result's huge rank": (lambda: reshape_to_ones(60_000), "the highest is 32"),
    "onnx expansion's rank": (lambda: reshape_to_ones(60_000, "Expand"), "the highest is 32"),
    "onnx new axes": (lambda: reshape_to_ones(60_000, "Unsqueeze"), "the highest is 32"),
    "onnx nesting": (lambda: onnx_calls(33, 1), "nest more than 32 deep"),
    "onnx expansion": (lambda: onnx_calls(30, 2), "over 2000000 nodes"),
    "mlir rank": (lambda: mlir_of_rank(33), "the highest rank is 32"),
    "mlir nesting": (lambda: "module {" * 100_000, "over 500 deep"),
    "mlir expansion": (lambda: mlir_calls(60, "%y = math.exp %x : f32"), "over 2000000 ops"),
}


@pytest.mark.parametrize("kind", MODELS)
def test_models(kind, tmp_path):
    make, words = MODELS[kind]
    assert words in refusal("ingot-compile", write_model(make(), tmp_path), "-o", tmp_path / "out")


def test_the_highest_rank_works(target):
    x = np.arange(6, dtype=np.float32).reshape(2, *[1] * 30, 3)
    graph = Graph()
    graph("Neg", graph("Transpose", graph.input(x, "a _ b")))
    check_model(graph.model(), [x], [-x.T], target=target)


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return compile_model(IDENTITY, tmp_path_factory.mktemp("identity"), target="vmvx")


def npy(shape, padding=0):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': ({shape})}}" + " " * padding
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header.encode() + bytes(4)


def npz_with_a_long_tail():
    file = io.BytesIO()
    archive = zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("x.npy", "w") as member:
        member.write(npy("1,"))
        for _ in range(600):
            member.write(bytes(2**20))
    return file.getvalue()


ARRAYS = {
    "rank.npy": (lambda: npy("1," * 100_000), "the highest rank is 32"),
    "header.npy": (lambda: npy("1,", padding=2**20), "the limit is 1048576"),
    "size.npy": (lambda: npy(f"{2**40},"), "but only 4 follow the header"),
    "overflow.npy": (lambda: npy(f"{2**40}, {2**40}"), "overflows 63 bits"),
    "tail.npz": (npz_with_a_long_tail, "more than its array"),
    "rank.pb": (
        lambda: TensorProto(dims=[1] * 100_000, data_type=1, float_data=[1]).SerializeToString(),
        "the highest rank is 32",
    ),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_arrays(name, module, tmp_path):
    make, words = ARRAYS[name]
    (tmp_path / name).write_bytes(make())
    assert words in refusal("ingot-run", module, f"--input=@{tmp_path / name}")


def test_the_rank_of_a_typed_value(module):
    assert "the highest rank is 32" in refusal("ingot-run", module, f"--input={'1x' * 33}f32")


def irpa_that_repeats_its_table():
    """Each of 2,000 headers lists the same 2,000 entries."""
    last = archives.irpa({f"w{index}": np.ones(1, np.int8) for index in range(2000)})
    ranges = np.frombuffer(last[40:88], "<u8")
    headers = b""
    for left in range(2000, 0, -1):
        moved = ranges + np.array([96 * left, 0] * 3, "<u8")
        headers += last[:16] + struct.pack("<Q", 96) + last[24:40] + moved.tobytes() + bytes(8)
    return headers + last


LONG_NAME = {"w" * 1025: np.ones(1, np.int8)}
HIGH_RANK = {"w": np.ones([1] * 33, np.int8)}
WEIGHTS = {
    "name.safetensors": (lambda: archives.safetensors(LONG_NAME), "the limit is 1024"),
    "name.gguf": (lambda: archives.gguf(LONG_NAME), "the limit is 1024"),
    "name.irpa": (lambda: archives.irpa(LONG_NAME), "the limit is 1024"),
    "rank.safetensors": (lambda: archives.safetensors(HIGH_RANK), "the highest rank is 32"),
    "rank.gguf": (lambda: archives.gguf(HIGH_RANK), "the highest rank is 32"),
    "nesting.safetensors": (
        lambda: struct.pack("<Q", 2 * 10**7) + b'{"a":' + b"[" * (2 * 10**7),
        "nests over 16 deep",
    ),
    "count.gguf": (lambda: b"GGUF" + struct.pack("<IQQ", 3, 2**60, 0), "over 1000000 weights"),
    "count.irpa": (irpa_that_repeats_its_table, "over 1000000 weights"),
}


@pytest.mark.parametrize("name", WEIGHTS)
def test_weight_files(name, module, tmp_path):
    make, words = WEIGHTS[name]
    (tmp_path / name).write_bytes(make())
    assert words in refusal("ingot-run", module, "--input=1", f"--parameters={tmp_path / name}")


def test_the_size_of_a_safetensors_header(module, tmp_path):
    path = tmp_path / "sparse.safetensors"
    path.write_bytes(struct.pack("<Q", 2**32) + b"{")
    os.truncate(path, 2**33)
    message = refusal("ingot-run", module, "--input=1", f"--parameters={path}")
    assert "the limit is 100000000" in message
