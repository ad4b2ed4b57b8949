"""f32 matrix products, as a share of the measured FMA peak of each instruction set."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from benchmarks.machine import measure_peaks
from benchmarks.report import Table
from harness import assert_close, call, compile_model, input_flags

# Rows, depth and columns.
SIZES = [(1024, 1024, 1024), (197, 771, 3073), (127, 1025, 511), (3137, 147, 67), (50, 2047, 1001)]
TARGETS = {"AVX2": "x86-64-v3", "AVX-512": "x86-64-v4"}
SECONDS = 0.4


@dataclass(frozen=True)
class Product:
    size: str
    # "weight": a constant, with dynamic rows on its left. "input": two inputs of static shapes.
    right_operand: str
    instructions: str
    threads: int
    gflop_per_s: float
    peak_gflop_per_s: float


def product_model(left: np.ndarray, right: np.ndarray, is_weight: bool) -> onnx.ModelProto:
    (depth, columns), rows = right.shape, "rows" if is_weight else len(left)
    second = "" if is_weight else f", float[{depth}, {columns}] b"
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": 21]> product (float[{rows}, {depth}] a{second})'
        f" => (float[{rows}, {columns}] c) {{ c = MatMul(a, b) }}"
    )
    if is_weight:
        model.graph.initializer.append(onnx.numpy_helper.from_array(right, "b"))
    return model


def time_product(size: tuple[int, int, int], operand: str, target: str, threads: int) -> float:
    """The FLOP/s of whole calls, after checking the result."""
    rows, depth, columns = size
    random = np.random.default_rng(0)
    left = random.standard_normal((rows, depth), np.float32)
    right = random.standard_normal((depth, columns), np.float32)
    with tempfile.TemporaryDirectory() as scratch:
        folder, is_weight = Path(scratch), operand == "weight"
        module = compile_model(product_model(left, right, is_weight), folder, target=target)
        flags = input_flags([left] if is_weight else [left, right], folder)
        flags += [f"--output=@{folder / 'c.npy'}", f"--threads={threads}", f"--seconds={SECONDS}"]
        timed = json.loads(call("ingot-bench", module, *flags, "--json").stdout)
        # Not through BLAS, whose threads would spin into the next measurement.
        assert_close(np.load(folder / "c.npy"), np.einsum("ik,kj", left, right))
    return 2 * rows * depth * columns / float(timed["median_ms"]) * 1000


def measure_products(thread_counts: Sequence[int]) -> list[Product]:
    table = Table(["f32 matmul", "instructions", "threads", "right", "GFLOP/s", "peak", "share"])
    products = []
    for threads in thread_counts:
        peaks = measure_peaks(threads).flop_per_s
        # The widest is the host's own target, which knows the sizes of its caches.
        sets = [name for name in peaks if name in TARGETS] or list(peaks)
        for name in sets:
            for size in SIZES:
                for operand in ("weight", "input"):
                    target = "host" if name == sets[-1] else TARGETS[name]
                    rate, peak = (
                        time_product(size, operand, target, threads) / 1e9,
                        peaks[name] / 1e9,
                    )
                    spelled = "x".join(map(str, size))
                    products.append(Product(spelled, operand, name, threads, rate, peak))
                    figures = f"{rate:.1f}", f"{peak:.1f}", f"{rate / peak:.0%}"
                    table.add(spelled, name, str(threads), operand, *figures)
    return products
